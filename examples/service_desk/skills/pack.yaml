pack:
  id: service_desk
