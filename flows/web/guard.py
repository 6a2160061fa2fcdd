"""Refuses cross-site requests, foreign host names, open proxies and wrong passwords."""

import hmac
import os
from base64 import b64decode
from dataclasses import dataclass
from urllib.parse import urlsplit

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import PlainTextResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from woe_lib.flows.web.access import HEADER_VARIABLE, PASSWORD_VARIABLE, is_loopback, public_url

_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; style-src 'unsafe-inline'; img-src data:; "
    "form-action 'self'; base-uri 'none'; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    # Addresses hold row ids. With no-referrer, a browser would hide our own forms' origin too.
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-store",
}
_OF_PROXIES = ("forwarded", "via", "x-forwarded-for", "x-forwarded-host", "x-real-ip")


@dataclass(frozen=True)
class Guard:
    """ASGI middleware that refuses unsafe requests, and adds security headers to all responses."""

    app: ASGIApp
    password: str | None

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        refusal = self._refusal(scope) if scope["type"] == "http" else None
        await (refusal or self.app)(scope, receive, send_with_headers)

    def _refusal(self, scope: Scope) -> Response | None:
        headers = Headers(scope=scope)
        # A site can point its own name at this machine, but the browser sends it no password.
        if self.password is None and not is_loopback(_host_name(headers)):
            return PlainTextResponse(
                "This app answers only at localhost or 127.0.0.1. To reach it by another name, "
                f"start it with a password in ${PASSWORD_VARIABLE}.",
                403,
            )
        if self.password is None and _is_proxied(scope, headers) and not _is_logged_in(headers):
            return PlainTextResponse(
                "This request came through a proxy, and nobody has logged in. Start the app with "
                f"a password in ${PASSWORD_VARIABLE}, or the proxy's header in ${HEADER_VARIABLE}.",
                403,
            )
        if is_from_another_site(headers) and not _follows_a_link(scope["method"], headers):
            return PlainTextResponse("This request came from another site, so it is refused.", 403)
        if self.password is not None and not _knows(self.password, headers):
            ask = {"WWW-Authenticate": 'Basic realm="woe-audit", charset="UTF-8"'}
            return PlainTextResponse("Give the app's password, with any user name.", 401, ask)
        return None


def is_from_another_site(headers: Headers) -> bool:
    """Returns whether a request is cross-site.

    Browsers send Sec-Fetch-Site to loopback and over HTTPS, and Origin with any form.
    """
    if site := headers.get("sec-fetch-site"):
        return site not in ("same-origin", "none")
    origin = headers.get("origin")
    ours = {headers.get("host"), urlsplit(public_url()).netloc.lower()} - {""}
    return origin is not None and origin.partition("://")[2] not in ours


def _is_proxied(scope: Scope, headers: Headers) -> bool:
    """Returns whether a proxy shows itself. Older nginx adds no header, but speaks HTTP/1.0."""
    return scope["http_version"] == "1.0" or any(name in headers for name in _OF_PROXIES)


def _is_logged_in(headers: Headers) -> bool:
    return bool(headers.get(os.environ.get(HEADER_VARIABLE, "")))


def _follows_a_link(method: str, headers: Headers) -> bool:
    """Returns whether a link was followed, as from an alert. Its site cannot read the page."""
    return method == "GET" and headers.get("sec-fetch-dest") == "document"


def _host_name(headers: Headers) -> str:
    try:
        return urlsplit(f"//{headers.get('host', '')}").hostname or ""
    except ValueError:
        return ""


def _knows(password: str, headers: Headers) -> bool:
    scheme, _, encoded = headers.get("authorization", "").partition(" ")
    try:
        given = b64decode(encoded).partition(b":")[2]
    except ValueError:
        return False
    return scheme.lower() == "basic" and hmac.compare_digest(given, password.encode())
