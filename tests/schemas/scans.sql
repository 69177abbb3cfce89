-- Tables whose scans can take over work.

CREATE TABLE files (name VARCHAR(20) NOT NULL, owner INTEGER, bytes INTEGER NOT NULL) WITH (projectable);
CREATE TABLE logs (line INTEGER NOT NULL, message VARCHAR(80)) WITH (filterable);
CREATE TABLE notes (id INTEGER NOT NULL, body VARCHAR(80));
