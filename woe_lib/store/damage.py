"""What to do about a file of the store that cannot be read."""

import re
from collections.abc import Callable

_RESULT = re.compile(r"audits.(\d{8}-\d{6}-[0-9a-f]{6}).results.\w+\.parquet")
_CACHED = re.compile(r"cache.([a-z]+-[0-9a-f]{32}).\w+\.parquet")


def result_remedy(text: str) -> str | None:
    """If `text` names one of an audit's own tables, which nothing can rebuild."""
    if not (found := _RESULT.search(text)):
        return None
    return f"Restore it from a backup, or give up that audit with `woe forget {found[1]}`."


def cache_remedy(text: str, user_of: Callable[[str], str]) -> str | None:
    """If `text` names a cached table. `user_of` finds an audit that uses a cache folder."""
    if not (found := _CACHED.search(text)):
        return None
    return (
        "Restore it from a backup, run that audit again on the same inputs, or give the audit up "
        f"with `woe forget {user_of(found[1])}`."
    )
