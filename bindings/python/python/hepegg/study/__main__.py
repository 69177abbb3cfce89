"""Compares Hep with search on a workload, and writes tables and plots.

A workload is a folder with schema.sql and queries/*.sql, in DuckDB's SQL. With --data, statistics
are gathered from that data, and every plan is timed on it. Otherwise they are the folder's *.csv.
The exit status is 1 if a query failed, or a plan was not seen to give its rows.
"""

import argparse
import sys
import tempfile
from contextlib import ExitStack
from fnmatch import fnmatch
from importlib.util import find_spec
from pathlib import Path

from .. import Error, InputError, Program, Schema, gather_statistics
from . import tables
from .planning import BASELINES, Planner
from .results import Result


def _count(text: str) -> int:
    if (count := int(text)) < 1:
        raise ValueError
    return count


def _arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser("hepegg-study", description=__doc__)
    add = parser.add_argument
    add("workload", type=Path)
    add("-o", "--out", type=Path, required=True, metavar="FOLDER", help="where the results go")
    add("--data", type=Path, help="a DuckDB file, or a folder of TABLE.csv or TABLE.parquet")
    add(
        "--baseline",
        action="append",
        metavar="PROGRAM",
        help="may repeat, and each query takes the cheapest [default: four whole pipelines]",
    )
    add("--program", help="the search's rules [default: the baseline's, and those for join order]")
    add("--max-matches", type=_count, metavar="COUNT", help="the budget of each search")
    add("--ablate", action="store_true", help="also search without each rule in turn")
    add("--only", default="*", metavar="GLOB", help="the names of the queries")
    add("--runs", type=_count, default=5, help="a time is the least of so many [default: 5]")
    add("--limit", type=_count, default=20, metavar="SECONDS", help="for one run [default: 20]")
    return parser.parse_args()


def _study(args: argparse.Namespace, stack: ExitStack) -> int:
    import duckdb

    from . import plots
    from .engine import Engine, open_database

    ddl, folder = args.workload / "schema.sql", args.workload / "queries"
    queries = [path for path in sorted(folder.glob("*.sql")) if fnmatch(path.stem, args.only)]
    if not queries or not ddl.is_file():
        raise InputError(f"{args.workload} has no schema.sql, or no queries/{args.only}.sql")
    if args.out.resolve() == args.workload.resolve():
        raise InputError("the results would be taken for statistics", "give --out another folder")
    baselines = {Path(it).stem: Program(it) for it in args.baseline or BASELINES}
    program = args.program and Program(args.program)
    (args.out / "plans").mkdir(parents=True, exist_ok=True)

    engine, statistics = None, sorted(args.workload.glob("*.csv"))
    if args.data:
        scratch = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        try:
            connection = stack.enter_context(open_database(args.data, ddl, scratch))
        except duckdb.Error as error:
            raise InputError(f"DuckDB cannot load {args.data}: {error}") from None
        statistics, gathered = [args.out / "statistics.csv"], gather_statistics(connection)
        statistics[0].write_text(gathered, encoding="utf-8")
        engine = Engine(connection, gathered, args.out / "times.jsonl", args.runs, args.limit)
    schema = Schema(ddl, statistics, dialect="duckdb")
    planner = Planner(schema, baselines, program, args.max_matches, args.ablate)

    results: list[Result] = []
    failures: dict[str, str] = {}
    for number, path in enumerate(queries, 1):
        print(f"{number}/{len(queries)} {path.stem}", file=sys.stderr)
        try:
            result = planner.plan(path)
            for stage, plan in result.plans.items():
                for extension, text in (("txt", plan.text), ("sql", plan.nested_sql)):
                    (args.out / f"plans/{path.stem}.{stage}.{extension}").write_text(text, "utf-8")
            if engine:
                engine.measure(result)
            results.append(result)
        except (Error, duckdb.Error) as error:
            failures[path.stem] = str(error)
    if not results:
        raise InputError(f"no query could be studied: {next(iter(failures.values()))}")
    summary = tables.summary(args.workload.resolve().name, results, failures)
    (args.out / "summary.md").write_text(summary, encoding="utf-8")
    tables.write_csv(results, args.out)
    plots.draw(results, args.out)
    print(summary, end="")
    return int(bool(failures) or any(result.problems for result in results))


def main() -> int:
    args = _arguments()
    try:
        if missing := [name for name in ("duckdb", "matplotlib") if not find_spec(name)]:
            raise InputError("the study needs more packages", f"pip install {' '.join(missing)}")
        with ExitStack() as stack:
            return _study(args, stack)
    except (Error, OSError) as error:
        print(f"error: {error}", file=sys.stderr)
        return 2


if __name__ == "__main__":
    sys.exit(main())
