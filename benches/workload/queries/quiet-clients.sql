SELECT sent, COUNT(*) AS clients
FROM (
  SELECT c.id, c.segment, COUNT(p.id) AS sent
  FROM client c LEFT JOIN parcel p ON p.sender = c.id AND p.service <> 'return'
  JOIN depot d ON d.id = c.home
  GROUP BY c.id, c.segment
) AS activity
WHERE segment = 'business' AND sent < 5
GROUP BY sent
ORDER BY sent;
