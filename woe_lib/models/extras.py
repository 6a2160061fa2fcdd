"""The optional libraries, and how to install one that is missing."""

from collections.abc import Iterator
from contextlib import contextmanager

from woe_lib.errors import InputError

# By module: our extra if there is one, and what to install.
_EXTRAS = {
    "catboost": ("catboost", "catboost"),
    "imblearn": (None, "imbalanced-learn"),
    "lightgbm": ("lightgbm", "lightgbm"),
    "mlflow": ("mlflow", "mlflow"),
    "onnx": ("onnx", "onnx onnxruntime"),
    "onnxruntime": ("onnx", "onnx onnxruntime"),
    "skops": ("skops", "skops"),
    "statsmodels": (None, "statsmodels"),
    "xgboost": ("xgboost", "xgboost"),
}


@contextmanager
def needing_libraries(subject: str) -> Iterator[None]:
    """Turn a failed import into a refusal that says how to supply the module."""
    try:
        yield
    except ModuleNotFoundError as error:
        module = (error.name or "").partition(".")[0]
        if module in _EXTRAS:
            extra, packages = _EXTRAS[module]
            ours = f", or install woe-audit with its `{extra}` extra" if extra else ""
            fix = f"Run `pip install {packages}`{ours}."
        else:
            fix = "Install it in the version that saved the model, or put its file beside the spec."
        raise InputError(f"{subject} needs {error.name}, which is not installed. {fix}") from error
