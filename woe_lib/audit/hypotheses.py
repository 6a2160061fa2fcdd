"""Checking the hypotheses against the data and the explainers, before anything is explained."""

from dataclasses import dataclass

from woe_lib.arrays import Bools
from woe_lib.audit.jobs import Session
from woe_lib.audit.model import Subject, global_importances
from woe_lib.audit.plan import Planned
from woe_lib.audit.validate import Data
from woe_lib.errors import located
from woe_lib.hypotheses.hypothesis import Hypothesis, check_explainer, resolve
from woe_lib.hypotheses.references import issued_reference, model_reference
from woe_lib.names import Matcher
from woe_lib.spec.audit import Spec
from woe_lib.spec.hypotheses import ColumnsReference, HypothesisOptions


@dataclass(frozen=True, eq=False)
class Claim:
    """A rule, with its reference where that is fixed in advance: (feature,) or (row, feature)."""

    rule: Hypothesis
    reference: Bools | None = None

    def rows(self, part: slice) -> "Claim":
        if self.reference is None or self.reference.ndim == 1:
            return self
        return Claim(self.rule, self.reference[part])


def state_claims(spec: Spec, data: Data) -> dict[str, Claim]:
    about, claims = data.about(), {}
    known = Matcher(dict.fromkeys([*about.features, *about.groups]))
    for name, hypothesis in spec.hypotheses.items():
        with located(f"hypotheses.{name}."):
            rule = resolve(_respelled(hypothesis, known), about.features, about.groups)
            claims[name] = Claim(rule, _issued(rule, data))
    return claims


def with_model_references(
    claims: dict[str, Claim], subject: Subject, session: Session
) -> dict[str, Claim]:
    completed = dict(claims)
    for name, claim in claims.items():
        if (rule := claim.rule).kind == "model":
            kind, members = rule.options.importance, rule.grouping.members
            with located(f"hypotheses.{name}."):
                importances = global_importances(subject, kind, members, session)
            completed[name] = Claim(rule, model_reference(importances, rule))
    return completed


def check_claims(
    claims: dict[str, Claim], planned: list[Planned], *, classifier: bool, fixed_output: bool
) -> None:
    for name, claim in claims.items():
        for each in planned:
            with located(f"hypotheses.{name}, for explainer {each.name}: "):
                check_explainer(
                    claim.rule,
                    slopes=each.plan.slopes,
                    fixed_output=fixed_output,
                    classifier=classifier,
                )


def _respelled(hypothesis: HypothesisOptions, known: Matcher) -> HypothesisOptions:
    """With its features spelled as the data spells them."""
    lists = {key: getattr(hypothesis, key) for key in ("reference", "against")}
    return hypothesis.model_copy(
        update={
            key: [known.find(name) or name for name in names]
            for key, names in lists.items()
            if isinstance(names, list)
        }
    )


def _issued(rule: Hypothesis, data: Data) -> Bools | None:
    reference = rule.options.reference
    if not isinstance(reference, ColumnsReference):
        return None
    cells = data.frame("cells")
    known = Matcher(cells.columns)
    kind = "a column of the audit data"
    columns = [known.resolve(name, "reference.columns", kind) for name in reference.columns]
    return issued_reference(cells[columns], data.row_ids(), rule)
