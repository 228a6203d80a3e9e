CREATE TABLE meta (
    format INTEGER NOT NULL,
    identity TEXT NOT NULL,
    revision BIGINT NOT NULL,        -- raised by every change that the search index must follow
    skills_revision BIGINT NOT NULL  -- the last of those that changed a skill
);

CREATE TABLE skills (
    id TEXT PRIMARY KEY,
    version TEXT,                    -- the active one, or NULL
    enabled INTEGER NOT NULL,
    held INTEGER NOT NULL,           -- a rollback is in force
    card TEXT NOT NULL,              -- what decides who may be offered the active version
    revision BIGINT NOT NULL
);
CREATE INDEX skills_by_revision ON skills (revision);

CREATE TABLE versions (
    skill TEXT NOT NULL,
    version TEXT NOT NULL,
    position INTEGER NOT NULL,
    digest TEXT NOT NULL,
    state TEXT NOT NULL,             -- released, rolled_back, review or draft
    added DOUBLE PRECISION NOT NULL,
    data TEXT NOT NULL,
    PRIMARY KEY (skill, version)
);

CREATE TABLE blobs (
    digest TEXT PRIMARY KEY,
    content {blob} NOT NULL
);

CREATE TABLE verdicts (
    model TEXT NOT NULL,
    skill TEXT NOT NULL,
    version TEXT NOT NULL,
    passed INTEGER NOT NULL,
    PRIMARY KEY (model, skill, version)
);

CREATE TABLE hints (
    seq {serial},
    skill TEXT NOT NULL,
    source TEXT NOT NULL,            -- log or model
    request TEXT NOT NULL,
    added DOUBLE PRECISION NOT NULL
);

CREATE TABLE audit (
    seq {serial},
    at DOUBLE PRECISION NOT NULL,
    actor TEXT NOT NULL,
    action TEXT NOT NULL,
    subject TEXT NOT NULL,
    detail TEXT NOT NULL
);
