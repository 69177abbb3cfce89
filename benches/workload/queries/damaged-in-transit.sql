SELECT MIN(w.name) AS driver, MIN(c.name) AS client, MAX(k.amount) AS amount
FROM claim k, parcel p, client c, leg l, trip t, van v, driver w, depot d, region r
WHERE k.parcel = p.id AND p.sender = c.id AND l.parcel = p.id AND l.trip = t.id
  AND t.van = v.id AND t.driver = w.id AND v.depot = d.id AND d.region = r.id
  AND k.reason = 'damaged' AND c.segment = 'retail' AND v.fuel = 'electric'
  AND p.note LIKE '%glass%' AND r.name <> 'Islands' AND w.hired > DATE '2023-06-30';
