ALTER TABLE approvals ADD COLUMN question TEXT;            -- null where `reason` says all that there is to say
ALTER TABLE approvals ADD COLUMN expires DOUBLE PRECISION;
ALTER TABLE approvals ADD COLUMN decided DOUBLE PRECISION;
CREATE INDEX approvals_by_expiry ON approvals (expires) WHERE decision IS NULL AND expires IS NOT NULL;
-- After so many questions its run went on at the end of the conversation, which had moved on meanwhile.
ALTER TABLE exchanges ADD COLUMN continued_after INTEGER;

-- Each time that a run which waited for a person has gone on to its next stop, for the application to hear of.
CREATE TABLE updates (
    seq {serial},
    run TEXT NOT NULL,
    stop TEXT NOT NULL,              -- tells the stops of one run apart
    UNIQUE (run, stop)
);
CREATE INDEX runs_unfinished ON runs (session_id) WHERE status IN ('running', 'paused') AND session_id IS NOT NULL;
