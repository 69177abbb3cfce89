"""Apache Calcite's HepPlanner, modelled exactly on an e-graph.

`optimize` runs a Hep program, `trace` records its firings, and `compare` searches for what it
missed. A `State` applies rules one at a time. `check` and `validate` judge plans and rules.
`hepegg.gym` has a Gymnasium environment, and `hepegg.study` times a workload on DuckDB.
"""

from . import _native
from ._native import SubPlan
from .checking import Report, check, validate
from .cost import Cost
from .database import gather_statistics, true_cardinality
from .errors import EndlessError, Error, InputError, Place, RuleError
from .plan import Plan
from .program import Program, Rule, stock_rules
from .running import Comparison, Firing, Outcome, Trace, compare, optimize, trace
from .schema import Schema
from .stepping import Match, Operator, State, explain

__version__ = _native.VERSION

__all__ = [
    "Comparison",
    "Cost",
    "EndlessError",
    "Error",
    "Firing",
    "InputError",
    "Match",
    "Operator",
    "Outcome",
    "Place",
    "Plan",
    "Program",
    "Report",
    "Rule",
    "RuleError",
    "Schema",
    "State",
    "SubPlan",
    "Trace",
    "check",
    "compare",
    "explain",
    "gather_statistics",
    "optimize",
    "stock_rules",
    "trace",
    "true_cardinality",
    "validate",
]
