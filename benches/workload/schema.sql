-- A parcel carrier: the schema of the benchmarks' own workload.

CREATE TABLE region (
  id INTEGER NOT NULL PRIMARY KEY,
  name VARCHAR(25) NOT NULL,
  country CHAR(2) NOT NULL
);

CREATE TABLE depot (
  id INTEGER NOT NULL PRIMARY KEY,
  region INTEGER NOT NULL REFERENCES region (id),
  town VARCHAR(30) NOT NULL,
  docks INTEGER NOT NULL,
  opened DATE
);

CREATE TABLE client (
  id INTEGER NOT NULL PRIMARY KEY,
  name VARCHAR(40) NOT NULL,
  segment VARCHAR(10) NOT NULL,
  home INTEGER REFERENCES depot (id),
  credit DECIMAL(12, 2)
);

CREATE TABLE driver (
  id INTEGER NOT NULL PRIMARY KEY,
  name VARCHAR(40) NOT NULL,
  depot INTEGER NOT NULL REFERENCES depot (id),
  mentor INTEGER,
  hired DATE NOT NULL
);

CREATE TABLE van (
  id INTEGER NOT NULL PRIMARY KEY,
  depot INTEGER NOT NULL REFERENCES depot (id),
  fuel VARCHAR(10) NOT NULL,
  capacity INTEGER NOT NULL
);

CREATE TABLE trip (
  id INTEGER NOT NULL PRIMARY KEY,
  van INTEGER NOT NULL REFERENCES van (id),
  driver INTEGER NOT NULL REFERENCES driver (id),
  origin INTEGER NOT NULL REFERENCES depot (id),
  target INTEGER NOT NULL REFERENCES depot (id),
  driven DATE NOT NULL,
  km DECIMAL(7, 1) NOT NULL
);

CREATE TABLE parcel (
  id INTEGER NOT NULL PRIMARY KEY,
  sender INTEGER NOT NULL REFERENCES client (id),
  receiver INTEGER REFERENCES client (id),
  service VARCHAR(10) NOT NULL,
  grams INTEGER NOT NULL,
  price DECIMAL(9, 2) NOT NULL,
  posted DATE NOT NULL,
  delivered DATE,
  note VARCHAR(80)
);

CREATE TABLE leg (
  parcel INTEGER NOT NULL REFERENCES parcel (id),
  trip INTEGER NOT NULL REFERENCES trip (id),
  step INTEGER NOT NULL,
  PRIMARY KEY (parcel, step)
);

CREATE TABLE claim (
  id INTEGER NOT NULL PRIMARY KEY,
  parcel INTEGER NOT NULL REFERENCES parcel (id),
  reason VARCHAR(10) NOT NULL,
  amount DECIMAL(9, 2),
  filed DATE NOT NULL
);
