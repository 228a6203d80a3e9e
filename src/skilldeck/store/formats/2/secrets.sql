-- The secrets of format 1 stay plain here until the store is opened with a key. `sweep.py` then encrypts them.
ALTER TABLE secrets RENAME TO format_1_secrets;
CREATE TABLE secrets (
    seq {serial},
    scope TEXT NOT NULL,
    digest TEXT NOT NULL,            -- concealed with the key
    run TEXT NOT NULL,               -- the last to use it
    data TEXT NOT NULL,
    UNIQUE (scope, digest)
);
INSERT INTO secrets (scope, digest, run, data) SELECT scope, digest, run, data FROM format_1_secrets;
DROP TABLE format_1_secrets;
CREATE INDEX secrets_in_order ON secrets (scope, seq);
