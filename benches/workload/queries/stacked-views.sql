WITH priced AS (SELECT id, sender, service, price / 100 AS share, grams, posted FROM parcel WHERE price > 0),
heavy AS (SELECT id, sender, service, share, grams / 1000 AS kilos FROM priced WHERE grams > 5000),
named AS (
  SELECT h.id, c.name, c.segment, c.home, h.service, h.share, h.kilos
  FROM heavy h JOIN client c ON c.id = h.sender
),
placed AS (
  SELECT n.name, n.segment, n.service, n.share, n.kilos, d.town
  FROM named n JOIN depot d ON d.id = n.home WHERE d.docks > 1
)
SELECT town, name, kilos FROM placed WHERE segment = 'public' AND kilos < 30 AND service <> 'return';
