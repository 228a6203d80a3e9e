ALTER TABLE approvals ADD COLUMN question TEXT;            -- null where `reason` says all that there is to say
ALTER TABLE approvals ADD COLUMN expires DOUBLE PRECISION;
ALTER TABLE approvals ADD COLUMN decided DOUBLE PRECISION;
CREATE INDEX approvals_by_expiry ON approvals (expires) WHERE decision IS NULL AND expires IS NOT NULL;
CREATE INDEX approvals_by_decision ON approvals (decided) WHERE decided IS NOT NULL;
