"""Lists the supported model libraries. Each is one folder here, and one name in `_FOLDERS`.

A folder's `__init__.py` declares its `LIBRARY` and imports nothing slow. The rest is optional:

files.py: `read(path)` loads a saved model. If it imports nothing from woe_lib and keeps to
    Python 3.8, a model's own Python can run it too.
estimator.py: `wrap(obj)` returns an `Estimator`. Without it, the library's objects are called as
    scikit-learn's are.
trees.py: reads the trees of the library's models, for `estimator.py`.
steadier.py: `steps(learner, rows)` gives the steadier settings that `woe tune` tries.
"""

from dataclasses import dataclass
from functools import cache
from importlib import import_module
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from woe_lib.models.estimator import Estimator

_FOLDERS = (
    "scikit",
    "xgboost",
    "lightgbm",
    "catboost",
    "onnx",
    "imblearn",
    "statsmodels",
    "skops",
    "mlflow",
)


@dataclass(frozen=True, kw_only=True)
class Library:
    """Holds what is known of a model library without importing it.

    modules: the top-level modules that its objects come from.
    distributions: those that its predictions depend on. Audits record their versions.
    extensions: the endings of the files that `files.py` reads.
    install: what to give to `pip install` if it is missing.
    extra: the extra of woe-audit that installs it, if there is one.
    booster: whether it is a gradient-boosting library with a file format of its own.
    runs_user_code: whether it can look up the user's functions by name, unseen by pickling.
    """

    modules: tuple[str, ...]
    distributions: tuple[str, ...]
    install: str
    extensions: tuple[str, ...] = ()
    extra: str | None = None
    booster: bool = False
    runs_user_code: bool = False


@cache
def libraries() -> dict[str, Library]:
    """Returns every library, by the name of its folder."""
    return {name: import_module(f"{__name__}.{name}").LIBRARY for name in _FOLDERS}


def library_with(module: str) -> Library | None:
    """Returns the library that a top-level module belongs to, if it is one of ours."""
    return next((each for each in libraries().values() if module in each.modules), None)


def library_of(obj: Any) -> str:
    """Returns the top-level module that defines the object's class."""
    return type(obj).__module__.partition(".")[0]


def is_booster(module: str) -> bool:
    """Returns whether a top-level module is that of a gradient-boosting library."""
    library = library_with(module)
    return library is not None and library.booster


def wrap(obj: Any) -> "Estimator":
    """Returns a fitted estimator behind the `estimator.py` of its library."""
    own = (name for name, each in libraries().items() if library_of(obj) in each.modules)
    modules = (f"{__name__}.{name}.estimator" for name in (*own, "scikit"))
    estimator: Estimator = import_module(next(filter(find_spec, modules))).wrap(obj)
    return estimator
