"""Gathers the public Python interface, which `import woe_lib` gives."""

from woe_lib.errors import InputError
from woe_lib.explainers.api import explain
from woe_lib.explainers.reasoner import reasoner
from woe_lib.flows.assess import assess
from woe_lib.hypotheses.api import weigh
from woe_lib.runs import Runs
from woe_lib.stats.bounds import agreement_tail
from woe_lib.stats.stability import feature_stability
from woe_lib.store.views import connect

__all__ = [
    "InputError",
    "Runs",
    "agreement_tail",
    "assess",
    "connect",
    "explain",
    "feature_stability",
    "reasoner",
    "weigh",
]
