"""The database: its format, and the queries over runs and sessions. The same SQL serves SQLite and PostgreSQL."""
