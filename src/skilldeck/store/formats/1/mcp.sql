CREATE TABLE uncollected (           -- runs that an MCP client was told to come back for
    fingerprint TEXT PRIMARY KEY,    -- of the user, the skill and the arguments
    run TEXT NOT NULL
);
