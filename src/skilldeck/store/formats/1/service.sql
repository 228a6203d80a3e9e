CREATE TABLE tokens (
    id TEXT PRIMARY KEY,
    digest TEXT NOT NULL UNIQUE,     -- SHA-256 of the secret, which is never stored
    kind TEXT NOT NULL,              -- api, link or console
    user_id TEXT NOT NULL,
    access TEXT NOT NULL,            -- its rights and grants
    note TEXT NOT NULL,
    parent TEXT,                     -- the API token that a console session was opened with
    created DOUBLE PRECISION NOT NULL,
    expires DOUBLE PRECISION
);

CREATE TABLE idempotency (
    user_id TEXT NOT NULL,
    key TEXT NOT NULL,
    request TEXT NOT NULL,           -- a digest of what was asked
    run TEXT NOT NULL,
    owner TEXT NOT NULL,             -- the process that is starting the run
    created DOUBLE PRECISION NOT NULL,
    PRIMARY KEY (user_id, key)
);
CREATE INDEX idempotency_by_age ON idempotency (created);
