"""The `model` section of a spec."""

import io
import json
from contextlib import suppress
from typing import Any, Literal, Self

from pydantic import Field, field_serializer, model_validator
from ruamel.yaml import YAML

from woe_lib.spec.options import Options

Kind = Literal["random_forest", "decision_tree", "gradient_boosting", "linear", "mlp", "svm"]


class ModelOptions(Options):
    train: Kind | None = None
    """Train this kind of model on the training data."""
    params: dict[str, Any] = Field(default_factory=dict)
    """With `train`: arguments for the scikit-learn estimator."""
    path: str | None = None
    """A model file."""
    python: str | None = None
    """`module:name` of a model or predict function, importable from the spec's folder."""
    version: str | None = None
    """With `python`: results are reused between audits while this stays the same."""
    mlflow: str | None = None
    """An MLflow model URI."""

    @model_validator(mode="after")
    def _one_source(self) -> Self:
        if sum(bool(given) for given in (self.train, self.path, self.python, self.mlflow)) != 1:
            raise ValueError("needs exactly one of `train`, `path`, `python` and `mlflow`.")
        if self.params and not self.train:
            raise ValueError("has `params`, which apply only with `train`. Remove them.")
        if self.version and not self.python:
            raise ValueError("has `version`, which applies only with `python`. Remove it.")
        return self

    @field_serializer("params", when_used="json")
    def _without_loss(self, params: dict[str, Any]) -> dict[str, Any] | str:
        """As YAML text if JSON would change them, as it does `{0: 1}` and `.inf`."""
        with suppress(ValueError, TypeError):
            if json.loads(json.dumps(params, allow_nan=False)) == params:
                return params
        text = io.StringIO()
        YAML(typ="safe").dump(params, text)
        return text.getvalue()
