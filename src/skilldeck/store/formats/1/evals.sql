CREATE TABLE cases (
    id TEXT PRIMARY KEY,             -- that of the run it was drafted from
    state TEXT NOT NULL,             -- draft, confirmed or discarded
    user_id TEXT NOT NULL,
    question TEXT NOT NULL,          -- a digest of what was asked, so that a repeated request is drafted once
    changed DOUBLE PRECISION NOT NULL,
    data TEXT NOT NULL
);
CREATE INDEX cases_by_question ON cases (question);

CREATE TABLE evals (
    id TEXT PRIMARY KEY,             -- sorts by time
    fingerprint TEXT NOT NULL,       -- of all that decides its results: an unfinished one with the same is resumed
    owner TEXT,                      -- the process that is running it
    started DOUBLE PRECISION NOT NULL,
    finished DOUBLE PRECISION,
    data TEXT NOT NULL
);

CREATE TABLE eval_trials (
    eval TEXT NOT NULL,
    model TEXT NOT NULL,
    position INTEGER NOT NULL,
    data TEXT NOT NULL,
    PRIMARY KEY (eval, model, position)
);

CREATE TABLE eval_scores (
    skill TEXT NOT NULL,
    version TEXT NOT NULL,
    prompt_version TEXT NOT NULL,
    model TEXT NOT NULL,
    eval TEXT NOT NULL,
    passed INTEGER NOT NULL,
    cases INTEGER NOT NULL,
    PRIMARY KEY (skill, version, prompt_version, model, eval)
);
