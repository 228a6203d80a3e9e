CREATE INDEX run_terms_by_term ON run_terms USING gin (string_to_array(terms, ' '));
