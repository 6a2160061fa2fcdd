"""Models that run in a Python of their own. docs/environments.md says how the parts fit."""

from pathlib import Path
from typing import TYPE_CHECKING

from woe_lib.models.environment.resolve import Environment, resolve_environment
from woe_lib.spec.model import ModelOptions

if TYPE_CHECKING:
    from woe_lib.models.loading import Loaded

__all__ = ["Environment", "open_in_environment", "resolve_environment"]


def open_in_environment(
    environment: Environment, options: ModelOptions, file: Path | None, folder: Path
) -> "Loaded":
    """The model in `file`, or else that of `options.python`. Its worker ends with it."""
    from woe_lib.models.environment.opening import open_model

    return open_model(environment, options, file, folder)
