"""What plans cost."""

import json
from collections.abc import Callable, Mapping
from typing import Any, Literal, TypeAlias

from . import _native
from ._native import SubPlan
from ._text import Source, Text, load
from .errors import InputError
from .plan import Plan

Function: TypeAlias = Callable[[SubPlan], float | None]
Model: TypeAlias = Literal["calcite", "statistics"] | Function


class Cost:
    """A cost model.

    `model` is `calcite`, `statistics`, or a function that gives an operator's cost without that of
    its inputs. The default is `statistics` if there are statistics or a `cardinality`.

    `cardinality` gives row counts: a function, a mapping from queries to their rows, or JSON lines
    of {"plan", "rows"}. Where a function gives None, the built-in figure stands.
    """

    def __init__(
        self,
        model: Model | None = None,
        *,
        cardinality: Function | Mapping[str, float] | Text | None = None,
    ) -> None:
        if not (model in (None, "calcite", "statistics") or callable(model)):
            raise InputError(
                f"`{model}` is no cost model", "give calcite, statistics or a function"
            )
        if model == "calcite" and cardinality is not None:
            help = "cardinalities go with the cost `statistics`"
            raise InputError("Calcite's costs rest on Calcite's own estimates", help)
        self._model = model
        self._function: Function | None = None
        self._known: Source | None = None
        if isinstance(cardinality, Mapping):
            lines = (json.dumps({"plan": plan, "rows": rows}) for plan, rows in cardinality.items())
            self._known = Source("<cardinality>", "\n".join(lines))
        elif callable(cardinality):
            self._function = cardinality
        elif cardinality is not None:
            self._known = load(cardinality, "cardinality")
        self._last: tuple[object, _native.Cost] | None = None

    def _for(self, plan: Plan) -> _native.Cost:
        """A long file of cardinalities is read once for each schema."""
        catalog, programs = plan.schema._native, [it._native for it in plan._programs]
        key, last = (catalog, [it.declarations() for it in programs]), self._last
        if last is None or last[0] != key:
            is_informed = plan.schema.has_statistics or self._function or self._known
            is_calcites = self._model == "calcite" or (self._model is None and not is_informed)
            own = self._model if callable(self._model) else None
            cost = _native.Cost(is_calcites, own, self._function, self._known, catalog, programs)
            last = self._last = key, cost
        return last[1]

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_last": None}


CostLike: TypeAlias = Cost | Model | None


def as_cost(cost: CostLike) -> Cost:
    return cost if isinstance(cost, Cost) else Cost(cost)
