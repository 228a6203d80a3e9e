pack:
  id: builtin
