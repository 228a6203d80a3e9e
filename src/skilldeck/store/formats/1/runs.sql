CREATE TABLE runs (
    id TEXT PRIMARY KEY,             -- sorts by time
    user_id TEXT NOT NULL,
    session_id TEXT,
    status TEXT NOT NULL,
    owner TEXT,                      -- the process that is driving it
    cancel_requested INTEGER NOT NULL,  -- 0, 1 by its user, or 2 by an operator
    started DOUBLE PRECISION NOT NULL,
    duration DOUBLE PRECISION NOT NULL,
    usage TEXT NOT NULL,
    spec TEXT NOT NULL,
    ending TEXT
);
CREATE INDEX runs_by_user ON runs (user_id, id);
CREATE INDEX runs_by_session ON runs (session_id, id) WHERE session_id IS NOT NULL;
CREATE INDEX runs_not_done ON runs (status, id) WHERE status <> 'done';

CREATE TABLE steps (
    seq {serial},
    run TEXT NOT NULL,
    key TEXT NOT NULL,
    kind TEXT NOT NULL,
    started DOUBLE PRECISION NOT NULL,
    duration DOUBLE PRECISION NOT NULL,
    data TEXT NOT NULL,
    UNIQUE (run, key)
);

CREATE TABLE approvals (
    run TEXT NOT NULL,
    key TEXT NOT NULL,
    reason TEXT NOT NULL,
    asked DOUBLE PRECISION NOT NULL,
    prepared TEXT NOT NULL,
    decision TEXT,
    PRIMARY KEY (run, key)
);

CREATE TABLE writes (
    run TEXT NOT NULL,
    key TEXT NOT NULL,
    fingerprint TEXT NOT NULL,       -- of the session, the skill and the arguments
    state TEXT NOT NULL,             -- started, unknown or settled
    PRIMARY KEY (run, key)
);
CREATE INDEX writes_in_doubt ON writes (fingerprint) WHERE state <> 'settled';

CREATE TABLE exchanges (
    seq {serial},
    scope TEXT NOT NULL,             -- of the user and the session
    run TEXT NOT NULL UNIQUE,
    data TEXT NOT NULL
);
CREATE INDEX exchanges_by_scope ON exchanges (scope, seq);

CREATE TABLE results (
    reference TEXT PRIMARY KEY,
    user_id TEXT NOT NULL,
    run TEXT NOT NULL,
    data TEXT NOT NULL
);
CREATE INDEX results_by_run ON results (run);

CREATE TABLE secrets (
    scope TEXT NOT NULL,
    digest TEXT NOT NULL,
    run TEXT NOT NULL,               -- the last to use it
    data TEXT NOT NULL,
    PRIMARY KEY (scope, digest)
);

CREATE TABLE failure_streaks (
    skill TEXT PRIMARY KEY,
    failures INTEGER NOT NULL,
    last_failure DOUBLE PRECISION NOT NULL
);

-- What Temporal would otherwise carry and keep.
CREATE TABLE payloads (
    run TEXT NOT NULL,
    digest TEXT NOT NULL,
    lasting INTEGER NOT NULL,        -- needed for replay, and not only while an activity runs
    content {blob} NOT NULL,
    PRIMARY KEY (run, digest)
);
