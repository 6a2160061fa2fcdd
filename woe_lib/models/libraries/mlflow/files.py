"""Reads MLflow model folders, and fetches them from a tracking server or registry."""

import json
import logging
import os
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from pathlib import Path
from typing import Any

import pandas as pd
from pandas.api.types import is_integer_dtype
from ruamel.yaml import YAML

from woe_lib.arrays import Floats
from woe_lib.data.columns.inputs import ModelInputs
from woe_lib.errors import InputError
from woe_lib.models.calls import quoted
from woe_lib.models.file_formats import reader_of
from woe_lib.models.function import FunctionModel

# By flavour: the library, and the key under which the folder records its version.
_NATIVE = {
    "sklearn": ("scikit-learn", "sklearn_version"),
    "xgboost": ("xgboost", "xgb_version"),
    "lightgbm": ("lightgbm", "lgb_version"),
    "catboost": ("catboost", "catboost_version"),
}


class PyfuncModel(FunctionModel):
    """Calls MLflow's generic flavour, with the column types that its signature enforces."""

    def __init__(self, pyfunc: Any) -> None:
        schema = pyfunc.metadata.get_input_schema()
        tensor = schema is not None and schema.is_tensor_spec()
        self._types: dict[Any, Any] = {}
        self._tensor = schema.numpy_types()[0] if tensor else None
        super().__init__(pyfunc.predict, "MLflow pyfunc model", arrays=tensor)
        if schema is not None and not tensor and schema.has_input_names():
            self._types = dict(zip(schema.input_names(), schema.numpy_types(), strict=True))
            text = frozenset(name for name, dtype in self._types.items() if dtype.kind in "OU")
            numeric = frozenset(name for name, dtype in self._types.items() if dtype.kind in "fi")
            optional = frozenset(schema.optional_input_names())
            count = None if optional else len(self._types)
            self.inputs = ModelInputs(
                tuple(self._types), count, text, text, numeric, optional=optional
            )
        self._unnamed = schema is not None and self.inputs.names is None

    def by_position(self) -> bool:
        return self._unnamed

    def predict(self, frame: pd.DataFrame) -> Floats:
        if self._tensor is not None:
            return super().predict(frame.astype(self._tensor))
        frame = frame.copy()
        for name in self._types.keys() & set(frame.columns):
            dtype, column = self._types[name], frame[name]
            if dtype.kind == "M":
                frame[name] = _times(column).astype(dtype)
            elif dtype.kind == "f":
                frame[name] = column.astype(dtype)
            elif is_integer_dtype(dtype) and not column.hasnans:
                frame[name] = column.round().astype(dtype)
        return super().predict(frame)


def read(path: Path) -> Any:
    """Returns the folder's model, as its library's own object if it has a native flavour.

    That is preferred because pyfunc gives labels and hides trees.
    """
    flavors = _flavors(path)
    with _quiet():
        if "onnx" in flavors:
            return reader_of("onnx")(path / flavors["onnx"]["data"])
        for flavor in _NATIVE:
            if flavor in flavors:
                return import_module(f"mlflow.{flavor}").load_model(str(path))
        return PyfuncModel(import_module("mlflow.pyfunc").load_model(str(path)))


def signature_names(path: Path) -> tuple[str, ...]:
    """Returns the signature's column names in order, or none unless every column has one."""
    signature = YAML(typ="safe").load(path / "MLmodel").get("signature") or {}
    columns = json.loads(signature.get("inputs") or "[]")
    names = tuple(column.get("name") for column in columns if column["type"] != "tensor")
    return names if all(isinstance(name, str) for name in names) else ()


def library_versions(path: Path) -> dict[str, str]:
    """Returns the versions of the model libraries that the folder was saved with."""
    flavors = _flavors(path)
    return {
        library: str(flavors[flavor][key])
        for flavor, (library, key) in _NATIVE.items()
        if key in flavors.get(flavor, ())
    }


def download(uri: str, destination: Path) -> Path:
    """Downloads the model at `uri` and returns its folder. Raises InputError if there is none."""
    destination.mkdir(parents=True, exist_ok=True)
    with _quiet():
        from mlflow.artifacts import download_artifacts
        from mlflow.exceptions import MlflowException

        try:
            folder = Path(download_artifacts(artifact_uri=uri, dst_path=str(destination)))
        except (MlflowException, FileNotFoundError) as error:
            raise InputError(
                f'model.mlflow "{uri}" cannot be fetched ({quoted(error)}). Check the name and '
                "version, and that MLFLOW_TRACKING_URI names your server."
            ) from error
    if not (folder / "MLmodel").is_file():
        raise InputError(f'model.mlflow "{uri}" has no MLmodel file. Name a logged model.')
    # It records the address asked for, which would make one model look like two.
    (folder / "registered_model_meta").unlink(missing_ok=True)
    return folder


def _flavors(path: Path) -> dict[str, Any]:
    return dict(YAML(typ="safe").load(path / "MLmodel")["flavors"])


def _times(column: pd.Series) -> pd.Series:
    # Left to infer a format, pandas holds every time to the first one's.
    try:
        return pd.to_datetime(column, format="ISO8601")
    except ValueError:
        return pd.to_datetime(column)


@contextmanager
def _quiet() -> Iterator[None]:
    os.environ["MLFLOW_DISABLE_TELEMETRY"] = "true"
    os.environ.setdefault("MLFLOW_ENABLE_ARTIFACTS_PROGRESS_BAR", "false")
    os.environ.setdefault("MLFLOW_LOGGING_LEVEL", "ERROR")
    logger = logging.getLogger("mlflow")
    level = logger.level
    logger.setLevel(logging.ERROR)
    try:
        yield
    finally:
        logger.setLevel(level or logging.ERROR)
