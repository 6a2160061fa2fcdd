"""Tells from its words whether a query is one statement that only reads.

A rollback is no guard: some databases have none, and others commit a `DROP` at once. The query is
split into words but not parsed, since a parser would refuse valid SQL that it does not know.
"""

from sqlglot import Dialect
from sqlglot.errors import SqlglotError

from woe_lib.errors import InputError

# SQLAlchemy's names for the dialects that sqlglot names otherwise.
_DIALECTS = {
    "awsathena": "athena",
    "cockroachdb": "postgres",
    "mariadb": "mysql",
    "mssql": "tsql",
    "postgresql": "postgres",
    "teradatasql": "teradata",
}
_OPENINGS = {"SELECT", "WITH", "FROM", "VALUES", "TABLE"}
# These can follow WITH or SELECT, and SQL Server starts another statement without a semicolon.
_WRITES = {"INSERT", "UPDATE", "DELETE", "MERGE", "INTO", "CREATE", "ALTER", "DROP", "TRUNCATE"}
_WRITES |= {"GRANT", "REVOKE", "DENY", "COMMIT", "EXEC", "EXECUTE"}
_FUNCTIONS = {"INSERT", "MERGE", "TRUNCATE"}


def refuse_writes(query: str, dialect: str, label: str) -> None:
    """Raises InputError unless `query`, in the SQLAlchemy `dialect`, is one reading statement."""
    if fault := _fault(query, dialect):
        raise InputError(f"{label} was not sent, as it must be exactly one SELECT. {fault}")


def _fault(query: str, dialect: str) -> str | None:
    reader = (Dialect.get(_DIALECTS.get(dialect, dialect)) or Dialect)()
    try:
        tokens = reader.tokenize(query)
    except SqlglotError:
        return "Close its open quote or comment."
    # Taken from the query, a name or a text keeps its quotes, and so is no keyword.
    words = [(query[token.start : token.end + 1].upper().split() or [""])[0] for token in tokens]
    while words[-1:] == [";"]:
        words.pop()
    if (first := next((word for word in words if word != "("), None)) not in _OPENINGS:
        return f"It starts with {first}." if first else "It is empty."
    if ";" in words:
        return "Remove all but one of its statements."
    for before, word, after in zip(["", *words], words, [*words[1:], ""], strict=False):
        named = before in (".", "AS") or after == "," or (word in _FUNCTIONS and after == "(")
        if word in _WRITES and not named:
            return f"It holds {word}. If that is a name, put it in quotes."
    return None
