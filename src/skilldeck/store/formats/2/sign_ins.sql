-- Users' OAuth tokens, and the sign-ins that they have begun.
CREATE TABLE sign_ins (
    name TEXT NOT NULL,
    user_id TEXT NOT NULL,           -- empty for runs that have no user
    data TEXT NOT NULL,              -- encrypted
    expires DOUBLE PRECISION,
    PRIMARY KEY (name, user_id)
);
CREATE INDEX sign_ins_by_user ON sign_ins (user_id);
