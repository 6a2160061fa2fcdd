"""Defines the `model` section of a spec."""

import io
import json
import re
from contextlib import suppress
from typing import Any, Literal, Self

from pydantic import Field, field_serializer, field_validator, model_validator
from ruamel.yaml import YAML

from woe_lib.spec.data import without_secret
from woe_lib.spec.options import Options, Real, Whole

Kind = Literal["random_forest", "decision_tree", "gradient_boosting", "linear", "mlp", "svm"]

RECORDED = "recorded"
"""As `environment`: the one that MLflow recorded with the model."""

_SOURCES = ("train", "path", "python", "mlflow", "url")
_LOADED = ("path", "python", "mlflow")
_APPLIES_WITH = {
    "params": ("train",),
    "version": (*_LOADED, "url"),
    "environment": _LOADED,
    "features_from": _LOADED,
    "missing": _LOADED,
    "sparse": _LOADED,
    "protocol": ("url",),
    "token_env": ("url",),
    "batch_rows": ("url",),
    "requests_per_second": ("url",),
    "classes": ("url",),
}


class ModelOptions(Options):
    """Says where the model comes from: one of `train`, `path`, `python`, `mlflow` and `url`."""

    train: Kind | None = None
    """Train this kind of model on the training data."""
    params: dict[str, Any] = Field(default_factory=dict)
    """With `train`: arguments for the scikit-learn estimator."""
    path: str | None = None
    """A model file."""
    python: str | None = None
    """`module:name` of a model or predict function, importable from the spec's folder."""
    mlflow: str | None = None
    """An MLflow model URI."""
    url: str | None = None
    """A scoring endpoint."""
    version: str | None = None
    """Results are reused between audits only while this stays the same."""
    environment: str | None = None
    """Where the model runs: an environment's folder, a Python, a requirements file, `recorded`."""
    features_from: str | None = Field(None, min_length=1)
    """The Pipeline's step in whose input columns reasons are given. Default: the table's own."""
    timeout: Real = Field(3600.0, gt=0)
    """Seconds that one call of the model may take."""
    missing: Real | None = None
    """The number that an XGBoost model was fitted to treat as a missing value."""
    sparse: bool | None = None
    """Whether the model was fitted on sparse data."""
    protocol: Literal["mlflow", "open_inference"] | None = None
    """With `url`: the endpoint's request format."""
    token_env: str | None = None
    """With `url`: the environment variable that holds a bearer token."""
    batch_rows: Whole = Field(1000, ge=1)
    """With `url`: the most rows in one request."""
    requests_per_second: Real | None = Field(None, gt=0)
    """With `url`: the most requests to send in a second."""
    classes: list[Any] | None = None
    """With `url`: the classes, in the order of the endpoint's probabilities."""

    @field_validator("url", "path", "mlflow")
    @classmethod
    def _no_password(cls, address: str) -> str:
        if re.match(r"\s*\w+://[^/]*:[^/]*@", address):
            raise ValueError(
                "holds a password, which would be stored with the audit. Remove it. "
                "An endpoint's token goes in the environment variable that `token_env` names."
            )
        return address

    @field_validator("path")
    @classmethod
    def _no_signature(cls, path: str) -> str:
        return without_secret(path)

    @field_validator("url")
    @classmethod
    def _web_address(cls, url: str) -> str:
        if not re.fullmatch(r"https?://[^/?#@\s]+([/?]\S*)?", url):
            raise ValueError("must be an address such as https://host/path, with no user name.")
        return url

    @field_validator("token_env")
    @classmethod
    def _variable_name(cls, name: str) -> str:
        if not re.fullmatch(r"[A-Za-z_]\w*", name):
            raise ValueError("must be the name of an environment variable, not the token itself.")
        return name

    @field_validator("classes")
    @classmethod
    def _distinct_labels(cls, classes: list[Any]) -> list[Any]:
        plain = all(isinstance(label, str | int | float) for label in classes)
        if not plain or len(classes) < 2 or len(set(map(str, classes))) < len(classes):
            raise ValueError("must list two or more different labels, such as [good, bad].")
        return classes

    @model_validator(mode="after")
    def _one_source(self) -> Self:
        sources = [source for source in _SOURCES if getattr(self, source)]
        if len(sources) != 1:
            raise ValueError(f"needs exactly one of {_listed(_SOURCES, 'and')}.")
        for key, allowed in _APPLIES_WITH.items():
            default = type(self).model_fields[key].get_default(call_default_factory=True)
            if getattr(self, key) != default and sources[0] not in allowed:
                raise ValueError(
                    f"has `{key}`, which applies only with {_listed(allowed, 'or')}. Remove it."
                )
        if self.environment == RECORDED and self.python:
            raise ValueError(
                "has `environment: recorded`, but only MLflow models record one. "
                "Give an environment's folder, a Python or a requirements file."
            )
        return self

    @field_serializer("params", when_used="json")
    def _without_loss(self, params: dict[str, Any]) -> dict[str, Any] | str:
        """Returns `params` as YAML if JSON would change them, as it does `{0: 1}` and `.inf`."""
        with suppress(ValueError, TypeError):
            if json.loads(json.dumps(params, allow_nan=False)) == params:
                return params
        text = io.StringIO()
        YAML(typ="safe").dump(params, text)
        return text.getvalue()

    def beside(self, audited: Self | None) -> Self:
        """Returns a challenger's options, with the audited model's step unless it names its own."""
        step = self.features_from or (audited and audited.features_from)
        loaded = any(getattr(self, source) for source in _LOADED)
        return self.model_copy(update={"features_from": step}) if step and loaded else self


def _listed(keys: tuple[str, ...], conjunction: str) -> str:
    *others, last = (f"`{key}`" for key in keys)
    return f"{', '.join(others)} {conjunction} {last}" if others else last
