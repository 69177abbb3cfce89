SELECT r.name, p.service, SUM(p.price) AS revenue, COUNT(*) AS parcels
FROM parcel p, client c, depot d, region r
WHERE p.sender = c.id AND c.home = d.id AND d.region = r.id
  AND r.country = 'NL' AND p.posted >= DATE '2024-01-01' AND p.posted < DATE '2025-01-01'
GROUP BY r.name, p.service
ORDER BY revenue DESC
LIMIT 10;
