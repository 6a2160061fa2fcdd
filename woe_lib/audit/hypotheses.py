"""Resolves the hypotheses against the data and the explainers, before anything is explained."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Self

from woe_lib.arrays import Floats, Ints
from woe_lib.audit.data import Data
from woe_lib.audit.stages.plan import PlannedExplainer
from woe_lib.errors import InputError, located, suggest
from woe_lib.hypotheses.codes import Vocabulary
from woe_lib.hypotheses.groups import Grouping, group_features
from woe_lib.hypotheses.hypothesis import Hypothesis, check_explainer, resolve
from woe_lib.hypotheses.letters import Letters, letter_cells
from woe_lib.hypotheses.references import model_reference
from woe_lib.hypotheses.summary import Sample
from woe_lib.names import Matcher
from woe_lib.spec.audit import Spec
from woe_lib.spec.hypotheses import ColumnsReference, HypothesisOptions

_USUAL_REASONS = 4


@dataclass(frozen=True, eq=False)
class Hypotheses:
    """The audit's resolved hypotheses.

    references: the references that are fixed in advance, as ranks (feature,) or (row, feature).
    grouping: the data's feature groups. A hypothesis that excludes a grouped column has its own.
    auto_rows: whether rows are added in steps, under `rows: auto`.
    """

    by_name: dict[str, Hypothesis]
    references: dict[str, Ints]
    grouping: Grouping
    auto_rows: bool

    def of(self, explainer: str) -> dict[str, Hypothesis]:
        """Returns the hypotheses that apply to an explainer, by name."""
        return {k: each for k, each in self.by_name.items() if each.options.applies_to(explainer)}

    def sample_of(self, data: Data) -> Sample:
        """Returns how the rows of `data` came from their table."""
        about = data.summary()
        return Sample(
            bool(about.sampling and about.rows >= about.sampling.available), self.auto_rows
        )

    @property
    def compared_reasons(self) -> int:
        """The k of the disagreement measures: the spec's first `top_k`, else the usual four."""
        stated = (hypothesis.top_k for hypothesis in self.by_name.values() if hypothesis.top_k)
        return next(stated, min(_USUAL_REASONS, max(1, len(self.grouping.features) - 1)))

    @property
    def needing_importances(self) -> dict[str, Hypothesis]:
        """The hypotheses whose reference is the model's global importances."""
        return {name: each for name, each in self.by_name.items() if each.kind == "model"}

    def with_importances(self, name: str, importances: Floats) -> Self:
        """Returns a copy in which the hypothesis `name` has its reference from `importances`."""
        reference = model_reference(importances, self.by_name[name])
        return replace(self, references=self.references | {name: reference})

    def for_rows(self, part: slice) -> Self:
        """Returns a copy whose per-row references are cut down to the rows in `part`."""
        own = {
            name: sets[part] if sets.ndim == 2 else sets for name, sets in self.references.items()
        }
        return replace(self, references=own)


def state_hypotheses(spec: Spec, data: Data) -> Hypotheses:
    """Returns the spec's hypotheses, resolved on the data. Raises InputError if one is invalid."""
    summary, by_name, references = data.summary(), {}, {}
    others = [*data.frame("cells").columns, *(line.feature for line in summary.codes)]
    known = Matcher.of_tables(summary.features, summary.groups, data.frame("cells").columns, others)
    for name, options in spec.hypotheses.items():
        with located(f"hypotheses.{name}."):
            for explainer in options.explainers or ():
                if explainer not in spec.explainers:
                    raise InputError(
                        f'explainers names "{explainer}", which is not an explainer. '
                        f"{suggest(explainer, spec.explainers)}"
                    )
            by_name[name] = resolve(
                _respelled(options, known),
                summary.features,
                summary.groups,
                others=others,
                limits=spec.limits_of(name),
                made_from=summary.made_from,
            )
            if isinstance(options.reference, ColumnsReference):
                references[name] = _issued(options.reference, by_name[name], data)
    grouping = group_features(summary.features, summary.groups)
    return Hypotheses(by_name, references, grouping, spec.rows == "auto")


def check_explainers(
    hypotheses: Hypotheses, planned: Iterable[PlannedExplainer], output: object
) -> None:
    """Raises InputError if a hypothesis would misread an explainer's values."""
    planned = list(planned)
    classifier = any(each.model and each.model.summary.classes for each in planned)
    for each in planned:
        for name, hypothesis in hypotheses.by_name.items():
            options = hypothesis.options
            if not (options.applies_to(each.name) or options.refers_to(each.name)):
                continue
            with located(f"hypotheses.{name}, for explainer {each.name}: "):
                check_explainer(
                    replace(hypothesis, grouping=hypotheses.grouping),
                    slopes=each.plan.slopes,
                    fixed_output=output != "predicted",
                    classifier=classifier,
                )


def _respelled(options: HypothesisOptions, known: Matcher) -> HypothesisOptions:
    """Returns the options with their features spelled as the data spells them."""
    lists = {key: getattr(options, key) for key in ("reference", "against")}
    return options.model_copy(
        update={
            key: [known.find(name) or name for name in names]
            for key, names in lists.items()
            if isinstance(names, list)
        }
    )


def _issued(reference: ColumnsReference, hypothesis: Hypothesis, data: Data) -> Ints:
    cells = letter_cells(data.frame("cells"), reference)
    return Letters.read(cells, Vocabulary(hypothesis.grouping, data.summary().codes)).reference()
