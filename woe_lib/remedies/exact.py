"""Defines the remedies that replace a sampled explainer with one that has no sampling noise."""

from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, ClassVar

from woe_lib.checks.result import HypothesisResult
from woe_lib.remedies.remedy import TunableRemedy
from woe_lib.remedies.tuning.trial import Trial
from woe_lib.spec.edits import Edit, is_exact_form, with_method
from woe_lib.spec.method import MethodOptions

if TYPE_CHECKING:
    from woe_lib.remedies.tuning.search import Search


class ExactForm(TunableRemedy):
    """Computes exactly what the explainer estimates, as `exact_lime` does for `lime`."""

    obstacles: ClassVar[tuple[str, ...]] = ("sampling_noise", "near_tie")

    def advice(self, result: HypothesisResult) -> str:
        for method in self._methods(result):
            family = {result.explainer: result.options, **result.twins}
            sentences = [f"`{method}` has no sampling noise.", *map(str, _edits(family, method))]
            if result.classifier:
                sentences.append("For a boosted or logistic classifier it explains log-odds.")
            return " ".join(sentences)
        return ""

    def trials(self, search: "Search", base: Trial) -> Iterator[Trial]:
        family = {name: base.spec.explainers[name] for name in search.family}
        for method in self._methods(base.results[search.keys[0]]):
            if trial := search.attempt(base.option.then(method, self, _edits(family, method))):
                yield trial

    def _methods(self, result: HypothesisResult) -> list[str]:
        return [each for each in result.exact_methods if is_exact_form(each, result.options)]


class OtherExactMethod(ExactForm):
    """Changes to the exact form of another method. Only `woe tune` offers it, with its figures."""

    obstacles = ()
    caveat = "That is another method, and not a steadier form of today's."

    def _methods(self, result: HypothesisResult) -> list[str]:
        own = (result.options.method, *super()._methods(result))
        return [each for each in result.exact_methods if each not in own]


def _edits(family: Mapping[str, MethodOptions], method: str) -> list[Edit]:
    """Returns edits for an explainer and its varied twins, which must test the same method."""
    return [Edit("explainers", name, with_method(own, method)) for name, own in family.items()]
