"""skilldeck inside other loops and frameworks, and its OpenTelemetry spans."""
