# Each case is a request, with keys that its answer must have under `expect`.
# A case with `toy: true` gets these declarations before its program.
toy: |
  operator a 0
  operator b 0
  operator c 0
  operator f 1
  operator g 1
  operator j 2
  operator A 0 convention P
  operator F 1 convention P
  operator X 1 convention P converter
  rewrite AB: a => b
  rewrite BC "b to c": b => c
  rewrite DROP: (f ?x) => ?x
cases:
- name: a subprogram runs once
  toy: true
  plan: a
  program: "subprogram {\nrule BC\nrule AB\n}"
  expect: {plan: "b\n", firings: [AB]}
- name: repeat runs until nothing fires
  toy: true
  plan: a
  program: "repeat {\nrule BC\nrule AB\n}"
  trace: true
  expect: {firings: [AB, BC], trace: ["b\n", "c\n"]}
- name: a limit does not enter a repeat, and outlasts it
  toy: true
  plan: "f\n  f\n    j\n      a\n      g\n        a"
  program: "option no_dag\nlimit 1\nrepeat 1 {\nrule AB\n}\nrule DROP"
  expect: {firings: [AB, AB, DROP]}
- name: a stage has its own registered rules
  toy: true
  plan: a
  program: "register BC\nstage one {\nregister AB\nclass rewrite\n}"
  expect: {firings: [AB]}
- name: lookup goes by description
  toy: true
  plan: b
  program: "register BC\nlookup \"b to c\""
  expect: {firings: [BC]}
- name: a no-op is left out
  toy: true
  plan: a
  program: "rewrite SAME: a => @\nrules SAME AB"
  expect: {firings: [AB]}
- name: the cheapest result wins
  toy: true
  plan: a
  program: "rewrite R: a => (g b) | c | b\nrule R"
  expect: {plan: "c\n"}
- name: an operator after a variable matches at its own position only
  toy: true
  plan: "j\n  j\n    a\n    b\n  j\n    b\n    a"
  program: "rewrite R: (j ?x a) => (g ?x)\nrule R"
  expect: {plan: "j\n  j\n    a\n    b\n  g\n    b\n"}
- name: a guaranteed converter fires under the parents that want it
  toy: true
  plan: "j\n  F\n    a\n  j\n    g\n      a\n    X\n      a"
  program: "converter C guaranteed NONE P: a => A\nregister C\nconverters guaranteed"
  expect: {plan: "j\n  F\n    A\n  j\n    g\n      a\n    X\n      a\n", firings: [C]}
- name: the root's convention can be requested
  toy: true
  plan: a
  program: "converter C guaranteed NONE P: a => A\nrequest P\nregister C\nclass converter"
  expect: {plan: "A\n"}
- name: an optional converter has a companion
  toy: true
  plan: "g\n  f\n    A"
  program: "converter C optional NONE P: (f ?x) => (F ?x)\nregister C\nconverters optional"
  expect: {plan: "g\n  F\n    A\n", firings: ["TraitMatchingRule: C"]}
- name: a common sub-expression needs two references
  toy: true
  plan: "j\n  f\n    a\n  j\n    f\n      b\n    f\n      b"
  program: "common S: (f ?x) => (g ?x)\nregister S\ncommon_subexpressions"
  expect: {plan: "j\n  f\n    a\n  j\n    g\n      b\n    g\n      b\n"}
- name: pinned leaves come in creation order
  toy: true
  plan: "j\n  j\n    c\n    A\n  j\n    b\n    a"
  program: |
    operator w 0
    rewrite L1: c => w
    rewrite L2: A => w
    rewrite L3: b => w
    rewrite L4: a => w
    order bottom_up
    rules L4 L3 L2 L1
  expect: {firings: [L1, L2, L3, L4]}
- name: the older schedule is refused
  plan: a
  program: "calcite 1.35\noperator a 0"
  expect: {kind: request}
- name: the older schedule can be emulated
  toy: true
  plan: "j\n  a\n  b"
  program: "calcite 1.35\norder bottom_up\nlimit 1\nrules AB BC"
  emulate: true
  expect: {firings: [BC]}
- name: the budget stops an endless program
  toy: true
  plan: a
  program: "rewrite BA: b => a\nrules AB BA"
  budget: 3
  expect: {kind: budget, firings: [AB, BA, AB]}
- name: the timeout stops a slow program
  toy: true
  plan: a
  program: rule AB
  timeout: 0
  expect: {kind: timeout}
- name: an empty plan is refused
  plan: " "
  expect: {error: the plan is empty}
- name: a cycle overflows the stack
  toy: true
  plan: "j\n  g\n    f\n      a\n  b"
  program: "rewrite R: a => (g (f @))\nrule R"
  expect: {kind: overflow}
- name: an extern is skipped
  toy: true
  plan: a
  program: "extern Mine\nrules Mine AB"
  expect: {firings: [AB], inexact: true}
- name: a rel referred to twice is one object
  toy: true
  plan: '{"rels": [{"id": "0", "relOp": "a"}, {"id": "1", "relOp": "j", "inputs": ["0", "0"]}]}'
  json: true
  expect:
    before_json: '{"rels":[{"id":"0","relOp":"a","inputs":[]},{"id":"1","relOp":"j","inputs":["0","0"]}]}'
- name: stock rules fold constants, and go by their constants
  plan: SELECT id FROM MAKER WHERE 1 + 1 = 3
  program: "rules filter_reduce_expressions PruneEmptyRules.PROJECT_INSTANCE"
  expect:
    before: |
      LogicalProject(id=[$0])
        LogicalFilter(condition=[=(+(1, 1), 3)])
          LogicalTableScan(table=[[maker]])
    plan: "LogicalValues(tuples=[[]])\n"
    firings: [FILTER_REDUCE_EXPRESSIONS, PruneEmptyRules.PROJECT_INSTANCE]
- name: a rule may be named by description or without its holder
  plan: SELECT * FROM nothing
  program: "rules ProjectRemoveRule EMPTY_TABLE_INSTANCE"
  expect: {firings: [PROJECT_REMOVE, PruneEmptyRules.EMPTY_TABLE_INSTANCE]}
- name: reserved aliases and day counts are respelt
  plan: SELECT added + 5 AS value, 'value' AS v FROM item;
  expect:
    plan: |
      LogicalProject(value=[+($5, 432000000:INTERVAL DAY)], v=['value'])
        LogicalTableScan(table=[[shop, item]])
- name: timing gives the same plan
  plan: SELECT * FROM maker
  program: "option large_plan\nrule PROJECT_REMOVE"
  time: true
  warm_seconds: 0
  expect: {timed_plan_same: true, runs: 1, settled: false}
- name: the stock reader can be asked for
  plan: '{"rels": [{"id": "0", "relOp": "MultiJoin", "inputs": []}]}'
  stock_reader: true
  expect: {error: "RelJsonReader: unknown type MultiJoin"}
- name: a schema error names its line
  schema: "CREATE TABLE t (\n  x WHOLE)"
  plan: VALUES 1
  expect: {kind: request, error: "schema line 2: expected a type, found `WHOLE`"}
- name: a program error names its line
  plan: VALUES 1
  program: "\nrule NO_SUCH"
  expect: {kind: request, error: "program line 2: unknown rule NO_SUCH"}
- name: a JSON error names its rel
  plan: '{"rels": [{"id": "7", "relOp": "LogicalSort", "inputs": ["3"]}]}'
  expect: {kind: request, error: 'plan JSON, rel "7": no earlier rel has the id "3"'}
- name: VolcanoPlanner searches with the registered rules
  plan: SELECT * FROM (SELECT * FROM maker WHERE name = 'a') WHERE id > 1
  program: register FILTER_MERGE PROJECT_REMOVE
  volcano: true
  expect:
    matches: 3
    plan: |
      LogicalFilter(condition=[AND(=($1, 'a'), >($0, 1))])
        LogicalTableScan(table=[[maker]])
- name: VolcanoPlanner has a budget of matches
  plan: SELECT * FROM (SELECT * FROM maker WHERE name = 'a') WHERE id > 1
  program: register FILTER_MERGE PROJECT_REMOVE
  volcano: true
  budget: 1
  expect: {kind: budget}
- name: plain UNIQUE is no key where it allows NULLs
  schema: CREATE TABLE t (a INTEGER UNIQUE)
  plan: SELECT DISTINCT a FROM t
  program: "set aggregate_unique true\nrule AGGREGATE_REMOVE"
  expect: {firings: []}
- name: UNIQUE NULLS NOT DISTINCT is a key
  schema: CREATE TABLE t (a INTEGER, b INTEGER UNIQUE NULLS NOT DISTINCT, UNIQUE NULLS NOT DISTINCT (a))
  plan: SELECT DISTINCT a FROM t
  program: "set aggregate_unique true\nrule AGGREGATE_REMOVE"
  expect: {firings: [AGGREGATE_REMOVE]}
- name: passes stand between planners, and count where they change the plan
  plan: SELECT name FROM maker m WHERE EXISTS (SELECT 1 FROM item i WHERE i.maker = m.id)
  program: "decorrelate\nrule FILTER_SUB_QUERY_TO_CORRELATE\ndecorrelate\ndecorrelate"
  expect: {firings: [FILTER_SUB_QUERY_TO_CORRELATE, decorrelate]}
- name: decorrelation can go top down
  plan: SELECT name FROM maker m WHERE EXISTS (SELECT 1 FROM item i WHERE i.maker = m.id)
  program: "rule FILTER_SUB_QUERY_TO_CORRELATE\ndecorrelate top_down"
  expect: {firings: [FILTER_SUB_QUERY_TO_CORRELATE, decorrelate top_down]}
- name: trimming drops unused columns
  plan: SELECT id FROM item WHERE maker = 1
  program: trim
  expect:
    plan: |
      LogicalProject(id=[$0])
        LogicalFilter(condition=[=($1, 1)])
          LogicalProject(id=[$0], maker=[$1])
            LogicalTableScan(table=[[shop, item]])
- name: a pass cannot be inside a subprogram
  plan: VALUES 1
  program: "subprogram {\ntrim\n}"
  expect: {kind: request}
