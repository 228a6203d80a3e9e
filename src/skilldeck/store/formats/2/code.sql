-- For a module that holds a credential: the whole of it, encrypted. `content` is then a masked copy.
ALTER TABLE blobs ADD COLUMN encrypted TEXT;
