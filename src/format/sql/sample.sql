CREATE TABLE dept (
  deptno INTEGER PRIMARY KEY,
  dname VARCHAR(14) NOT NULL,
  loc VARCHAR(13)
) WITH (row_count = 40);

CREATE TABLE emp (
  empno INTEGER PRIMARY KEY,
  ename VARCHAR(20) NOT NULL,
  job VARCHAR(10) NOT NULL,
  mgr INTEGER REFERENCES emp,
  hiredate DATE NOT NULL,
  sal INTEGER NOT NULL,
  comm INTEGER,
  deptno INTEGER NOT NULL REFERENCES dept
) WITH (row_count = 1400);

CREATE TABLE salgrade (
  grade INTEGER PRIMARY KEY,
  losal INTEGER NOT NULL,
  hisal INTEGER NOT NULL
) WITH (row_count = 5);
