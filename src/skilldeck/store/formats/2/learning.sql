-- Who has used a word in a request. Search learns it once enough users have, and no more rows are added then.
CREATE TABLE word_uses (
    word TEXT NOT NULL,              -- a keyed digest
    user_id TEXT NOT NULL,
    run TEXT NOT NULL,
    PRIMARY KEY (word, user_id)
);
CREATE INDEX word_uses_by_run ON word_uses (run);

-- Format 1 learnt whole requests, names and numbers included. A new identity makes the search index forget them too.
UPDATE meta SET identity = identity || '2' WHERE EXISTS (SELECT 1 FROM hints WHERE source = 'log');
DELETE FROM hints WHERE source = 'log';
ALTER TABLE hints ADD COLUMN run TEXT;  -- that a logged request came from
CREATE INDEX hints_by_run ON hints (run) WHERE run IS NOT NULL;
