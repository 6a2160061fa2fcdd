"""Decides where the app may listen, and whether it needs a password there."""

import os
import re
from ipaddress import ip_address

from woe_lib.errors import InputError

PASSWORD_VARIABLE = "WOE_PASSWORD"
HEADER_VARIABLE = "WOE_USER_HEADER"
URL_VARIABLE = "WOE_PUBLIC_URL"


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
    if password is None and public_url() and not os.environ.get(HEADER_VARIABLE):
        raise InputError(
            f"${URL_VARIABLE} would show every audited row to other machines. Set a password in "
            f"${PASSWORD_VARIABLE}, or name the proxy's login header in ${HEADER_VARIABLE}."
        )
    return password


def public_url() -> str:
    """Returns the address at which a proxy offers the app, with no slash at its end, or ""."""
    url = os.environ.get(URL_VARIABLE, "").strip().rstrip("/")
    if url and not re.fullmatch(r"https?://[^/@?#\s]+(/[\w.~-]+)*", url, re.ASCII):
        raise InputError(
            f"${URL_VARIABLE} is not a plain address. Write it as https://risk.example/woe."
        )
    return url


def is_loopback(host: str) -> bool:
    """Returns whether `host` is a loopback address or localhost. Other names could be repointed."""
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"
