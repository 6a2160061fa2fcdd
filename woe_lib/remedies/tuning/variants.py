"""Cuts a spec down to what one trial needs."""

from dataclasses import dataclass, replace

from woe_lib.audit.data import Data, DataSummary
from woe_lib.audit.hypotheses import Hypotheses, state_hypotheses
from woe_lib.data.columns.roles import read_groups
from woe_lib.data.reason_codes import with_code_groups
from woe_lib.spec.audit import Spec


def narrowed(spec: Spec, family: list[str]) -> Spec:
    """Returns the spec with only these explainers, their hypotheses, and what those refer to."""
    hypotheses = {
        key: each.model_copy(update={"explainers": own})
        for key, each in spec.hypotheses.items()
        if (own := [name for name in family if each.applies_to(name)])
    }
    explainers = {
        name: options
        for name, options in spec.explainers.items()
        if name in (*family, *spec.imported) or any(h.refers_to(name) for h in hypotheses.values())
    }
    return spec.changed(explainers=explainers, hypotheses=hypotheses)


def restated(spec: Spec, data: Data) -> Hypotheses:
    """Returns the spec's hypotheses and groups, resolved on data that was read with other groups.

    Hypotheses on the model's importances are left out, since a new group would need the model.
    """
    about = data.summary()
    groups = with_code_groups(read_groups(spec.data, about.features), about.codes, about.features)
    stated = state_hypotheses(spec, _Regrouped(data.folder, groups))
    kept = {name: each for name, each in stated.by_name.items() if each.kind != "model"}
    return replace(stated, by_name=kept)


@dataclass(frozen=True)
class _Regrouped(Data):
    groups: dict[str, list[str]]

    def summary(self) -> DataSummary:
        return replace(super().summary(), groups=self.groups)


def families(spec: Spec) -> list[list[str]]:
    """Returns the tunable explainers, grouped into families that differ only in `vary`.

    Each family has its unvaried member first. Families that a hypothesis refers to come first.
    """
    found: dict[str, list[str]] = {}
    for name, options in spec.explainers.items():
        if name not in spec.imported:
            found.setdefault(repr(options.unvaried), []).append(name)
    hypotheses = spec.hypotheses.values()
    return sorted(
        (sorted(own, key=lambda e: bool(spec.explainers[e].vary)) for own in found.values()),
        key=lambda own: not any(each.refers_to(name) for each in hypotheses for name in own),
    )
