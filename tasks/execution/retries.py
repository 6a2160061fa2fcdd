"""The one rule for trying a task again, which Prefect and `--no-prefect` both follow."""

import errno

RETRY_DELAYS = (1, 5)
_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG, errno.EROFS)
_BAD_PATH = (PermissionError, FileNotFoundError, NotADirectoryError, IsADirectoryError)


def is_transient(error: object) -> bool:
    """Whether the same task may succeed later. An endpoint's client has already `retried`."""
    return isinstance(error, OSError) and not (
        isinstance(error, _BAD_PATH) or error.errno in _NO_ROOM or getattr(error, "retried", False)
    )
