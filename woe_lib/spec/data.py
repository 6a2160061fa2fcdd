"""The `data` section of a spec."""

from typing import Annotated

from pydantic import Discriminator, Field, Tag

from woe_lib.spec.options import Names, Options


class Query(Options):
    query: str
    """One DuckDB SELECT. File names in it are relative to the spec."""


Source = Annotated[
    Annotated[str, Tag("<path>")] | Annotated[Query, Tag("<query>")],
    Discriminator(lambda given: "<query>" if isinstance(given, dict | Query) else "<path>"),
]


class DataOptions(Options):
    training: Source | None = None
    """The model's training data, or a sample of it: a file, folder, glob or query."""
    audit: Source | None = None
    """The rows to explain. Default: a held-out 20% of `training` with `train`, else all of it."""
    where: str | None = None
    """A DuckDB condition on the audit table's columns and `prediction`, applied before sampling."""
    score: str | None = None
    """The audit table's column with the score that production logged. Never a feature."""
    target: str | None = None
    """The column to predict. Needed only to train, and never a feature."""
    id: str | None = None
    """The column that becomes row_id. Default: the position among the data rows, from 0."""
    drop: Names = Field(default_factory=list)
    """Columns that are not features."""
    missing: Names = Field(default_factory=list)
    """Markers for a missing value, besides an empty cell."""
    columns: Names | None = None
    """Column names, for a file with no header."""
    categorical: Names = Field(default_factory=list)
    """Number columns that hold categories."""
    groups: dict[str, Names] = Field(default_factory=dict)
    """Columns that count as one feature."""
    segments: Names = Field(default_factory=list)
    """Columns by which results are broken down."""
    expectations: str | None = None
    """A Great Expectations suite in JSON, applied to the audit data."""
