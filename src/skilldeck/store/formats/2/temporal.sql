-- Payloads now last only while their run is running. Those of format 1 served workflows that are never replayed again.
DROP TABLE payloads;
CREATE TABLE payloads (
    run TEXT NOT NULL,
    digest TEXT NOT NULL,
    content {blob} NOT NULL,
    PRIMARY KEY (run, digest)
);

-- The steps of running runs that Temporal has handed out more than once.
CREATE TABLE attempts (
    run TEXT NOT NULL,
    claim TEXT NOT NULL,
    key TEXT NOT NULL,
    attempt INTEGER NOT NULL,        -- Temporal's number for the latest
    reruns INTEGER NOT NULL,         -- those that began, less those that ended for a known reason
    PRIMARY KEY (run, claim, key)
);
