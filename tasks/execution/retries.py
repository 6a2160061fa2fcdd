"""Decides when a task is retried, for both Prefect and `--no-prefect`."""

import errno

RETRY_DELAYS = (1, 5)
_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG, errno.EROFS)
_BAD_PATH = (PermissionError, FileNotFoundError, NotADirectoryError, IsADirectoryError)


def is_transient(error: object) -> bool:
    """Returns whether a retry may succeed. It is False if an endpoint's client has `retried`."""
    return isinstance(error, OSError) and not (
        isinstance(error, _BAD_PATH) or error.errno in _NO_ROOM or getattr(error, "retried", False)
    )
