-- The schema of the project's own cases.

CREATE TABLE customers (
  id INTEGER NOT NULL PRIMARY KEY,
  name VARCHAR(30) NOT NULL,
  city VARCHAR(20),
  referrer INTEGER,
  active BOOLEAN NOT NULL
) WITH (row_count = 1000);

CREATE TABLE products (
  id INTEGER NOT NULL PRIMARY KEY,
  title VARCHAR(40) NOT NULL,
  category CHAR(4),
  price DECIMAL(9, 2) NOT NULL,
  weight DOUBLE
) WITH (row_count = 200);

CREATE TABLE orders (
  id INTEGER NOT NULL PRIMARY KEY,
  customer INTEGER NOT NULL REFERENCES customers (id),
  product INTEGER REFERENCES products (id),
  quantity INTEGER NOT NULL,
  discount INTEGER,
  placed DATE NOT NULL,
  shipped TIMESTAMP(0)
) WITH (row_count = 20000);

-- No key, and every column nullable.
CREATE TABLE visits (
  customer INTEGER,
  page VARCHAR(20),
  seconds INTEGER
) WITH (row_count = 50000);

-- Known to have no rows.
CREATE TABLE refunds (
  id INTEGER NOT NULL,
  amount DECIMAL(9, 2)
) WITH (row_count = 0, max_row_count = 0);

-- Narrow, and with no key.
CREATE TABLE coupons (
  id INTEGER NOT NULL,
  amount DECIMAL(9, 2)
) WITH (row_count = 50);
