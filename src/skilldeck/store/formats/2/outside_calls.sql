-- The calls that other loops have handed over. Their later replies quote them, which tells whose chat those are.
CREATE TABLE outside_calls (
    mark TEXT PRIMARY KEY,           -- a digest of the caller, the request and the call, with or without its result
    run TEXT NOT NULL,
    session TEXT NOT NULL,
    message_id TEXT NOT NULL
);
CREATE INDEX outside_calls_by_run ON outside_calls (run);
