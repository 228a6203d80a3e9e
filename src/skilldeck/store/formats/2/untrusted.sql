-- The runs that brought text of strangers into their conversation. The text itself is in their journals.
CREATE TABLE untrusted_runs (
    scope TEXT NOT NULL,
    run TEXT NOT NULL,
    PRIMARY KEY (scope, run)
);
CREATE INDEX untrusted_runs_by_run ON untrusted_runs (run);
