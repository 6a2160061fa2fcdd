"""Defines the `data` section of a spec."""

import re
from typing import Annotated, Any

from pydantic import AfterValidator, Discriminator, Field, Tag

from woe_lib.spec.options import Names, Options


def without_secret(address: str) -> str:
    """Returns `address`, or raises ValueError if it may hold a password or a token.

    A spec is stored and shown, so it may hold no secret. The error does not repeat the address.
    """
    if re.match(r"[\w+]+://(?:[^/@]*:.*@|.*\?[^/]*=)", address.strip()):
        raise ValueError(
            "is an address that may hold a password or a token. Give a bucket's credentials in "
            "its usual environment variables, and a database as {database_env: NAME, query: SQL}."
        )
    return address


def _variable(name: str) -> str:
    if not re.fullmatch(r"[A-Za-z_]\w*", name):
        raise ValueError("must be the name of an environment variable. Put the URL in that.")
    return name


class Query(Options):
    """Reads a table with a DuckDB query."""

    query: str
    """One DuckDB SELECT. File names in it are relative to the spec."""


class Database(Options):
    """Reads a table from a database."""

    database_env: Annotated[str, AfterValidator(_variable)]
    """The environment variable that holds the database's SQLAlchemy URL."""
    query: str
    """One SELECT, in the database's own SQL."""


def _kind(given: Any) -> str:
    if isinstance(given, Database) or (isinstance(given, dict) and set(given) - {"query"}):
        return "<database>"
    return "<query>" if isinstance(given, dict | Query) else "<path>"


Source = Annotated[
    Annotated[str, AfterValidator(without_secret), Tag("<path>")]
    | Annotated[Query, Tag("<query>")]
    | Annotated[Database, Tag("<database>")],
    Discriminator(_kind),
]


class DataOptions(Options):
    """Says where the data comes from, and what role each column has."""

    training: Source | None = None
    """The model's training data, or a sample of it: files, a bucket, a query or a database."""
    audit: Source | None = None
    """The rows to explain. Default: a held-out 20% of `training` with `train`, else all of it."""
    where: str | None = None
    """A DuckDB condition on the audit table's columns and `prediction`, applied before sampling."""
    score: str | None = None
    """The audit table's column with the score that production logged. Never a feature."""
    score_as: str | None = None
    """A DuckDB expression of `prediction` that gives the logged score, such as points."""
    reasons: Source | None = None
    """The table of reason codes: `code`, `feature`, and optionally `wording` and `direction`."""
    target: str | None = None
    """The column to predict. Needed only to train, and never a feature."""
    weight: str | None = None
    """The training column of sample weights, for `train` and for refits. Never a feature."""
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
