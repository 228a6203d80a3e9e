"""Preparing and running one call: everything that stands between a request and a skill's code."""
