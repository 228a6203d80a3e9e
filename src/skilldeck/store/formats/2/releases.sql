CREATE TABLE releases (
    number INTEGER PRIMARY KEY,
    name TEXT NOT NULL UNIQUE,
    rolled_back INTEGER NOT NULL,
    prompt TEXT,                     -- its version of the system prompt
    data TEXT NOT NULL
);

-- Which source a sync last found each skill in. The row outlasts the skill, which a rollback may bring back.
CREATE TABLE synced (
    skill TEXT PRIMARY KEY,
    source TEXT NOT NULL,
    place TEXT NOT NULL,             -- its file within the project
    listed INTEGER NOT NULL          -- the source is one of those in the settings
);

ALTER TABLE meta ADD COLUMN release_name TEXT;  -- the release in force
ALTER TABLE runs ADD COLUMN release_name TEXT;  -- the one in force when it began
CREATE INDEX runs_by_release ON runs (release_name, id) WHERE release_name IS NOT NULL;
