SELECT country, town, trips, place
FROM (
  SELECT r.country, d.town, COUNT(*) AS trips,
    RANK() OVER (PARTITION BY r.country ORDER BY COUNT(*) DESC) AS place
  FROM trip t, depot d, region r, van v
  WHERE t.origin = d.id AND d.region = r.id AND t.van = v.id AND v.capacity BETWEEN 500 AND 1500
  GROUP BY r.country, d.town
) AS ranked
WHERE place <= 3
ORDER BY country, place;
