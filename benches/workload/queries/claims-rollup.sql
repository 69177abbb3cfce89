SELECT r.country, c.segment, k.reason, SUM(k.amount) AS paid,
  SUM(CASE WHEN p.delivered IS NULL THEN 1 ELSE 0 END) AS lost
FROM claim k, parcel p, client c, depot d, region r
WHERE k.parcel = p.id AND p.sender = c.id AND c.home = d.id AND d.region = r.id
  AND (p.service = 'express' AND k.amount > 20 OR p.service = 'economy' AND k.amount > 50)
GROUP BY ROLLUP (r.country, c.segment, k.reason)
HAVING SUM(k.amount) > 1000
ORDER BY paid DESC
LIMIT 50;
