# The final plan of each request must survive plan JSON, which must contain the `mentions`.
- name: literals
  plan: >
    SELECT 1, 2.50, 1e0, CAST(3 AS DOUBLE), CAST(1.5 AS REAL), 'é', CAST('a' AS VARCHAR(3)), x'0aff',
      _UTF16'∑', TRUE, CAST(NULL AS DATE), NULL, DATE '1969-12-31', TIME '01:02:03.5',
      TIMESTAMP '1960-01-01 00:00:00.123', INTERVAL '2' MONTH, INTERVAL '100' DAY(3),
      INTERVAL '1' DAY(2), INTERVAL '2' WEEK, INTERVAL '1:2.5' MINUTE TO SECOND(1),
      CAST(price AS DECIMAL(7)), CAST(price AS DECIMAL), UUID '123e4567-e89b-12d3-a456-426655440000',
      TIMESTAMP WITH TIME ZONE '2020-01-01 00:00:00 UTC', 123456789012345678.9
    FROM item
  mentions: [charset, qualifier]
- name: symbols
  plan: >
    SELECT TRIM(title), EXTRACT(YEAR FROM added), FLOOR(seen TO HOUR), TIMESTAMPADD(DAY, 1, seen),
      JSON_VALUE(title, '$.a' NULL ON ERROR), added - INTERVAL '1' DAY, (seen - seen) DAY
    FROM item
  mentions: ['"class"']
- name: search arguments
  plan: >
    SELECT id IN (1, 2) OR id > 7, title IN ('a', 'bc') OR title IS NULL, price BETWEEN 1 AND 2.5,
      weight > 1e0 AND weight < 2e0, added IN (DATE '2020-01-01', DATE '2020-01-05'),
      seen > TIMESTAMP '2020-01-01 00:00:00' AND seen <= TIMESTAMP '2021-01-01 00:00:00',
      code IN (x'01', x'02')
    FROM item
  mentions: [daysSinceEpoch, openClosed]
- name: functions, parameters and nested values
  plan: >
    SELECT jitter(id), i.box.h, tags[1], MAP['a', id], ROW(id, title), MULTISET[1], id = ?,
      CONCAT(title, 'x'), NVL(title, 'y'), SUBSTR(title, 1, 2), "EXISTS"(tags, t -> t = 'new')
    FROM item i
  mentions: ['"deterministic":false', lambda, dynamicParam]
- name: sub-queries
  plan: >
    SELECT (SELECT MAX(name) FROM maker m WHERE m.id = i.maker), ARRAY(SELECT id FROM maker)
    FROM item i
    WHERE id > ALL (SELECT id FROM maker) AND EXISTS (SELECT 1 FROM maker m WHERE m.id = i.id)
  mentions: ['"rel"', variablesSet]
- name: sub-queries expanded
  plan: SELECT ARRAY(SELECT id FROM maker), price IN (SELECT maker FROM item) FROM item
  program: rule PROJECT_SUB_QUERY_TO_CORRELATE
  mentions: [Collect, LITERAL_AGG]
- name: a conditional correlate
  plan: SELECT id FROM item i WHERE price IN (SELECT id FROM maker m WHERE m.name = i.title)
  program: rule FILTER_SUB_QUERY_TO_MARK_CORRELATE
  mentions: [LogicalConditionalCorrelate]
- name: a sub-query made by a rule
  plan: SELECT MIN(id) FROM maker
  program: rule AGGREGATE_MIN_MAX_TO_LIMIT
  mentions: [SCALAR_QUERY]
- name: aggregate calls
  plan: >
    SELECT APPROX_COUNT_DISTINCT(price), SUM(price) WITHIN DISTINCT (id), COUNT(*) FILTER (WHERE id > 1),
      LISTAGG(title) WITHIN GROUP (ORDER BY id DESC), ARRAY_AGG(title IGNORE NULLS), GROUPING(maker)
    FROM item GROUP BY ROLLUP (maker, added)
  mentions: [approximate, distinctKeys, '"filter"', collation, ignoreNulls, groups]
- name: OVER
  plan: >
    SELECT LAG(price) IGNORE NULLS OVER (PARTITION BY maker ORDER BY id DESC NULLS LAST),
      SUM(price) OVER (ORDER BY id ROWS BETWEEN 2 PRECEDING AND 1 FOLLOWING EXCLUDE TIES)
    FROM item
  mentions: [ignoreNulls, implicitNulls, TIES]
- name: Window
  plan: >
    SELECT LAG(price, 2) IGNORE NULLS OVER (PARTITION BY maker ORDER BY id DESC), COUNT(DISTINCT id) OVER (),
      MAX(price) OVER (ORDER BY id ROWS 2 PRECEDING EXCLUDE CURRENT ROW)
    FROM item
  program: rule PROJECT_TO_LOGICAL_PROJECT_AND_WINDOW
  mentions: [windows, exclude]
- name: Calc
  plan: SELECT id + 1 FROM item WHERE price > 2
  program: rules PROJECT_TO_CALC FILTER_TO_CALC CALC_MERGE
  mentions: [LogicalCalc]
- name: MultiJoin
  plan: SELECT i.id FROM item i JOIN maker m ON i.maker = m.id LEFT JOIN nothing n ON n.id = i.id WHERE price > 1
  program: "order bottom_up\nrules JOIN_TO_MULTI_JOIN FILTER_MULTI_JOIN_MERGE PROJECT_MULTI_JOIN_MERGE"
  mentions: [postJoinFilter]
- name: HyperGraph
  plan: SELECT i.id FROM item i LEFT JOIN (maker m JOIN nothing n ON n.id = m.id) ON i.maker = m.id
  program: "order bottom_up\nrule JOIN_TO_HYPER_GRAPH"
  mentions: ['"node"', conflictRules]
- name: a semi-join that is done
  plan: SELECT 1 FROM item i JOIN maker m ON i.maker = m.id
  program: rule JOIN_ADD_REDUNDANT_SEMI_JOIN
  mentions: [semiJoinDone]
- name: an as-of join
  plan: SELECT 1 FROM item i ASOF JOIN maker m MATCH_CONDITION i.id < m.id ON i.maker = m.id
  mentions: [matchCondition]
- name: a sample, sorted
  plan: SELECT id FROM item TABLESAMPLE BERNOULLI(12.5) REPEATABLE(3) ORDER BY id DESC LIMIT 2 OFFSET 1
  mentions: [Sample, fetch]
- name: unnesting
  plan: SELECT t FROM item, UNNEST(tags) WITH ORDINALITY AS u (t, n)
  mentions: [withOrdinality, LogicalCorrelate]
- name: a table function
  plan: SELECT id FROM TABLE(TUMBLE(TABLE item, DESCRIPTOR(seen), INTERVAL '1' HOUR))
  mentions: [LogicalTableFunctionScan]
- name: set operations
  plan: (SELECT id FROM item INTERSECT ALL SELECT id FROM maker) EXCEPT VALUES (1), (NULL)
  mentions: [LogicalIntersect, LogicalMinus]
- name: exchanges
  plan: >
    {"rels": [{"id": "0", "relOp": "LogicalTableScan", "table": ["maker"], "inputs": []},
      {"id": "1", "relOp": "LogicalExchange", "distribution": {"type": "SINGLETON"}},
      {"id": "2", "relOp": "LogicalSortExchange", "distribution": {"type": "HASH_DISTRIBUTED", "keys": [1]},
        "collation": [{"field": 0, "direction": "DESCENDING", "nulls": "LAST"}]}]}
  mentions: [SINGLETON, '"keys":[1]', DESCENDING]
- name: details that SQL does not reach
  plan: >
    {"rels": [{"id": "0", "relOp": "LogicalTableScan", "table": ["maker"]},
      {"id": "1", "relOp": "LogicalProject", "fields": ["a", "b", "c", "d", "e"], "exprs": [
        {"op": {"name": "CONCAT", "constant": "CONCAT2"}, "operands": [{"input": 1}, {"input": 1}]},
        {"input": 0, "refType": {"type": "INTEGER", "nullable": true}},
        {"literal": 3, "type": "DOUBLE", "exact": true},
        {"literal": "-0.0", "type": "DOUBLE"},
        {"literal": [{"literal": 1, "type": "INTEGER"}],
         "type": {"fields": [{"name": "n", "type": "INTEGER", "nullable": false}], "nullable": false,
           "structKind": "PEEK_FIELDS"}}]}]}
  mentions: [CONCAT2, refType, '"exact"', '"-0.0"', PEEK_FIELDS, '"literal":[']
