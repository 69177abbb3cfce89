-- name: integer division
SELECT id, (quantity * 7 - 20) / 3, MOD(quantity - 4, 3), -(-quantity), 10 - (quantity - 1) FROM orders;
-- name: decimal division
SELECT id, price / 4, weight / 3, CAST(id AS DECIMAL(5, 1)) / 2 FROM products;
-- name: null ordering
SELECT page, seconds, customer FROM visits
ORDER BY seconds DESC NULLS FIRST, page NULLS FIRST, customer DESC NULLS LAST LIMIT 5 OFFSET 1;
-- name: offset alone
SELECT id FROM customers ORDER BY id OFFSET 1;
-- name: order by a hidden column
SELECT name FROM customers ORDER BY id DESC LIMIT 3;
-- name: filter above a limit
SELECT * FROM (SELECT id, quantity FROM orders ORDER BY id DESC LIMIT 6) AS t WHERE quantity > 1 ORDER BY id;
-- name: padded strings
SELECT id, CASE WHEN price > 3 THEN 'dear' ELSE 'no' END FROM products WHERE category IN ('a', 'toy') OR category = 'b';
-- name: like
SELECT id FROM customers WHERE name LIKE 'a%' OR city LIKE '[*_' OR city LIKE 'x!%' ESCAPE '!' OR name LIKE city;
-- name: strings
SELECT name || ' ''s \ ' || city, SUBSTRING(name FROM 1 FOR 2), UPPER(name), TRIM(LEADING 'a' FROM name),
  POSITION('b' IN name), CHAR_LENGTH(name)
FROM customers;
-- name: dates
SELECT id, CAST(placed + INTERVAL '1' MONTH AS DATE), CAST(placed - INTERVAL '3' DAY AS DATE),
  shipped + INTERVAL '90' MINUTE, EXTRACT(MONTH FROM placed), EXTRACT(QUARTER FROM placed), CAST(shipped AS DATE)
FROM orders WHERE placed >= DATE '2000-01-30';
-- name: three-valued logic
SELECT id, discount > 1 IS NOT TRUE, NOT (discount = 1 OR product = 2), discount IS DISTINCT FROM product,
  discount NOT IN (1, 3), discount BETWEEN 2 AND 3, COALESCE(discount, product, 0)
FROM orders;
-- name: values
SELECT * FROM (VALUES (1, 'a'), (2, 'bcd'), (3, NULL)) AS v (n, s) JOIN customers ON id = n;
-- name: left join with a constant
SELECT c.id, t.one, t.page FROM customers AS c
LEFT JOIN (SELECT customer, page, 1 AS one FROM visits WHERE seconds > 1) AS t ON t.customer = c.id;
-- name: right join with filters
SELECT t.page, c.id FROM (SELECT * FROM visits WHERE seconds > 1) AS t
RIGHT JOIN (SELECT * FROM customers WHERE active) AS c ON t.customer = c.id;
-- name: full join with filters
SELECT t.page, c.id FROM (SELECT * FROM visits WHERE seconds > 1) AS t
FULL JOIN (SELECT * FROM customers WHERE active) AS c ON t.customer = c.id;
-- name: nested joins
SELECT c.id, o.id, p.title FROM customers AS c
LEFT JOIN (orders AS o JOIN products AS p ON p.id = o.product AND p.price > 2) ON o.customer = c.id
JOIN customers AS r ON r.id = c.referrer;
-- name: exists
SELECT id FROM customers AS c WHERE EXISTS (SELECT 1 FROM visits WHERE customer = c.id AND seconds > 1);
-- name: not exists
SELECT id FROM customers AS c WHERE NOT EXISTS (SELECT 1 FROM visits WHERE customer = c.id AND seconds = 1);
-- name: in
SELECT id FROM customers WHERE referrer IN (SELECT customer FROM visits WHERE seconds > 1);
-- name: not in
SELECT id, referrer NOT IN (SELECT customer FROM visits WHERE seconds = 2) FROM customers;
-- name: some
SELECT id, referrer > SOME (SELECT seconds FROM visits WHERE page = 'a') FROM customers;
-- name: scalar sub-query
SELECT id, (SELECT MAX(seconds) FROM visits WHERE customer = c.id) FROM customers AS c;
-- name: scalar sub-query by key
SELECT id, (SELECT title FROM products WHERE id = o.product) FROM orders AS o;
-- name: lateral
SELECT c.id, t.twice FROM customers AS c,
LATERAL (SELECT seconds * 2 + c.id AS twice FROM visits WHERE customer = c.id) AS t ORDER BY t.twice NULLS LAST;
-- name: having
SELECT customer, SUM(quantity) + 1, COUNT(DISTINCT product), COUNT(*) FILTER (WHERE discount > 1)
FROM orders GROUP BY customer HAVING COUNT(*) > 1;
-- name: aggregate that is not used
SELECT 5 FROM (SELECT COUNT(*) FROM visits) AS t CROSS JOIN customers;
-- name: constant key
SELECT two, MIN(name), BOOL_AND(active) FROM (SELECT 2 AS two, name, active FROM customers) AS t GROUP BY two;
-- name: aggregate of an aggregate
SELECT MAX(total), STDDEV_POP(CAST(total AS DOUBLE PRECISION))
FROM (SELECT SUM(quantity) AS total FROM orders GROUP BY customer + 1) AS t;
-- name: rollup
SELECT customer, page, GROUPING(customer, page), COUNT(*) FROM visits GROUP BY ROLLUP (customer, page);
-- name: grouping sets
SELECT customer, seconds + 1, SUM(seconds) FROM visits GROUP BY GROUPING SETS ((customer), (seconds + 1));
-- name: windows
SELECT id, RANK() OVER (PARTITION BY customer ORDER BY discount DESC NULLS LAST),
  SUM(quantity) OVER (ORDER BY id ROWS BETWEEN 2 PRECEDING AND 1 FOLLOWING), LAG(quantity, 1) OVER (ORDER BY id)
FROM orders;
-- name: filter above a window
SELECT id FROM (SELECT id, quantity, ROW_NUMBER() OVER (ORDER BY id) AS n FROM orders) AS t WHERE n < 4 AND quantity > 1;
-- name: window above an aggregate
SELECT customer, SUM(SUM(quantity)) OVER (ORDER BY customer) FROM orders GROUP BY customer;
-- name: set operations
SELECT id FROM customers EXCEPT (SELECT customer FROM visits WHERE seconds = 1 INTERSECT SELECT customer FROM orders)
UNION ALL (SELECT id FROM products ORDER BY id LIMIT 2) ORDER BY 1 DESC;
-- name: ragged union
SELECT 'a' AS kind, id FROM customers UNION SELECT 'long', id FROM products;
-- name: awkward names
SELECT "a""b", "select" FROM (SELECT id AS "a""b", name AS "select" FROM customers ORDER BY id LIMIT 3) AS t WHERE "a""b" > 1;
