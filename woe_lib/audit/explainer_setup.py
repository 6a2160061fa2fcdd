"""Describes an explainer on a checked model, so that a worker process can build it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path
from typing import Any, Self

from woe_lib.audit.cache.keys import cache_key
from woe_lib.audit.model_on_data import ModelOnData
from woe_lib.audit.stages.check_model import CheckedModel
from woe_lib.explainers.base import Explainer
from woe_lib.explainers.reasoner import Reasoner
from woe_lib.explainers.registry import EXPLAINERS, build_explainer
from woe_lib.hypotheses.codes import ReasonCode
from woe_lib.hypotheses.hypothesis import Hypothesis
from woe_lib.models.installed import versions_of
from woe_lib.models.sources import Caller, UserCode
from woe_lib.spec.explainers import CustomOptions
from woe_lib.spec.method import MethodOptions


@dataclass(frozen=True)
class ExplainerSetup:
    """All that a worker needs to build one explainer.

    code: the folder of the user's own explaining function.
    cache_nonce: set where no other audit may reuse the results.
    """

    model: CheckedModel
    options: MethodOptions
    code: UserCode | None
    cache_nonce: str | None

    @classmethod
    def of(cls, model: CheckedModel, options: MethodOptions, folder: Path, caller: Caller) -> Self:
        code = UserCode(folder) if isinstance(options, CustomOptions) else None
        return cls(model, options, code, None if options.reusable else caller.cache_nonce)

    @property
    def libraries(self) -> tuple[str, ...]:
        """The distributions that the attributions depend on."""
        return (*EXPLAINERS[type(self.options)].libraries, *self.model.source.libraries)

    @property
    def values_key(self) -> str:
        """A hash of all that decides an attribution, besides its row, its run and the engine."""
        # A run's own record holds what `vary` changes, and `self.model` stands for `model`.
        stated = self.options.model_dump(mode="json", exclude={"vary", "model"})
        background = self.model.on_data.backgrounds.get(stated.get("background_where") or "")
        method = (stated, EXPLAINERS[type(self.options)].version, self.code, self.cache_nonce)
        model = self.model.summary.values_key
        # A varied run records whether the decision changed.
        cutoff = self.model.on_data.cutoff if self.options.vary else None
        return cache_key(model, method, background, cutoff, versions_of(self.libraries))

    @property
    def cache_key(self) -> object:
        return self.model, self.values_key, self.options.vary

    def open(self) -> Explainer[Any]:
        """Builds the explainer. A worker keeps it between tiles, with the samples that it drew."""
        plain = self.options.model_copy(update={"vary": None, "model": None})
        return _open(self.model.on_data, plain, self.code, self.cache_nonce)


@lru_cache(maxsize=2)
def _open(
    model: ModelOnData, options: MethodOptions, code: UserCode | None, _cache_nonce: str | None
) -> Explainer[Any]:
    problem = model.open().problem
    return build_explainer(replace(problem, folder=code.folder) if code else problem, options)


@dataclass(frozen=True)
class ReasonerConfig:
    """All that a worker needs to build a reasoner, which explains any rows once each."""

    on_data: ModelOnData
    setup: ExplainerSetup
    hypothesis: Hypothesis
    output: Any
    codes: Sequence[ReasonCode] = ()

    def __hash__(self) -> int:
        return hash(cache_key(self))

    def __eq__(self, other: object) -> bool:
        return cache_key(self) == cache_key(other)

    def open(self) -> Reasoner:
        """Returns the reasoner, which this process builds only once."""
        return _reasoner(self)


@lru_cache(maxsize=2)
def _reasoner(config: ReasonerConfig) -> Reasoner:
    problem, code = config.on_data.open().problem, config.setup.code
    problem = replace(problem, folder=code.folder) if code else problem
    return Reasoner(problem, config.setup.options, config.hypothesis, config.output, config.codes)
