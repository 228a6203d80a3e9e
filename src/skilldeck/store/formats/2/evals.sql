ALTER TABLE evals ADD COLUMN claim TEXT;  -- of whoever runs it. Stopping it takes this away
