"""The study's plots."""

from pathlib import Path
from statistics import geometric_mean

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, LogLocator, NullFormatter

from .results import Result
from .tables import SLOWER, costs_and_times, rank_correlation

# The colour-blind can tell these apart.
_COLOURS = {False: "#0072b2", True: "#e69f00"}


def _axes(x: str, y: str) -> Axes:
    axes = Figure(figsize=(6, 4), layout="constrained").add_subplot()
    axes.set(xlabel=x, ylabel=y, xscale="log", yscale="log")
    axes.grid(color="#ddd")
    axes.set_axisbelow(True)
    return axes


def _as_ratios(axes: Axes) -> None:
    for axis in (axes.xaxis, axes.yaxis):
        low, high = axis.get_view_interval()
        axis.set_major_locator(LogLocator(subs=(1, 2, 5) if high / low < 1e3 else (1,)))
        axis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:g}"))
        axis.set_minor_formatter(NullFormatter())


def _save(axes: Axes, path: Path) -> None:
    figure = axes.figure
    assert isinstance(figure, Figure)
    with matplotlib.rc_context({"svg.hashsalt": "hepegg", "svg.fonttype": "none"}):
        figure.savefig(path, metadata={"Date": None})


def draw(results: list[Result], folder: Path) -> None:
    axes = _axes("budget of matches", "baseline's cost over the search's (geometric mean)")
    budgets = list(results[0].curve)
    gains = [
        geometric_mean(max(it.plans["baseline"].cost, 1) / max(it.curve[b], 1) for it in results)
        for b in budgets
    ]
    axes.set(xscale="linear", yscale="linear", xticks=range(len(budgets)), xticklabels=budgets)
    axes.plot(gains, "o-", color=_COLOURS[False])
    _save(axes, folder / "curve.svg")
    if not results[0].original:
        return

    times = _axes("cost", "seconds on DuckDB")
    speedups = _axes("baseline's cost over the search's", "baseline's time over the search's")
    for on, colour in _COLOURS.items():
        label, pairs = f"optimizer {'on' if on else 'off'}", costs_and_times(results, on)
        ranked = f"{label}: rank correlation {rank_correlation(pairs):.2f}"
        times.scatter([c for c, _ in pairs], [t for _, t in pairs], 12, colour, label=ranked)
        ratios = [it.gain() for it in results], [it.speedup(on=on) for it in results]
        speedups.scatter(*ratios, 12, colour, label=label)
    speedups.axhline(1 / SLOWER, color="grey", linestyle="--", label=f"{SLOWER} times slower")
    _as_ratios(speedups)
    for axes, name in ((times, "cost-time.svg"), (speedups, "gains.svg")):
        axes.legend()
        _save(axes, folder / name)
