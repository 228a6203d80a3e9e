"""A folder for each kind of skill. Its `kind.py` holds `KIND`, through which the other layers reach it."""
