"""Runs that were logged elsewhere."""

from typing import Literal

from woe_lib.explainers.base import MethodOptions


class ImportedOptions(MethodOptions):
    method: Literal["imported"] = "imported"
    path: str
    """A table with the columns `row_id`, `run` and one per feature."""
