"""Rewriting a query as a Gymnasium environment. It needs the `gymnasium` package."""

import math
import os
from collections.abc import Iterable
from typing import Any, ClassVar, TypeAlias

import gymnasium
import numpy as np
from numpy.typing import NDArray

from ._text import Text
from .cost import CostLike, as_cost
from .errors import InputError
from .plan import Plan, as_plan
from .program import ProgramLike, as_program
from .schema import Schema, as_schema
from .stepping import Match, State

Observation: TypeAlias = dict[str, NDArray[Any]]

KINDS = (
    *("TableScan", "Values", "Filter", "Project", "Calc", "Join", "Correlate", "Aggregate"),
    *("Union", "Intersect", "Minus", "Sort", "Window"),
)
"""An operator's features start with a flag for each of these, and one for any other kind."""

FEATURES = ("depth", "rows", "own_cost", "cost", "columns")
"""These follow the flags, each as log(1 + x)."""

# Above the logarithm of any float.
_LARGEST_FEATURE = 710.0


class RewriteEnv(gymnasium.Env[Observation, int | np.integer[Any]]):
    """Each episode rewrites one of `queries`.

    Action 0 stops. Action `1 + operator * len(rules) + rule` applies a rule at an operator, which
    are numbered in the order of plan text, up to `max_operators`. One that `action_mask` rules out
    changes nothing. The reward is the logarithm of the old cost over the new.

    `state` is the present `State`. Assign an earlier one to it to branch.
    """

    metadata: ClassVar[dict[str, Any]] = {"render_modes": ["ansi"], "render_fps": 1}  # type: ignore[misc]

    def __init__(
        self,
        queries: Plan | Text | Iterable[Plan | Text],
        rules: ProgramLike = "standard",
        *,
        schema: Schema | Text | None = None,
        cost: CostLike = None,
        max_steps: int = 50,
        max_operators: int = 128,
        render_mode: str | None = None,
    ) -> None:
        given = [queries] if isinstance(queries, Plan | str | os.PathLike) else queries
        shared = None if schema is None else as_schema(schema)
        self._program, self._cost = as_program(rules), as_cost(cost)
        self.plans = [as_plan(query, shared, self._program) for query in given]
        if not self.plans:
            raise InputError("an environment needs a query")
        self.rules = [rule.name for rule in self._program.rules]
        self.max_steps, self.max_operators, self.render_mode = max_steps, max_operators, render_mode
        self._actions = 1 + max_operators * len(self.rules)
        self._shape = (max_operators, len(KINDS) + 1 + len(FEATURES))
        self.action_space = gymnasium.spaces.Discrete(self._actions)
        observations: gymnasium.Space[Any] = gymnasium.spaces.Dict(
            operators=gymnasium.spaces.Box(0.0, _LARGEST_FEATURE, self._shape, np.float32),
            action_mask=gymnasium.spaces.MultiBinary(self._actions),
        )
        self.observation_space = observations
        self._steps = 0
        self.state = State(self.plans[0], self._program, cost=self._cost)

    @property
    def state(self) -> State:
        return self._state

    @state.setter
    def state(self, state: State) -> None:
        self._state = state
        self._operators = state.operators()[: self.max_operators]
        places = {operator.at: number for number, operator in enumerate(self._operators)}
        self.matches: dict[int, Match] = {
            1 + places[match.at] * len(self.rules) + self.rules.index(match.rule): match
            for match in state.matches()
            if match.at in places and match.alternative == 0
        }

    def action_masks(self) -> NDArray[np.int8]:
        """1 for stopping, and for each action that changes the plan."""
        mask = np.zeros(self._actions, np.int8)
        mask[[0, *self.matches]] = 1
        return mask

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Observation, dict[str, Any]]:
        """Starts on a random query, or on that at the position `options["query"]`."""
        super().reset(seed=seed)
        query = (options or {}).get("query", self.np_random.integers(len(self.plans)))
        self._steps = 0
        self.state = State(self.plans[query], self._program, cost=self._cost)
        return self._observe(), {"cost": self.state.cost}

    def step(
        self, action: int | np.integer[Any]
    ) -> tuple[Observation, float, bool, bool, dict[str, Any]]:
        before = self.state.cost
        if match := self.matches.get(int(action)):
            self.state = self.state.apply(match)
        self._steps += 1
        reward = math.log1p(before) - math.log1p(self.state.cost)
        is_over = int(action) == 0 or not self.matches
        is_cut_short = not is_over and self._steps >= self.max_steps
        return self._observe(), reward, is_over, is_cut_short, {"cost": self.state.cost}

    def render(self) -> Any:
        return repr(self.state) if self.render_mode == "ansi" else None

    def _observe(self) -> Observation:
        operators = np.zeros(self._shape, np.float32)
        for row, it in zip(operators, self._operators, strict=False):
            kinds = (flag for flag, kind in enumerate(KINDS) if it.kind.endswith(kind))
            row[next(kinds, len(KINDS))] = 1
            row[-len(FEATURES) :] = np.log1p(
                [it.depth, it.rows, it.own_cost, it.cost, len(it.types)]
            )
        return {"operators": operators, "action_mask": self.action_masks()}


gymnasium.register("hepegg/Rewrite-v0", entry_point="hepegg.gym:RewriteEnv")
