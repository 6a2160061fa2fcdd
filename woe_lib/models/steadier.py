"""Lists settings under which the same estimator varies less from one fit to the next.

Each library's own names and estimators are in the `steadier.py` of its folder.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from importlib import import_module
from importlib.util import find_spec
from typing import Any, NamedTuple

from woe_lib.models import libraries
from woe_lib.models.recipe import Learner

# A booster's greatest depth, its rounds, its learning rate, and its share of columns for a split.
_BOOSTING = ((4, 200, 0.05, 1.0), (3, 100, 0.05, 0.3), (2, 100, 0.1, 0.3), (1, 200, 0.1, 0.3))
_LEAST_PENALTY = 10


class Step(NamedTuple):
    """Holds one set of steadier settings, under the learner's own names, and a few words for it."""

    label: str
    settings: dict[str, Any]


@dataclass(frozen=True, kw_only=True)
class Boosting:
    """Holds a booster's names for each setting. The first is the usual one, and the rest aliases.

    usual_depth: the depth of its trees where none is given, or None if that has no limit.
    """

    depth: tuple[str, ...]
    rounds: tuple[str, ...]
    rate: tuple[str, ...]
    penalty: tuple[str, ...]
    columns: tuple[str, ...]
    usual_depth: int | None = None

    def steps(self, learner: Learner) -> Iterator[Step]:
        """Yields ever shallower trees. None is deeper, or less penalised, than today's."""

        def given(names: tuple[str, ...]) -> list[str]:
            return [name for name in names if learner.params.get(name) is not None]

        def today(names: tuple[str, ...]) -> list[float]:
            values = (learner.params[name] for name in given(names))
            return [each for each in values if not isinstance(each, str) and each > 0]

        for deepest, rounds, rate, columns in _BOOSTING:
            depth = min(deepest, *today(self.depth) or [self.usual_depth or deepest])
            wanted = {self.depth: depth, self.rounds: rounds, self.rate: rate}
            wanted[self.penalty] = max([_LEAST_PENALTY, *today(self.penalty)])
            label = f"depth {depth}, {rounds} rounds of {rate:g}"
            # A word or a count, such as "sqrt", already leaves columns out.
            shares = (learner.params[name] for name in given(self.columns))
            if columns < 1 and all(isinstance(own, float) or own == 1 for own in shares):
                wanted[self.columns] = share = min([columns, *today(self.columns)])
                label += f", {share:.0%} of columns"
            yield Step(
                label,
                {name: new for names, new in wanted.items() for name in given(names) or names[:1]},
            )


def steadier_steps(learner: Learner, rows: int) -> list[Step]:
    """Returns the steps that change the learner, the mildest first. It is fitted on `rows` rows."""
    own = learner.module.partition(".")[0]
    folders = (name for name, each in libraries.libraries().items() if own in each.modules)
    modules = filter(find_spec, (f"{libraries.__name__}.{name}.steadier" for name in folders))
    steps = (step for module in modules for step in import_module(module).steps(learner, rows))
    changes = {
        label: {name: new for name, new in settings.items() if learner.params.get(name) != new}
        for label, settings in steps
    }
    return [Step(label, settings) for label, settings in changes.items() if settings]
