"""Another skill with some of its arguments fixed."""
