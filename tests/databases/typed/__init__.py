"""Seeded, typed queries in each engine's own SQL, each with one right answer."""
