-- The latest signals between processes. PostgreSQL has NOTIFY for that, and leaves this empty.
CREATE TABLE signals (
    seq INTEGER PRIMARY KEY,
    sender TEXT NOT NULL,
    topic TEXT NOT NULL
);
