-- Which skills are called together, and which follows which. The row of a skill with itself counts its runs.
CREATE TABLE skill_usage (
    skill TEXT NOT NULL,
    cohort INTEGER NOT NULL,         -- one of a few groups into which all users fall, so it names nobody
    other TEXT NOT NULL,
    together BIGINT NOT NULL,        -- runs that called both
    follows BIGINT NOT NULL,         -- times that `other` was the next to be called
    PRIMARY KEY (skill, cohort, other)
);
