"""Defines the spec, which holds everything that describes one audit."""

import json
import unicodedata
from collections.abc import Mapping
from contextlib import suppress
from datetime import UTC, date, datetime, timedelta
from functools import partial
from typing import Annotated, Any, Literal, Self, Union
from zoneinfo import available_timezones

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Discriminator,
    Field,
    Tag,
    model_validator,
)
from ruamel.yaml import YAML

from woe_lib import limits
from woe_lib.errors import suggest
from woe_lib.spec.data import DataOptions
from woe_lib.spec.explainers import METHODS, ImportedOptions
from woe_lib.spec.hypotheses import ColumnsReference, ExplainerReference, HypothesisOptions
from woe_lib.spec.method import MethodOptions
from woe_lib.spec.model import ModelOptions
from woe_lib.spec.notify import Notify
from woe_lib.spec.options import Options, Real, Whole
from woe_lib.spec.stored import as_stored, from_stored


def _method_of(given: Any) -> str:
    return f"<{given['method'] if isinstance(given, Mapping) else given.method}>"


def _known_method(given: Any) -> Any:
    if isinstance(given, MethodOptions):
        return given
    if not isinstance(given, Mapping) or "method" not in given:
        raise ValueError("needs a method, as in `{method: kernel_shap}`.")
    if str(given["method"]) not in METHODS:
        method = str(given["method"])
        raise ValueError(f'has the unknown method "{method}". {suggest(method, METHODS)}')
    return given


def _row_count(given: Any) -> Any:
    if isinstance(given, str) and given.isdecimal():
        given = int(given)
    if given not in ("all", "auto") and (type(given) is not int or given < 1):
        raise ValueError(f"is {given!r}. It must be a whole number from 1, `all` or `auto`.")
    return given


def _no_other_word(given: Any) -> Any:
    if isinstance(given, str) and given.isalpha() and given != "auto":
        raise ValueError(f"is {given!r}. It must be a number from 1 to {limits.RUNS:,}, or `auto`.")
    return given


def _cron(schedule: str) -> str:
    # Prefect runs its own copy of croniter, which takes less than the one released.
    from prefect.schedules import Cron

    # Libraries disagree on which of six fields is the seconds.
    if len(schedule.split()) <= 5:
        with suppress(ValueError):
            Cron(schedule)
            return schedule
    raise ValueError(
        f'is "{schedule}", which Prefect does not take as a cron schedule. Give five fields, as '
        'in "0 6 * * mon" for Mondays at 06:00, or a name such as "@weekly".'
    )


def _day(given: Any) -> date:
    try:
        day = date.fromisoformat(str(given))
    except ValueError:
        raise ValueError(f"is {given!r}. It must be a date, such as 2026-01-31.") from None
    # It would stay the latest audit until then. East of Greenwich, tomorrow has begun.
    if day > datetime.now(UTC).date() + timedelta(days=1):
        raise ValueError(f"is {day}, which has not come yet. Give the day that the data is from.")
    return day


def _zone(name: str) -> str:
    if name != "UTC" and name not in available_timezones():
        raise ValueError(f'is "{name}", which is unknown. {suggest(name, available_timezones())}')
    return name


_tagged = tuple(Annotated[options, Tag(f"<{name}>")] for name, options in METHODS.items())
_AnyMethod: Any = Annotated[
    Union[_tagged],  # noqa: UP007
    Discriminator(_method_of),
    BeforeValidator(_known_method),
]
_Runs = Annotated[
    Annotated[Whole, Field(ge=1, le=limits.RUNS), Tag("<number>")]
    | Annotated[Literal["auto"], Tag("<word>")],
    Discriminator(
        lambda given: "<word>" if isinstance(given, str) and given.isalpha() else "<number>"
    ),
    BeforeValidator(_no_other_word),
]
_Name = Annotated[str, Field(min_length=1, max_length=200)]


_LIKE_ITS_REFITS = ("environment", "version", "timeout", "missing", "sparse")


class Spec(Options):
    """Describes one audit of one model. Paths are relative to the spec's file."""

    name: Annotated[_Name, AfterValidator(partial(unicodedata.normalize, "NFC"))]
    """Audits that share a name form one history."""
    owner: _Name | None = None
    """Who is responsible for the model."""
    as_of: Annotated[date, BeforeValidator(_day)] | None = None
    """The day that the audit is about, which orders its history. Default: the day it runs."""
    retain_days: Whole | None = Field(None, ge=1)
    """Days after an audit's `as_of` for which its people's data is kept. Default: for ever."""
    data: DataOptions = DataOptions()
    model: ModelOptions | None = None
    output: str | bool | int | float = "predicted"
    """Each row's predicted class, or one class label. Ignored for regression."""
    cutoff: Real | None = None
    """The decision is `output` where `prediction` is above it. Default: the model's `predict`."""
    rows: Annotated[int | Literal["all", "auto"] | None, BeforeValidator(_row_count)] = None
    """How many rows to explain, `all` or `auto`. Default: 50, or all imported rows."""
    runs: _Runs = 50
    """How many times each row is explained, or `auto`: until its verdicts are decided."""
    seed: Whole = Field(0, ge=0, lt=2**32)
    explainers: dict[_Name, _AnyMethod] = Field(
        {"lime": {"method": "lime"}, "shap": {"method": "kernel_shap"}},
        min_length=1,
        max_length=limits.EXPLAINERS,
        validate_default=True,
    )
    """The explainers, each under the name that it has in results."""
    hypotheses: dict[_Name, HypothesisOptions] = Field(
        {"stability": {"reference": "mean", "tau": 0.8}},
        validate_default=True,
        min_length=1,
        max_length=limits.HYPOTHESES,
    )
    """The hypotheses by name. Each applies to every explainer, or to those that it names."""
    baseline: str = "last_steady"
    """The audit that drift is measured against: `last_steady`, `previous` or an audit id."""
    schedule: Annotated[str, AfterValidator(_cron)] | None = None
    """A cron schedule for `woe serve`."""
    timezone: Annotated[str, AfterValidator(_zone)] = "UTC"
    notify: Notify | None = None

    @property
    def imported(self) -> dict[str, ImportedOptions]:
        """Returns the explainers whose runs are imported, by name."""
        return {k: v for k, v in self.explainers.items() if isinstance(v, ImportedOptions)}

    @property
    def models(self) -> dict[str, ModelOptions]:
        """Returns every model that the spec names, by its key."""
        found = {"model": self.model} if self.model else {}
        for name, options in self.explainers.items():
            if options.model:
                found[f"explainers.{name}.model"] = options.model.beside(self.model)
            like = options.model or self.model
            for path in options.vary.files if options.vary and like else ():
                shared = {key: getattr(like, key) for key in _LIKE_ITS_REFITS}
                found[f"explainers.{name}.vary.model: {path}"] = ModelOptions(path=path, **shared)
        return found

    @property
    def row_count(self) -> int | Literal["all", "auto"]:
        """Returns how many rows are drawn, or `auto`."""
        return self.rows or ("all" if self.imported else 50)

    @property
    def named_columns(self) -> list[str]:
        """The columns of the audit table that hold issued reasons, or that may not be reasons."""
        names: list[str] = []
        for each in self.hypotheses.values():
            if isinstance(each.reference, ColumnsReference):
                names += each.reference.columns
            elif isinstance(each.reference, list) and each.match == "excludes":
                names += each.reference
        return sorted(set(names))

    def limits_of(self, hypothesis: str) -> dict[str, float]:
        """Returns the limits of the hypothesis with this name, with the defaults filled in."""
        stated = self.hypotheses[hypothesis]
        own = (each for name, each in self.explainers.items() if stated.applies_to(name))
        return stated.limits(exact=all(each.is_exact and not each.vary for each in own))

    @model_validator(mode="after")
    def _complete(self) -> Self:
        needs_model = len(self.imported) < len(self.explainers) or any(
            hypothesis.reference == "model" for hypothesis in self.hypotheses.values()
        )
        if needs_model and self.model is None:
            raise ValueError("has no `model`. Add one, such as `model: {path: model.joblib}`.")
        if self.model and self.data.training is None:
            raise ValueError("has no `data.training`. Add it: explainers sample from that data.")
        if self.model and self.model.train and self.data.target is None:
            raise ValueError("has `model.train` but no `data.target`. Name the column to predict.")
        if self.data.score_as and not self.data.score:
            raise ValueError("has `data.score_as` but no `data.score`. Name the logged column.")
        for name, logged in self.imported.items():
            if logged.vary or logged.model:
                raise ValueError(
                    f"has `vary` or `model` under explainers.{name}, whose runs were made "
                    "elsewhere. Remove it."
                )
        for name, hypothesis in self.hypotheses.items():
            other = hypothesis.reference
            if isinstance(other, ExplainerReference) and other.explainer not in self.explainers:
                raise ValueError(
                    f'has no explainer "{other.explainer}", which hypotheses.{name}.reference '
                    f"names. {suggest(other.explainer, self.explainers)}"
                )
        return self

    def stored(self) -> dict[str, Any]:
        """Returns the spec as an audit records it.

        One that format 1 could hold is written as there.
        `as_of` is recorded apart, so that a new month is not a change of spec.
        """
        return as_stored(self.model_copy(update={"as_of": None}))

    @classmethod
    def from_stored(cls, text: str) -> Self:
        """Returns the spec that `stored` recorded, from JSON.

        It is not validated again, so that an audit still opens after a rule for specs has changed.
        """
        given = json.loads(text)
        for model in (part.get("model") for part in (given, *given["explainers"].values())):
            if model and isinstance(model["params"], str):
                model["params"] = YAML(typ="safe").load(model["params"])
        explainers = {
            name: from_stored(METHODS[options["method"]], options)
            for name, options in given.pop("explainers").items()
        }
        return from_stored(cls, given).model_copy(update={"explainers": explainers})

    def changed(self, **changes: Any) -> "Spec":
        """Returns a validated copy with some top-level keys replaced."""
        return Spec.parse({**dict(self), **changes}, "the spec")
