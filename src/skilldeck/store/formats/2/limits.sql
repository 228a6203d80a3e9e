-- For each skill with a `concurrency`: the calls that run or wait, in order.
CREATE TABLE places (
    id TEXT PRIMARY KEY,
    skill TEXT NOT NULL,
    rank BIGINT NOT NULL,      -- work that outlives its call has a row of its own, with that call's rank
    owner TEXT NOT NULL,       -- the place is free once this process has died
    run TEXT NOT NULL,
    claim TEXT NOT NULL,       -- if not empty, it is also free once the run no longer has this claim
    overdue INTEGER NOT NULL
);
CREATE INDEX places_in_order ON places (skill, rank);

-- For each skill with a `rate_limit`: when its latest calls started, or are booked to.
CREATE TABLE starts (
    id TEXT PRIMARY KEY,
    skill TEXT NOT NULL,
    number BIGINT NOT NULL,
    at DOUBLE PRECISION NOT NULL,
    UNIQUE (skill, number)
);

-- Calls of `idempotent` skills that may or may not have taken effect. An equal call is given the same key.
CREATE TABLE unsettled_keys (
    fingerprint TEXT PRIMARY KEY,  -- these two as in `writes`
    origin TEXT NOT NULL,
    run TEXT NOT NULL,
    key TEXT NOT NULL
);
