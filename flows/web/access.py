"""Decides where the app may listen, and whether it needs a password there."""

import os
from ipaddress import ip_address

from woe_lib.errors import InputError

PASSWORD_VARIABLE = "WOE_PASSWORD"


def password_for(host: str) -> str | None:
    """Returns $WOE_PASSWORD or None.

    Raises InputError if it is unset and `host` is not loopback.
    """
    password = os.environ.get(PASSWORD_VARIABLE) or None
    if password is None and not is_loopback(host):
        raise InputError(
            f'--host "{host}" would show every audited row to other machines. Set a password in '
            f"${PASSWORD_VARIABLE}, or leave --host out."
        )
    return password


def is_loopback(host: str) -> bool:
    """Returns whether `host` is a loopback address or localhost. Other names could be repointed."""
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"
