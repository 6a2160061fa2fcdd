"""Defines the remedy of grouping features that trade places into one reason."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from woe_lib.checks.result import HypothesisResult
from woe_lib.hypotheses.regrouping import CORRELATED, joined
from woe_lib.remedies.remedy import FREE_REFERENCES, TunableRemedy
from woe_lib.remedies.tuning.trial import Key, Option, Trial
from woe_lib.spec.edits import Edit
from woe_lib.text import counted, percent, rounded

if TYPE_CHECKING:
    from woe_lib.remedies.tuning.search import Search

_MOST_JOINS = 3


class GroupFeatures(TunableRemedy):
    """Adds or widens a group in `data.groups`."""

    obstacles = ("near_tie", "model")
    reweighs = True
    caveat = (
        "A group is given as one reason, so take it only if its columns are one reason to those "
        "who get it."
    )

    def advice(self, result: HypothesisResult) -> str:
        if (regrouping := result.hints.regrouping) is None:
            return ""
        opening = (
            "If they are one reason, group them."
            if result.cause == "near_tie"
            else f"Features that trade places are correlated ({CORRELATED:g} or more by rank), so "
            "the model can use either. Group them."
        )
        edits = _edits(regrouping.groups, result.hypothesis.grouping.groups())
        sentences = [opening, *map(str, edits)]
        if (before := regrouping.before) and (after := regrouping.after):
            sentences.append(
                f"On the stored runs of {counted(regrouping.rows, 'row')}, that takes mean "
                f"agreement from {rounded(before.agreement, 2)} to {rounded(after.agreement, 2)}, "
                f"and the rows supported from {percent(before.supported)} to "
                f"{percent(after.supported)}."
            )
        return " ".join(sentences)

    def trials(self, search: "Search", base: Trial) -> Iterator[Trial]:
        """Tries the finding's group, and then the next finding's, for as long as that helps."""
        last = base
        for _ in range(_MOST_JOINS):
            option = self._next_join(base, last, search.wanted)
            if option is None or (trial := search.attempt(option, base)) is None:
                return
            yield trial
            if trial.supported(search.wanted) <= last.supported(search.wanted):
                return
            last = trial

    def _next_join(self, base: Trial, last: Trial, keys: list[Key]) -> Option | None:
        """Adds the group that the finding of `last` names, which is `base` or its regrouping."""
        grouping, had = last.measured.hypotheses.grouping, base.spec.data.groups
        own = grouping.groups()
        for result in (r for r in last.short(keys) if r.hypothesis.kind in FREE_REFERENCES):
            groups, tied = {}, result.summary.tied_features
            if result.hints.regrouping:
                groups = result.hints.regrouping.groups
            elif tied:
                groups = joined([(tied[0], tied[1])], grouping, [*last.spec.hypotheses.values()])
            if new := {
                name: columns for name, columns in groups.items() if own.get(name) != columns
            }:
                every = {k: v for k, v in (last.spec.data.groups | new).items() if had.get(k) != v}
                label = "group " + "; ".join(" + ".join(columns) for columns in every.values())
                return base.option.then(label, self, _edits(every, had))
        return None


def _edits(groups: dict[str, list[str]], had: dict[str, list[str]]) -> list[Edit]:
    return [Edit("data.groups", name, own, new=name not in had) for name, own in groups.items()]
