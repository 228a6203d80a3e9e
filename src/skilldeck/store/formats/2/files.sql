-- What users attached, and what skills returned to them.
CREATE TABLE files (
    user_id TEXT NOT NULL,
    reference TEXT NOT NULL,         -- a digest of the next three
    name TEXT NOT NULL,
    mime_type TEXT NOT NULL,
    content {blob} NOT NULL,
    stored DOUBLE PRECISION NOT NULL,  -- most recently
    PRIMARY KEY (user_id, reference)
);

-- A file stays for as long as any run that was given it, or returned it.
CREATE TABLE file_uses (
    run TEXT NOT NULL,
    user_id TEXT NOT NULL,
    reference TEXT NOT NULL,
    PRIMARY KEY (run, reference)
);
CREATE INDEX file_uses_by_file ON file_uses (user_id, reference);
