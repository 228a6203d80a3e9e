CREATE VIRTUAL TABLE term_index USING fts5(
    terms, content = run_terms, content_rowid = seq, tokenize = ascii, detail = none, columnsize = 0
);

-- Rows join the index many at a time, which costs a fraction of adding each by itself.
CREATE TRIGGER terms_added AFTER INSERT ON run_terms WHEN new.seq >= (SELECT terms_indexed FROM meta) + 128 BEGIN
    INSERT INTO term_index (rowid, terms) SELECT seq, terms FROM run_terms WHERE seq > (SELECT terms_indexed FROM meta);
    UPDATE meta SET terms_indexed = new.seq;
END;

CREATE TRIGGER terms_changed AFTER UPDATE ON run_terms WHEN old.seq <= (SELECT terms_indexed FROM meta) BEGIN
    INSERT INTO term_index (term_index, rowid, terms) VALUES ('delete', old.seq, old.terms);
    INSERT INTO term_index (rowid, terms) VALUES (new.seq, new.terms);
END;

CREATE TRIGGER terms_deleted AFTER DELETE ON run_terms WHEN old.seq <= (SELECT terms_indexed FROM meta) BEGIN
    INSERT INTO term_index (term_index, rowid, terms) VALUES ('delete', old.seq, old.terms);
    UPDATE meta SET terms_erased = 1;
END;
