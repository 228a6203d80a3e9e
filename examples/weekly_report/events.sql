DROP TABLE IF EXISTS events;
CREATE TABLE events (day TEXT NOT NULL, kind TEXT NOT NULL, title TEXT NOT NULL, minutes_down INTEGER NOT NULL);
INSERT INTO events VALUES
  ('2025-06-02', 'release',  'Checkout 4.2',                     0),
  ('2025-06-04', 'incident', 'Search index fell behind',        12),
  ('2025-06-09', 'release',  'Gift cards',                       0),
  ('2025-06-10', 'incident', 'Payment provider timed out',      34),
  ('2025-06-12', 'incident', 'Expired certificate on the CDN',   9),
  ('2025-06-13', 'incident', 'Order emails sent twice',          0),
  ('2025-06-15', 'release',  'Faster product images',            0),
  ('2025-06-23', 'release',  'Saved baskets',                    0);

DROP TABLE IF EXISTS alerts;
CREATE TABLE alerts (name TEXT PRIMARY KEY, pages INTEGER NOT NULL, silent_from TEXT, silent_to TEXT);
INSERT INTO alerts (name, pages) VALUES ('search-lag', 0), ('payments-down', 1);
