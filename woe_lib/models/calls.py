"""Turns failures of the user's model into input errors, and checks the shape of its outputs."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from woe_lib import limits
from woe_lib.arrays import Floats
from woe_lib.errors import InputError
from woe_lib.time_limit import time_limit

_ASKS_FOR_TYPE = re.compile(
    "categorical_feature do not|enable_categorical|cat_container|cat accessor"
)
_CATEGORY_TYPE = (
    " It seems to need pandas' `category` type, which a file keeps only in Parquet, and only for "
    "text. Set the type in a function, and name that under `model.python`."
)


class ModelError(InputError):
    """The model itself failed. `fault` omits the advice, so that better advice can replace it."""

    def __init__(self, fault: str, advice: str = "") -> None:
        super().__init__(f"{fault} {advice}".rstrip())
        self.fault = fault

    @property
    def refused_values(self) -> bool:
        """Whether the model understood its input and refused it, as for a wrong name or type."""
        return isinstance(self.__cause__, ValueError) or _CATEGORY_TYPE in str(self)


def quoted(error: BaseException) -> str:
    """Returns an exception's type and message, on one line of bounded length."""
    text = " ".join(str(error).split())
    return f"{type(error).__name__}: {text[:400]}{'...' if len(text) > 400 else ''}".rstrip(".: ")


@contextmanager
def predicting() -> Iterator[None]:
    """Applies the model's time-out, and raises its exceptions as InputError.

    OSError and MemoryError pass unchanged, since a retry may cure them.
    """
    try:
        with time_limit():
            yield
    except SystemExit as stop:
        raise InputError(
            f"model called sys.exit({stop.code!r}) while it predicted. It must return its "
            "predictions, or raise an error."
        ) from None
    except (InputError, OSError, MemoryError):
        raise
    except Exception as error:
        raise ModelError(
            f"model failed to predict ({quoted(error)}).",
            "Check that the data has the columns, types and categories that the model was fitted "
            "on." + (_CATEGORY_TYPE if _ASKS_FOR_TYPE.search(str(error)) else ""),
        ) from error


def as_outputs(returned: Any, rows: int) -> Floats:
    """Returns what a predict method gave as (row, output). Raises InputError if it cannot."""
    try:
        outputs = np.asarray(returned, dtype=np.float64)
    except (TypeError, ValueError) as error:
        raise InputError(
            f"model returned something other than numbers ({quoted(error)}). It must return "
            "class probabilities or a number for each row, not labels."
        ) from error
    if outputs.ndim not in (1, 2) or len(outputs) != rows or not outputs.size:
        raise InputError(
            f"model returned shape {outputs.shape} for {rows:,} rows. It must return one number "
            "per row, or one probability per row and class."
        )
    outputs = outputs.reshape(rows, -1)
    if outputs.shape[1] > limits.CLASSES:
        raise InputError(
            f"model has {outputs.shape[1]:,} classes, and the limit is {limits.CLASSES:,}. "
            "Wrap it in a function that returns the score of interest."
        )
    return outputs


def class_labels(classes: Any) -> tuple[object, ...]:
    """Returns class labels as plain Python values."""
    return tuple(label.item() if isinstance(label, np.generic) else label for label in classes)


def several_targets() -> InputError:
    """Returns the error for a model that predicts several targets at once."""
    return InputError(
        "model predicts several targets at once. Wrap it in a function that returns one of them, "
        "and name that under `model.python`."
    )
