"""What the study finds for a query."""

from dataclasses import dataclass, field

# Each allows a search more than the one before.
STAGES = ("baseline", "staged", "reordered", "search")


@dataclass(frozen=True)
class Run:
    """The least processor time of a query. One that was stopped has the limit, and no digest."""

    seconds: float
    digest: str | None
    rows: int = 0


@dataclass
class Candidate:
    cost: float
    text: str
    sql: str
    nested_sql: str
    off: Run | None = None
    on: Run | None = None


@dataclass
class Result:
    name: str
    query: str
    baseline: str
    baseline_costs: dict[str, float]
    plans: dict[str, Candidate]
    stop: str
    search_seconds: float
    curve: dict[int, float]
    without: dict[str, float]
    original: Run | None = None
    problems: list[str] = field(default_factory=list)

    def gain(self, before: str = "baseline", after: str = "search") -> float:
        return max(self.plans[before].cost, 1) / max(self.plans[after].cost, 1)

    def speedup(self, before: str = "baseline", after: str = "search", on: bool = False) -> float:
        """The time of one stage's plan over that of another, with the optimizer off or on."""
        old, new = (self.plans[it].on if on else self.plans[it].off for it in (before, after))
        assert old and new
        return old.seconds / new.seconds
