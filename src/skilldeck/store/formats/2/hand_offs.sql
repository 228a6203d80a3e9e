ALTER TABLE runs ADD COLUMN appended_as TEXT;  -- user, assistant or note, if it only added a message to its session

-- The conversations that a person has taken over.
CREATE TABLE hand_offs (
    scope TEXT PRIMARY KEY,
    user_id TEXT NOT NULL,
    noted_in TEXT NOT NULL,          -- the run that records it, with the reason
    finishing TEXT NOT NULL          -- the claim of the message that was being answered, which may still be
);
