SELECT w.name, m.name AS mentor, d.town, v.fuel, t.km
FROM driver w
LEFT JOIN driver m ON m.id = w.mentor
LEFT JOIN trip t ON t.driver = w.id AND t.km > 50
LEFT JOIN van v ON v.id = t.van
FULL JOIN depot d ON d.id = w.depot
WHERE v.fuel = 'diesel' AND d.docks >= 4 AND (m.hired IS NULL OR m.hired < w.hired)
ORDER BY t.km DESC
LIMIT 100;
