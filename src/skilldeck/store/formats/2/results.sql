-- Each run that was given a stored result has a row of its own, so that pruning one run takes nothing from another.
ALTER TABLE results RENAME TO format_1_results;
CREATE TABLE results (
    reference TEXT NOT NULL,
    user_id TEXT NOT NULL,
    run TEXT NOT NULL,
    data TEXT NOT NULL,
    UNIQUE (run, reference)
);
INSERT INTO results (reference, user_id, run, data) SELECT reference, user_id, run, data FROM format_1_results;
DROP TABLE format_1_results;
CREATE INDEX results_by_reference ON results (reference);
