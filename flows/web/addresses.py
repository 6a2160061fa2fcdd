"""Builds the URLs of the web app's pages."""

from urllib.parse import quote, urlencode, urlsplit

from woe_lib.flows.web.access import public_url


def home(path: str = "") -> str:
    """Returns the URL of the portfolio, or of `path` below it, under any proxy's prefix."""
    return f"{urlsplit(public_url()).path}/{path}"


def audit(audit_id: str, tab: str = "", **query: object) -> str:
    """Returns the URL of an audit, or of one of its tabs. Empty query values are left out."""
    given = urlencode({key: value for key, value in query.items() if value not in (None, "")})
    return home(f"audits/{quote(audit_id, safe='')}{tab and '/'}{tab}{given and '?'}{given}")


def row(audit_id: str, row_id: str, **query: object) -> str:
    """Returns the URL of one row of an audit."""
    # Browsers take these for folders, however they are quoted.
    if row_id in ("", ".", ".."):
        return audit(audit_id, "row", id=row_id, **query)
    return audit(audit_id, f"rows/{quote(row_id, safe='')}", **query)


def compare(before: str, now: str) -> str:
    """Returns the URL of the comparison of two audits."""
    return home(f"compare/{quote(before, safe='')}/{quote(now, safe='')}")
