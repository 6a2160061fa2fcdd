"""Defines the `explainers` section of a spec, which has the options of each method."""

import math
import re
from collections.abc import Callable
from typing import Annotated, Any, Literal, Self

from pydantic import Field, PlainValidator, model_validator
from pydantic.json_schema import SkipJsonSchema

from woe_lib import limits
from woe_lib.spec.method import BackgroundOptions, MethodOptions
from woe_lib.spec.options import Real, Whole


class CoalitionalOptions(BackgroundOptions):
    """Holds the options that KernelSHAP and permutation SHAP share."""

    background: Whole = Field(50, ge=1, le=limits.BACKGROUND_ROWS)
    """The number of training rows that stand in for absent features."""


class SurrogateOptions(MethodOptions):
    """Holds the options that LIME and exact LIME share."""

    kernel_width_factor: Real = Field(1, gt=0)
    """Multiplies lime's kernel width of 0.75 * sqrt(d)."""
    num_features: Whole | None = Field(None, ge=1)
    """How many features get a value. Default: all."""

    def kernel_width(self, features: int) -> float:
        """Returns LIME's kernel width for this many features."""
        return self.kernel_width_factor * 0.75 * math.sqrt(features)

    def kept(self, features: int) -> int:
        """Returns how many of this many features get a value."""
        return min(self.num_features or features, features)


class ExactLimeOptions(SurrogateOptions):
    """Computes LIME's limit for infinitely many samples, for a tree ensemble or a linear model."""

    method: Literal["exact_lime"] = "exact_lime"
    discretizer: Literal["quartile", "decile"] = "quartile"
    """How numbers are binned."""


class LimeOptions(SurrogateOptions):
    """Runs LIME for tables, which fits a linear model to weighted random samples."""

    method: Literal["lime"] = "lime"
    samples: Whole = Field(5000, ge=2, le=limits.SAMPLES)
    """The size of the neighbourhood."""
    discretizer: Literal["quartile", "decile", "none"] = "quartile"
    """How numbers are binned. With `none`, attributions are slopes."""
    sample_around_instance: bool = False
    """With `discretizer: none`, centre the samples on the row."""

    @model_validator(mode="after")
    def _centred_needs_no_bins(self) -> Self:
        if self.sample_around_instance and self.discretizer != "none":
            raise ValueError(
                "has `sample_around_instance`, which lime ignores unless `discretizer` is `none`. "
                "Remove it, or add `discretizer: none`."
            )
        return self


_L1 = Literal[False] | float | str


def _l1_reg(given: object) -> _L1:
    if given in (False, "off"):
        return False
    if isinstance(given, str) and re.fullmatch(r"aic|bic|num_features\([1-9]\d*\)", given):
        return given
    if isinstance(given, int | float) and given is not True and 0 < given < math.inf:
        return float(given)
    raise ValueError(
        f"is {given!r}. It must be `off`, `num_features(10)` with any count, `aic`, `bic` or a "
        "positive penalty."
    )


class KernelShapOptions(CoalitionalOptions):
    """Runs KernelSHAP, which estimates any model's SHAP values from sampled coalitions."""

    method: Literal["kernel_shap"] = "kernel_shap"
    samples: Whole | None = Field(None, ge=2, le=limits.SAMPLES)
    """Coalitions per run. Default: 2M + 2048 for M varying features."""
    l1_reg: Annotated[_L1, PlainValidator(_l1_reg, json_schema_input_type=_L1)] = False
    """shap's feature selection. Its own default is `num_features(10)`."""


class PermutationShapOptions(CoalitionalOptions):
    """Runs permutation SHAP, which estimates any model's SHAP values from random feature orders."""

    method: Literal["permutation_shap"] = "permutation_shap"
    samples: Whole | None = Field(None, ge=3, le=limits.SAMPLES)
    """Coalitions per run, at least 2d + 1. Default: 500, or 2d + 1 if that is more."""


class TreeShapOptions(BackgroundOptions):
    """Runs TreeSHAP, which computes exact SHAP values for a tree model."""

    method: Literal["tree_shap"] = "tree_shap"
    background: Whole | None = Field(None, ge=1, le=limits.BACKGROUND_ROWS)
    """The number of training rows that stand in for absent features. Default: the trees' counts."""


class LinearShapOptions(BackgroundOptions):
    """Computes exact SHAP values for a linear model."""

    method: Literal["linear_shap"] = "linear_shap"
    background: Whole = Field(limits.BACKGROUND_ROWS, ge=1, le=limits.BACKGROUND_ROWS)
    """The number of training rows whose mean is the baseline. Default: all, up to the limit."""


class AdditiveShapOptions(BackgroundOptions):
    """Computes exact SHAP values for a sum of terms in one or two features, such as a scorecard."""

    method: Literal["additive_shap"] = "additive_shap"
    background: Whole = Field(50, ge=1, le=limits.BACKGROUND_ROWS)
    """The number of training rows that stand in for absent features."""
    relative_to: Literal["average", "best"] = "average"
    """`best` takes from each term its most favourable value: the points below the maximum."""
    best: Literal["lowest", "highest"] | None = None
    """Which end is favourable. Default: the lowest score for a class, the highest of points."""

    @model_validator(mode="after")
    def _one_baseline(self) -> Self:
        if self.relative_to == "best" and self.resample_background:
            raise ValueError(
                "has `resample_background`, but `relative_to: best` draws no background. Remove "
                "one."
            )
        if self.best and self.relative_to != "best":
            raise ValueError("has `best`, which needs `relative_to: best`. Add that, or remove it.")
        return self


class CustomOptions(MethodOptions):
    """Runs your own explanation function."""

    method: Literal["python"] = "python"
    function: str | SkipJsonSchema[Callable[..., Any]]
    """`module:name` of `function(predict, training, row, seed)`, which returns d numbers."""
    takes: Literal["array", "frame"] = "array"
    """With `frame` it is `function(rows, seed)`, which takes and returns a DataFrame."""
    version: str | None = None
    """Results are reused between audits while this stays the same."""

    @property
    def reusable(self) -> bool:
        return self.version is not None


class ImportedOptions(MethodOptions):
    """Reads attributions that were computed elsewhere."""

    method: Literal["imported"] = "imported"
    path: str
    """A table with the columns `row_id`, `run` and one per feature."""


_ALL: list[type[MethodOptions]] = [
    LimeOptions,
    ExactLimeOptions,
    KernelShapOptions,
    PermutationShapOptions,
    TreeShapOptions,
    LinearShapOptions,
    AdditiveShapOptions,
    CustomOptions,
    ImportedOptions,
]
METHODS = {options.model_fields["method"].default: options for options in _ALL}
