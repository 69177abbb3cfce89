SELECT a.country AS origin, b.country AS target, SUM(p.grams) AS grams
FROM parcel p, leg l, trip t, depot da, depot db, region a, region b
WHERE l.parcel = p.id AND l.trip = t.id AND t.origin = da.id AND t.target = db.id
  AND da.region = a.id AND db.region = b.id AND a.country <> b.country
  AND p.service IN ('express', 'night') AND t.km > 100
GROUP BY a.country, b.country;
