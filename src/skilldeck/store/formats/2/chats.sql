-- Which run served which message of a chat client. Such a client names no conversation, so its words must find it.
CREATE TABLE chat_turns (
    id TEXT PRIMARY KEY,             -- that of its run, unless the message answered a question of an earlier one
    run TEXT NOT NULL,
    speaker TEXT NOT NULL,           -- a digest of the user, and of whatever else the client tells its chats apart by
    said TEXT NOT NULL,              -- a digest of the message
    earlier TEXT NOT NULL,           -- short digests of the exchanges before it, joined
    answer TEXT NOT NULL,            -- a digest of the text that the client was given whole, or empty
    session_id TEXT NOT NULL,
    message_id TEXT NOT NULL
);
CREATE INDEX chat_turns_by_message ON chat_turns (speaker, said, id);
CREATE INDEX chat_turns_by_session ON chat_turns (session_id, id);
CREATE INDEX chat_turns_by_run ON chat_turns (run);
