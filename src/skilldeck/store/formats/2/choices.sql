-- Which version's wording a person chose for a model. The verdicts of evals no longer decide that.
CREATE TABLE choices (
    model TEXT NOT NULL,
    skill TEXT NOT NULL,
    active TEXT NOT NULL,            -- the choice holds only while this version is the active one
    chosen TEXT NOT NULL,
    PRIMARY KEY (model, skill, active)
);
