"""Where the app may listen, and the password that it then needs."""

import os
from ipaddress import ip_address

from woe_lib.errors import InputError

PASSWORD_VARIABLE = "WOE_PASSWORD"


def password_for(host: str) -> str | None:
    """The password in the environment. Only loopback may go without one."""
    password = os.environ.get(PASSWORD_VARIABLE) or None
    if password is None and not is_loopback(host):
        raise InputError(
            f'--host "{host}" would show every audited row to other machines. Set a password in '
            f"${PASSWORD_VARIABLE}, or leave --host out."
        )
    return password


def is_loopback(host: str) -> bool:
    """No name but localhost counts, since any other may lead elsewhere tomorrow."""
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"
