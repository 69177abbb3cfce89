SELECT d.town, w.name
FROM driver w, depot d, region r, van v
WHERE w.depot = d.id AND d.region = r.id AND v.depot = d.id AND r.country = 'BE' AND v.capacity > 900
  AND EXISTS (SELECT 1 FROM trip t WHERE t.driver = w.id AND t.van = v.id)
  AND w.id NOT IN (
    SELECT t.driver FROM trip t, leg l, claim k WHERE l.trip = t.id AND k.parcel = l.parcel
  )
ORDER BY d.town, w.name;
