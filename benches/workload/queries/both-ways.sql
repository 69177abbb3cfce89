SELECT COUNT(*) AS clients
FROM (
  SELECT c.id, c.name FROM client c, parcel p WHERE p.sender = c.id AND p.grams < 500
  INTERSECT
  SELECT c.id, c.name FROM client c, parcel p WHERE p.receiver = c.id AND p.delivered IS NOT NULL
  EXCEPT
  SELECT c.id, c.name FROM client c, parcel p, claim k WHERE p.sender = c.id AND k.parcel = p.id
) AS loyal
WHERE name LIKE 'A%';
