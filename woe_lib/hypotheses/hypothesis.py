"""Checks a hypothesis against the features, and fills in its defaults."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

from woe_lib.errors import InputError, listed, suggest
from woe_lib.hypotheses.groups import Grouping, group_features
from woe_lib.spec.hypotheses import (
    ColumnsReference,
    ExplainerReference,
    HypothesisOptions,
    ReferenceKind,
)
from woe_lib.text import counted, percent

DEFAULT_TAU = 0.8

_RELATIONS = {
    "exact": "are exactly",
    "contains": "include all of",
    "within": "all come from",
    "any": "include at least one of",
    "excludes": "include none of",
    "covers": "are covered by",
}


@dataclass(frozen=True, kw_only=True)
class Hypothesis:
    """Holds everything needed to weigh runs. Exactly one of `top_k` and `tau` is set.

    `named` and `against` are positions in `features`, in the order given, and empty where they do
    not apply. `others` are the prohibited columns that are no features. `made_from` pairs
    each prohibited raw column with the engineered features that it goes into.
    """

    options: HypothesisOptions
    grouping: Grouping
    kind: ReferenceKind
    top_k: int | None
    tau: float | None
    named: tuple[int, ...]
    against: tuple[int, ...]
    others: tuple[str, ...] = ()
    made_from: tuple[tuple[str, tuple[str, ...]], ...] = ()
    share: float
    min_agreement: float
    confidence: float
    tolerance: float
    gate: bool

    @property
    def features(self) -> list[str]:
        """Returns the features after grouping, in column order."""
        return list(self.grouping.features)

    @property
    def at_least(self) -> int:
        """Returns how many of the reference's features a run must select under `match: any`."""
        return self.options.at_least or 1

    @property
    def prohibited(self) -> list[str]:
        """The columns that it lists under `match: excludes`, whether or not they are features."""
        members = (
            self.grouping.members[at] for at in self.named if self.options.match == "excludes"
        )
        return [*(self.grouping.columns[at] for own in members for at in own), *self.others]

    @property
    def about_variation(self) -> bool:
        """Returns whether it asks only that the runs agree with the explainer's usual answer."""
        return self.kind in ("mean", "unvaried")

    def describe(self) -> str:
        """Returns the hypothesis as a plain sentence."""
        options = self.options
        sign = "" if options.sign == "absolute" else f"{options.sign} "
        if self.top_k == 1:
            chosen = f"The {sign}reasons ranked first"
        elif self.tau is None:
            chosen = f"The top {self.top_k} {sign}reasons"
        else:
            chosen = f"The reasons that carry {self.tau * 100:g}% of the {sign}attribution"
        often = f"at least {self.min_agreement * 100:g}% of runs"
        often = "every run" if self.min_agreement == 1 else often
        relation = _RELATIONS[options.match]
        if self.at_least > 1:
            relation = f"include at least {self.at_least} of"
        if options.match == "covers":
            relation = f"are covered, to {percent(self.share)} of their weight, by"
        order = ", in that order" if options.ordered else ""
        return f"{chosen} {relation} {self._reference_words()}{order}, in {often}."

    def _reference_words(self) -> str:
        reference = self.options.reference
        if isinstance(reference, ExplainerReference):
            return f'those that "{reference.explainer}" gives for the row'
        if isinstance(reference, ColumnsReference):
            return f"those issued in {listed(reference.columns)}"
        if isinstance(reference, list):
            return listed(reference, most=12)
        if reference == "model":
            return "those of the model's global importances"
        if reference == "unvaried":
            return "those that the row gets with nothing varied"
        return "those of the row's mean explanation"


def resolve(
    options: HypothesisOptions,
    features: Sequence[str],
    groups: Mapping[str, Sequence[str]],
    *,
    others: Collection[str] = (),
    limits: Mapping[str, float] | None = None,
    made_from: Mapping[str, Sequence[str]] | None = None,
) -> Hypothesis:
    """Fills in the defaults, or raises InputError with a message that starts with the key at fault.

    `others` are the audit table's columns that are no features, which `excludes` may name too.
    `limits` are the spec's for this hypothesis. `made_from` has the engineered features that raw
    columns go into: to exclude a raw column is to exclude those too.
    """
    grouping = group_features(features, groups)
    reference, kind = options.reference, options.kind
    if isinstance(reference, ColumnsReference) and not reference.columns:
        raise InputError("reference.columns is empty. List the columns that hold the reasons.")
    named: tuple[int, ...] = ()
    outside: tuple[str, ...] = ()
    fed: dict[str, tuple[str, ...]] = {}
    if isinstance(reference, list):
        if options.match == "excludes":
            known = grouping.positions()
            columns = [column for name in reference for column in groups.get(name, [name])]
            fed = {raw: tuple(made) for raw, made in (made_from or {}).items() if raw in columns}
            more = dict.fromkeys(n for made in fed.values() for n in made if n not in columns)
            reference, others = [*reference, *more], [*others, *fed]
            options = options.model_copy(update={"reference": reference})
            outside = tuple(name for name in reference if name in others and name not in known)
            inside = [name for name in reference if name not in outside]
            reference, grouping = _prohibited(inside, grouping)
        named = _positions("reference", reference, grouping)
    against = _rival(options, named, grouping)
    top_k, tau = _cut(options, kind, named)
    if top_k is not None:
        _check_top_k(top_k, options, len(named), grouping)
    _check_match(options, kind, top_k, len(named), grouping)
    if kind == "model" and options.sign != "absolute":
        raise InputError(
            "sign cannot be used with `reference: model`, since global importances have no sign. "
            "Remove it."
        )
    if kind != "model" and options.importance != "permutation":
        raise InputError("importance applies only to `reference: model`. Remove it.")

    limits = limits or options.limits()
    return Hypothesis(
        options=options,
        grouping=grouping,
        kind=kind,
        top_k=top_k,
        tau=tau,
        named=named,
        against=against,
        others=outside,
        made_from=tuple(fed.items()),
        share=limits["share"],
        min_agreement=limits["min_agreement"],
        confidence=options.confidence,
        tolerance=limits["tolerance"],
        gate=bool(limits["gate"]),
    )


def check_explainer(
    hypothesis: Hypothesis, *, slopes: bool, fixed_output: bool, classifier: bool
) -> None:
    """Raises InputError if the hypothesis would misread this explainer's values."""
    signed = hypothesis.options.sign != "absolute"
    if slopes and (signed or hypothesis.grouping.has_groups):
        key, use = ("sign", "read by sign") if signed else ("groups", "summed")
        raise InputError(
            f"{key} cannot be used with LIME's `discretizer: none`, whose values are slopes and "
            f"cannot be {use}. Remove `{key}`, or use `discretizer: quartile`."
        )
    if signed and classifier and not fixed_output:
        raise InputError(
            "sign needs one fixed class, or its meaning would change with each row's prediction. "
            "Set `output` to a class label."
        )


def _prohibited(names: list[str], grouping: Grouping) -> tuple[list[str], Grouping]:
    """Returns the prohibited names and the grouping to test them under.

    A column can cancel out inside its group, so naming one undoes the groups.
    """
    groups = grouping.groups()
    owners = {column: name for name, columns in groups.items() for column in columns}
    inside = [name for name in names if name in owners and name not in groups]
    if all(len(groups[owners[name]]) == 1 for name in inside):
        return [owners[name] if name in inside else name for name in names], grouping
    columns = dict.fromkeys(column for name in names for column in groups.get(name, [name]))
    return list(columns), group_features(grouping.columns, {})


def _positions(key: str, names: list[str], grouping: Grouping) -> tuple[int, ...]:
    positions = grouping.positions()
    found: list[int] = []
    for name in names:
        if name not in positions:
            raise InputError(
                f'{key} names "{name}", which is not a feature. {suggest(name, grouping.features)}'
            )
        if (feature := grouping.features[positions[name]]) != name:
            raise InputError(
                f'{key} names "{name}", which is summed into the group "{feature}". '
                "Name the group, or take the column out of it."
            )
        if positions[name] in found:
            raise InputError(f'{key} names "{name}" twice. Name each feature once.')
        found.append(positions[name])
    return tuple(found)


def _rival(
    options: HypothesisOptions, named: tuple[int, ...], grouping: Grouping
) -> tuple[int, ...]:
    if options.against is None:
        return ()
    if options.match != "exact":
        raise InputError(
            f"against needs `match: exact`, not `match: {options.match}`. Remove one of them."
        )
    if not options.against:
        raise InputError("against is empty. List the rival's features, or remove it.")
    rival = _positions("against", options.against, grouping)
    if rival == named or (set(rival) == set(named) and not options.ordered):
        raise InputError("against is the same set as the reference. Name a different one.")
    return rival


def _cut(
    options: HypothesisOptions, kind: ReferenceKind, named: tuple[int, ...]
) -> tuple[int | None, float | None]:
    top_k, tau, reference = options.top_k, options.tau, options.reference
    if top_k is not None and tau is not None:
        raise InputError("top_k and tau are both given. Keep one of them.")
    if top_k is not None or tau is not None:
        return top_k, tau
    if kind in ("mean", "unvaried", "model", "explainer"):
        return None, DEFAULT_TAU
    if options.match not in ("exact", "covers"):
        raise InputError(
            f"top_k is missing. `match: {options.match}` needs to know how many features count "
            "as reasons: add `top_k` or `tau`."
        )
    return len(reference.columns if isinstance(reference, ColumnsReference) else named), None


def _check_match(
    options: HypothesisOptions,
    kind: ReferenceKind,
    top_k: int | None,
    named: int,
    grouping: Grouping,
) -> None:
    for key, match in (("ordered", "exact"), ("at_least", "any"), ("share", "covers")):
        if getattr(options, key) and options.match != match:
            raise InputError(
                f"{key} needs `match: {match}`, not `match: {options.match}`. Set that, or remove "
                f"`{key}`."
            )
    if options.at_least is None or top_k is None:
        return
    if options.at_least > top_k:
        raise InputError(
            f"at_least is {options.at_least}, but a run gives only {top_k} reasons. "
            f"It must be {top_k} or less."
        )
    width, size = len(grouping.features), named or top_k
    shared = top_k + size - width
    if options.at_least <= shared and options.sign == "absolute" and kind != "columns":
        raise InputError(
            f"at_least is {options.at_least}, but any {top_k} of {width} features hold {shared} of "
            f"the reference's {size}, so the hypothesis could not fail. Set it to {shared + 1}."
        )


def _check_top_k(top_k: int, options: HypothesisOptions, named: int, grouping: Grouping) -> None:
    width = len(grouping.features)
    if top_k >= width:
        features = counted(width, "feature") + (" after grouping" if grouping.has_groups else "")
        if options.top_k is None:
            raise InputError(
                f"reference names {top_k} of {features}, so the hypothesis could not fail. "
                "Name fewer."
            )
        raise InputError(
            f"top_k is {top_k}, with {features}, so every run would select them all. "
            f"It must be under {width}."
        )
    if named and options.match == "exact" and top_k != named:
        other = "contains" if top_k > named else "within"
        raise InputError(
            f"top_k is {top_k}, but the reference names {named}, so `match: exact` could not hold. "
            f"Set `top_k: {named}`, or use `match: {other}`."
        )
    if options.match == "covers" and named >= width:
        raise InputError(
            "reference names every feature, so the hypothesis could not fail. Name fewer."
        )
    if options.match == "contains" and top_k < named:
        raise InputError(
            f"top_k is {top_k}, too few to contain the {named} features of the reference. "
            f"Set it to {named} or more, or use `match: within`."
        )
