"""Defines the options that every explanation method has."""

from collections.abc import Callable
from typing import Annotated, Any, Literal, Self

from pydantic import Discriminator, Field, Tag, model_validator
from pydantic.json_schema import SkipJsonSchema

from woe_lib import limits
from woe_lib.errors import InputError
from woe_lib.spec.model import ModelOptions
from woe_lib.spec.options import Names, Options, Real, Whole


class RefitFunction(Options):
    """Refits the model with your own code."""

    function: str | SkipJsonSchema[Callable[..., Any]]
    """`module:name` of `function(training, target, seed)`, which returns a fitted model."""


def _kind_of_refits(given: Any) -> str:
    if isinstance(given, dict | RefitFunction):
        return "<function>"
    return "<files>" if isinstance(given, list) else "<word>"


_Refits = Annotated[
    Annotated[Literal["seed", "bootstrap"], Tag("<word>")]
    | Annotated[list[str], Field(min_length=2, max_length=limits.RUNS), Tag("<files>")]
    | Annotated[RefitFunction, Tag("<function>")],
    Discriminator(_kind_of_refits),
]


_EXACT = ("tree_shap", "linear_shap", "additive_shap", "exact_lime")


class Vary(Options):
    """Says what differs between runs, besides the explainer's seed."""

    input: Real | None = Field(None, gt=0, le=0.5)
    """Move each number by up to this share of its rank among the training values."""
    columns: Annotated[Names, Field(min_length=1)] | None = None
    """With `input`: the columns to move. Default: every number."""
    model: _Refits | None = None
    """Refit the model for each run, or explain each of these model files once."""

    @property
    def kinds(self) -> tuple[Literal["input", "model"], ...]:
        """Returns which of "input" and "model" vary."""
        return (*(("input",) if self.input else ()), *(("model",) if self.model else ()))

    @property
    def files(self) -> list[str]:
        """Returns the model files that `model` lists, if it is a list."""
        return self.model if isinstance(self.model, list) else []

    @property
    def function(self) -> str | Callable[..., Any] | None:
        """Returns the user's function that refits the model, if there is one."""
        return self.model.function if isinstance(self.model, RefitFunction) else None

    @property
    def how(self) -> str | None:
        """Returns how the model varies: "seed", "bootstrap", "function" or "files"."""
        if self.model is None or isinstance(self.model, str):
            return self.model
        return "files" if self.files else "function"

    @model_validator(mode="after")
    def _something(self) -> Self:
        if self.columns and not self.input:
            raise ValueError("has `columns` but no `input`. Add one, such as `input: 0.02`.")
        if len(set(self.files)) < len(self.files):
            raise ValueError("names a model file twice. Each is one run, so name it once.")
        for path in self.files:
            try:
                ModelOptions.parse({"path": path}, "path")
            except InputError as error:
                raise ValueError(f"lists a model whose {error}") from None
        if not (self.input or self.model):
            raise ValueError("is empty. Give `input: 0.02` or `model: bootstrap`, or remove it.")
        return self


class MethodOptions(Options):
    """Holds the options that every explanation method has."""

    method: str
    engine: Literal["auto", "stock"] = "auto"
    """`stock` makes one plain library call per row and run."""
    vary: Vary | None = None
    model: ModelOptions | None = None
    """Another model, for this explainer alone."""

    @property
    def reusable(self) -> bool:
        """Returns whether these options determine the results, so that audits may share them."""
        return True

    @property
    def is_exact(self) -> bool:
        """Whether it draws no samples and is quick enough to explain every row of a table."""
        return self.method in _EXACT and not getattr(self, "resample_background", False)

    @property
    def unvaried(self) -> Self:
        """The same options with no `vary`. Explainers for which these are equal are twins."""
        return self.model_copy(update={"vary": None})


class BackgroundOptions(MethodOptions):
    """Holds the options of the methods that use a background sample of the training rows."""

    background: Whole | None = Field(50, ge=1, le=limits.BACKGROUND_ROWS)
    """The number of training rows that stand in for absent features."""
    resample_background: bool = False
    """Draw a new background for every run."""
    background_where: str | None = None
    """A DuckDB condition on the training rows that the background is drawn from."""

    @model_validator(mode="after")
    def _has_a_background(self) -> Self:
        if self.background_where and self.background is None:
            raise ValueError("has `background_where` but no background. Add `background: 100`.")
        return self
