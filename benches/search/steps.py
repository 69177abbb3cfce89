#!/usr/bin/env python3
"""Steps a second from Python, where a step lists the matches, applies one and reads the cost.

Each walk is random and starts afresh, so nothing that an earlier one worked out is used again.
"""

import argparse
import random
import time
from pathlib import Path

import hepegg

RULES = """
    FILTER_INTO_JOIN JOIN_CONDITION_PUSH FILTER_PROJECT_TRANSPOSE FILTER_AGGREGATE_TRANSPOSE
    FILTER_SET_OP_TRANSPOSE FILTER_MERGE FILTER_CORRELATE FILTER_REDUCE_EXPRESSIONS
    PROJECT_MERGE PROJECT_REMOVE PROJECT_JOIN_TRANSPOSE PROJECT_FILTER_TRANSPOSE
    PROJECT_REDUCE_EXPRESSIONS PROJECT_TO_SEMI_JOIN AGGREGATE_PROJECT_MERGE AGGREGATE_REMOVE
    AGGREGATE_JOIN_TRANSPOSE_EXTENDED AGGREGATE_REDUCE_FUNCTIONS
    AGGREGATE_EXPAND_DISTINCT_AGGREGATES
    AGGREGATE_ANY_PULL_UP_CONSTANTS JOIN_COMMUTE JOIN_ASSOCIATE JOIN_PUSH_TRANSITIVE_PREDICATES
    JOIN_PROJECT_LEFT_TRANSPOSE JOIN_EXTRACT_FILTER JOIN_REDUCE_EXPRESSIONS SORT_PROJECT_TRANSPOSE
    SORT_JOIN_TRANSPOSE FILTER_SUB_QUERY_TO_CORRELATE PROJECT_SUB_QUERY_TO_CORRELATE
"""


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workload", type=Path, help="with schema.sql, statistics and queries/")
    parser.add_argument("--walks", type=int, default=10, help="for each query")
    parser.add_argument("--length", type=int, default=20, help="the most steps of a walk")
    args = parser.parse_args()
    schema = hepegg.Schema(args.workload / "schema.sql", sorted(args.workload.glob("*.csv")))
    program, chance = hepegg.Program(RULES.split()), random.Random(0)
    steps, matches, seconds, rates = 0, 0, 0.0, []
    for path in sorted(args.workload.glob("queries/*.sql")):
        plan = hepegg.Plan(path, schema)
        before, start = steps, time.process_time()
        for _ in range(args.walks):
            state = hepegg.State(plan, program)
            for _ in range(args.length):
                if not (found := state.matches()):
                    break
                state = state.apply(chance.choice(found))
                assert state.cost >= 0
                steps, matches = steps + 1, matches + len(found)
        taken = time.process_time() - start
        seconds += taken
        rates.append(((steps - before) / taken, path.stem))
    print(f"{len(program.rules)} rules, {steps} steps, {matches / steps:.1f} matches at each")
    print(f"{steps / seconds:.0f} steps in a second of processor time")
    print("the slowest query is {1}, with {0:.0f}".format(*min(rates)))


if __name__ == "__main__":
    main()
