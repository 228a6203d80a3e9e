DROP TABLE IF EXISTS orders;
DROP TABLE IF EXISTS tickets;
DROP TABLE IF EXISTS customers;
DROP TABLE IF EXISTS outbox;

CREATE TABLE orders (id TEXT PRIMARY KEY, placed TEXT NOT NULL, cents INTEGER NOT NULL, status TEXT NOT NULL);
INSERT INTO orders VALUES
  ('A-11', '2025-03-31',  4500, 'delivered'),
  ('A-12', '2025-04-01', 12990, 'delivered'),
  ('A-13', '2025-04-22',  1999, 'refunded'),
  ('A-14', '2025-05-17',  7450, 'delivered'),
  ('A-15', '2025-06-03', 30000, 'delivered'),
  ('A-17', '2025-06-30',  5625, 'shipped'),
  ('A-18', '2025-07-01',  8800, 'packing');

CREATE TABLE tickets (id INTEGER PRIMARY KEY, opened TEXT NOT NULL, urgency TEXT NOT NULL, status TEXT NOT NULL, subject TEXT NOT NULL);
INSERT INTO tickets VALUES
  (1, '2025-06-24', 'low',    'open',   'Invoice shows an old address'),
  (2, '2025-06-26', 'high',   'closed', 'Cannot sign in'),
  (3, '2025-06-30', 'high',   'open',   'Charged twice for A-15'),
  (4, '2025-06-27', 'normal', 'open',   '茶壶到货时已破损 (A-14)'),
  (5, '2025-06-28', 'high',   'open',   'Parcel marked delivered, but missing');

CREATE TABLE customers (email TEXT PRIMARY KEY, reset_digest TEXT);
INSERT INTO customers (email) VALUES ('mei@example.com'), ('sam@example.com');

-- It stands for a mail service.
CREATE TABLE outbox (id INTEGER PRIMARY KEY, email TEXT NOT NULL, text TEXT NOT NULL);
