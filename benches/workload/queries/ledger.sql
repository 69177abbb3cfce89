SELECT c.name, e.kind, SUM(e.amount) AS total
FROM (
  SELECT sender AS client, 'postage' AS kind, price AS amount, posted AS booked FROM parcel
  UNION ALL
  SELECT p.sender, 'damages', -k.amount, k.filed FROM claim k JOIN parcel p ON p.id = k.parcel
  UNION ALL
  SELECT receiver, 'returns', price, delivered FROM parcel WHERE service = 'return'
) AS e
JOIN client c ON c.id = e.client
WHERE e.booked BETWEEN DATE '2024-04-01' AND DATE '2024-06-30' AND c.credit > 0
GROUP BY c.name, e.kind;
