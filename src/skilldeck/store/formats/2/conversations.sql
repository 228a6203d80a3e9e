-- One row for each running run. A conversation's rows are its queue.
CREATE TABLE claims (
    seq {serial},
    run TEXT NOT NULL UNIQUE,
    id TEXT NOT NULL,                -- new at each take-over; every write of the run's process names it
    queue TEXT                       -- the scope of its conversation, if it takes turns in one
);
CREATE INDEX claims_by_queue ON claims (queue, seq) WHERE queue IS NOT NULL;

ALTER TABLE runs ADD COLUMN heading TEXT;  -- what lists show of `spec`, where that holds arguments or messages too
ALTER TABLE exchanges ADD COLUMN first_recalled BIGINT NOT NULL DEFAULT 0;  -- a summary stood for those before it

ALTER TABLE approvals ADD COLUMN fingerprint TEXT NOT NULL DEFAULT '';  -- these three as in `writes`
ALTER TABLE approvals ADD COLUMN request TEXT NOT NULL DEFAULT '';
ALTER TABLE approvals ADD COLUMN origin TEXT NOT NULL DEFAULT '';
ALTER TABLE approvals ADD COLUMN earlier TEXT NOT NULL DEFAULT '[]';    -- the calls whose outcome is unknown
CREATE INDEX approvals_by_fingerprint ON approvals (fingerprint);

ALTER TABLE writes RENAME TO format_1_writes;
CREATE TABLE writes (
    seq {serial},
    run TEXT NOT NULL,
    key TEXT NOT NULL,
    state TEXT NOT NULL,
    subject TEXT NOT NULL DEFAULT '',  -- a digest of the conversation and the skill
    fingerprint TEXT NOT NULL,         -- of those and the values of the arguments
    request TEXT NOT NULL DEFAULT '',  -- the user's message that it serves
    origin TEXT NOT NULL DEFAULT '',   -- the model's call, or the direct call, that led to it
    claim TEXT NOT NULL DEFAULT '',
    owner TEXT NOT NULL DEFAULT '',    -- the process that began it
    UNIQUE (run, key)
);
INSERT INTO writes (run, key, state, fingerprint) SELECT run, key, state, fingerprint FROM format_1_writes;
DROP TABLE format_1_writes;
CREATE INDEX writes_by_fingerprint ON writes (fingerprint, seq);
CREATE INDEX writes_made_by_request ON writes (request, fingerprint) WHERE state = 'made';
CREATE INDEX writes_made_by_subject ON writes (subject, seq) WHERE state = 'made';
CREATE INDEX writes_unsettled ON writes (subject) WHERE state IN ('started', 'open', 'unknown', 'passed', 'withheld');

-- A call that the engine carries out may now have several attempts at starting, and each gives an outcome.
UPDATE steps SET key = key || '.0', data = CASE data WHEN 'null' THEN data ELSE '{"failure":' || data || '}' END
WHERE kind = 'authorise';
