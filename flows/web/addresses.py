"""The addresses of the pages."""

from urllib.parse import quote, urlencode


def audit(audit_id: str, tab: str = "", **query: object) -> str:
    given = urlencode({key: value for key, value in query.items() if value not in (None, "")})
    return f"/audits/{quote(audit_id, safe='')}{tab and '/'}{tab}{given and '?'}{given}"


def row(audit_id: str, row_id: str, **query: object) -> str:
    # Browsers take these for folders, however they are quoted.
    if row_id in ("", ".", ".."):
        return audit(audit_id, "row", id=row_id, **query)
    return audit(audit_id, f"rows/{quote(row_id, safe='')}", **query)


def compare(before: str, now: str) -> str:
    return f"/compare/{quote(before, safe='')}/{quote(now, safe='')}"
