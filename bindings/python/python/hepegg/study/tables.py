"""The study's tables, as CSV and as Markdown."""

import csv
import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from statistics import StatisticsError, correlation, geometric_mean, median
from typing import Any

from ..database import as_text
from .results import STAGES, Result

SOURCES = {
    "discarded plans": ("baseline", "staged"),
    "the order of rules": ("staged", "reordered"),
    "join order": ("reordered", "search"),
    "all three": ("baseline", "search"),
}
SLOWER = 1.5


def rank_correlation(pairs: Sequence[tuple[float, float]]) -> float:
    """Spearman's, with ties at their middle rank. NaN if there is too little to rank."""

    def ranks(values: list[float]) -> list[float]:
        ordered = sorted(values)
        return [(bisect_left(ordered, it) + bisect_right(ordered, it)) / 2 for it in values]

    try:
        return correlation(ranks([a for a, _ in pairs]), ranks([b for _, b in pairs]))
    except StatisticsError:
        return float("nan")


def costs_and_times(results: list[Result], on: bool) -> list[tuple[float, float]]:
    """Of the baseline's plan of each query, and of the search's where that differs."""
    plans = (
        plan
        for result in results
        for plan in {result.plans[it].text: result.plans[it] for it in STAGES[::3]}.values()
    )
    return [(plan.cost, run.seconds) for plan in plans if (run := plan.on if on else plan.off)]


def write_csv(results: list[Result], folder: Path) -> None:
    def write(name: str, header: str, lines: Iterable[Sequence[object]]) -> None:
        with (folder / name).open("w", newline="", encoding="utf-8") as file:
            writer = csv.writer(file)
            writer.writerow(header.split(","))
            writer.writerows([as_text(c) if isinstance(c, str) else c for c in it] for it in lines)

    write(
        "plans.csv",
        "query,plan,baseline,cost,seconds_off,seconds_on",
        (
            [it.name, stage, it.baseline, p.cost, p.off and p.off.seconds, p.on and p.on.seconds]
            for it in results
            for stage, p in it.plans.items()
        ),
    )
    trials: dict[str, tuple[str, Sequence[Mapping[Any, float]]]] = {
        "baselines.csv": ("baseline", [it.baseline_costs for it in results]),
        "curve.csv": ("matches", [it.curve for it in results]),
        "ablation.csv": ("without", [it.without for it in results]),
    }
    for name, (trial, costs) in trials.items():
        pairs = zip(results, costs, strict=True)
        write(name, f"query,{trial},cost", ([it.name, *c] for it, of in pairs for c in of.items()))


def _plain(text: str) -> str:
    return re.sub(r"([\\`*<>\[\]|&])", r"\\\1", " ".join(text.split()))


def _table(title: str, header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    def cell(value: object) -> str:
        return f"{value:.2f}" if isinstance(value, float) else _plain(str(value))

    lines = [header, ["---"] * len(header), *rows]
    return f"## {title}\n\n" + "".join(f"| {' | '.join(map(cell, it))} |\n" for it in lines)


def _spread(ratios: list[float]) -> list[object]:
    better, worse = sum(it > 1.1 for it in ratios), sum(it < 1 / 1.1 for it in ratios)
    return [better, worse, median(ratios), geometric_mean(ratios), min(ratios), max(ratios)]


_SPREAD = ["better by 10%", "worse by 10%", "median", "geometric mean", "least", "most"]


def _by_cost(results: list[Result]) -> list[str]:
    def baseline(name: str) -> list[object]:
        ran = [it for it in results if name in it.baseline_costs]
        over = [max(it.baseline_costs[name], 1) / max(it.plans["baseline"].cost, 1) for it in ran]
        return [name, len(ran), sum(it.baseline == name for it in ran), median(over)]

    def mean(costs: Iterable[tuple[float, float]]) -> float:
        return geometric_mean([max(a, 1) / max(b, 1) for a, b in costs])

    def without(rule: str) -> float:
        return mean((it.without.get(rule, (c := it.plans["search"].cost)), c) for it in results)

    names = dict.fromkeys(name for it in results for name in it.baseline_costs)
    gains = ([name, *_spread([it.gain(*s) for it in results])] for name, s in SOURCES.items())
    curve = (
        [matches, mean((it.plans["baseline"].cost, it.curve[matches]) for it in results)]
        for matches in results[0].curve
    )
    rules = sorted(sorted({rule for it in results for rule in it.without}), key=without)[::-1]
    header = ["program", "queries", "the cheapest on", "median cost over the cheapest"]
    return [
        _table("Baselines", header, map(baseline, names)),
        _table("Cost before over cost after", ["gain from", *_SPREAD], gains),
        _table("Cost against budget", ["matches", "geometric mean of the gain"], curve),
        *(
            [
                _table(
                    "Ablation",
                    ["without", "cost over that with all"],
                    ([r, without(r)] for r in rules),
                )
            ]
            if rules
            else []
        ),
    ]


def _by_time(results: list[Result], on: bool) -> list[str]:
    def total(stage: str) -> float:
        runs = (it.plans[stage].on if on else it.plans[stage].off for it in results)
        return sum(run.seconds for run in runs if run)

    setting = f"DuckDB's optimizer {'on' if on else 'off'}"
    rows = ([name, *_spread([it.speedup(*s, on) for it in results])] for name, s in SOURCES.items())
    pairs = costs_and_times(results, on)
    changed = [(it.gain(), it.speedup(on=on)) for it in results if it.gain() > 1]
    slower = [
        f"{_plain(it.name)} ({1 / it.speedup(on=on):.2f})"
        for it in results
        if it.speedup(on=on) < 1 / SLOWER
    ]
    original = sum(it.original.seconds for it in results if it.original)
    facts = [
        f"Rank correlation of cost and time in {len(pairs)} plans: {rank_correlation(pairs):.3f}",
        f"Rank correlation of the gain in cost and that in time, over the {len(changed)} queries"
        f" whose plan changed: {rank_correlation(changed):.3f}",
        f"Plans of the search over {SLOWER} times slower than the baseline's:"
        f" {', '.join(slower) or 'none'}",
        f"Seconds in all: baseline {total('baseline'):.3f}, search {total('search'):.3f}"
        + (f", the queries as written {original:.3f}" if on else ""),
    ]
    table = _table(f"Time before over time after, with {setting}", ["gain from", *_SPREAD], rows)
    return [table, "".join(f"- {fact}\n" for fact in facts)]


def summary(title: str, results: list[Result], failures: dict[str, str]) -> str:
    seconds = [it.search_seconds for it in results]
    saturated = sum(it.stop == "saturated" for it in results)
    parts = [
        f"# {_plain(title)}\n",
        f"{len(results)} of {len(results) + len(failures)} queries were studied."
        f" The search saturates on {saturated}, and takes {median(seconds):.2f} s of processor time"
        f" at the median and {max(seconds):.2f} s at most.\n",
        *_by_cost(results),
    ]
    if results[0].original:
        same = [it for it in results if not it.problems]
        telling = sum(bool(it.original and it.original.rows) for it in same)
        parts += [*_by_time(results, on=False), *_by_time(results, on=True)]
        parts += [
            f"All plans give the query's rows on {len(same)}, of which {telling} have rows.\n"
        ]
    else:
        parts.append("There was no data, so nothing was timed and no rows were checked.\n")
    problems = [*failures.items(), *((it.name, what) for it in results for what in it.problems)]
    if problems:
        parts.append(_table("Problems", ["query", "problem"], problems))
    return "\n".join(parts)
