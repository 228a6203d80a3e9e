pack:
  id: shop
