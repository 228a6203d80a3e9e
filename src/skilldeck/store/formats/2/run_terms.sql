-- What each run that has stopped can be found by. `sqlite/` and `postgres/` each index it in their own way.
CREATE TABLE run_terms (
    seq {serial},
    run TEXT NOT NULL UNIQUE,
    terms TEXT NOT NULL              -- joined by spaces
);
CREATE INDEX runs_by_start ON runs (started, id);

-- These two serve SQLite alone.
ALTER TABLE meta ADD COLUMN terms_indexed BIGINT NOT NULL DEFAULT 0;  -- later rows are not in the index yet
ALTER TABLE meta ADD COLUMN terms_erased INTEGER NOT NULL DEFAULT 0;  -- the index still holds those of deleted rows
