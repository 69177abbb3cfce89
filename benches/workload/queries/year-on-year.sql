WITH yearly AS (
  SELECT d.id, d.town, EXTRACT(YEAR FROM t.driven) AS yr, SUM(t.km) AS km
  FROM trip t, van v, depot d
  WHERE t.van = v.id AND v.depot = d.id
  GROUP BY d.id, d.town, EXTRACT(YEAR FROM t.driven)
)
SELECT later.town, earlier.km AS km_before, later.km AS km_after
FROM yearly earlier, yearly later
WHERE earlier.id = later.id AND earlier.yr = 2023 AND later.yr = 2024 AND later.km > earlier.km * 2
ORDER BY later.town;
