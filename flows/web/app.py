"""Routes each URL to its page, and shows an error page when one fails."""

from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress
from threading import Thread
from urllib.parse import quote

from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.convertors import PathConvertor, register_url_convertor
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import RedirectResponse, Response
from starlette.routing import Route
from starlette.types import ASGIApp, Receive, Scope, Send

from woe_lib.errors import InputError
from woe_lib.flows.web import addresses, audits, compare, downloads, find, portfolio, rows, signing
from woe_lib.flows.web.decisions import search
from woe_lib.flows.web.guard import Guard
from woe_lib.flows.web.reports import Reports
from woe_lib.flows.web.site import Site
from woe_lib.report.templating import compile_all
from woe_lib.store.layout import Store
from woe_lib.store.races import retry_if_audit_deleted

_PAGES: dict[str, Callable[..., Response]] = {
    "/": portfolio.portfolio,
    "/find": find.find,
    "/audits/{audit_id}": audits.report,
    "/audits/{audit_id}/history": audits.history,
    "/audits/{audit_id}/rows": rows.listing,
    "/audits/{audit_id}/rows.csv": rows.download,
    "/audits/{audit_id}/rows.xlsx": rows.download,
    "/audits/{audit_id}/rows/{row_id:any_text}": rows.one,
    "/audits/{audit_id}/row": rows.by_id,
    "/audits/{audit_id}/downloads": downloads.listing,
    "/audits/{audit_id}/downloads/report.html": downloads.report,
    "/audits/{audit_id}/downloads/{file}": downloads.table,
    "/audits/{audit_id}/sign": signing.form,
    "/compare": compare.chosen,
    "/compare/{before}/{now}": compare.compare,
}
_TITLES = {404: "Not found", 409: "This cannot be shown", 500: "Something went wrong"}


class _AnyText(PathConvertor):
    """Matches any text in a URL. Starlette's own `path` stops at a line break."""

    regex = r"[\s\S]+"


register_url_convertor("any_text", _AnyText())


def create_app(
    store: Store, password: str | None = None, prefect_url: str | None = None
) -> ASGIApp:
    """Returns the web app for a store, behind the `Guard`."""
    site = Site(store, prefect_url, Reports(store))

    @asynccontextmanager
    async def starting(_: Starlette) -> AsyncIterator[None]:
        site.reports.prepare()
        Thread(target=_warm_up, args=[store], daemon=True).start()
        yield

    def route(path: str, page: Callable[..., Response]) -> Route:
        def answer(request: Request) -> Response:
            return retry_if_audit_deleted(store, lambda: page(site, request, **request.path_params))

        return Route(path, answer)

    async def sign(request: Request) -> Response:
        fields = await signing.read_form(request)
        return await run_in_threadpool(signing.submit, site, request, fields, **request.path_params)

    def problem(_: Request, error: Exception) -> Response:
        if isinstance(error, HTTPException):
            status, message = error.status_code, error.detail
        elif isinstance(error, InputError | OSError):
            status, message = 409, str(error)
        else:
            status, message = 500, "The terminal that runs the app has the details."
        return site.page("problem", status, title=_TITLES.get(status, "Refused"), message=message)

    routes = [route(path, page) for path, page in _PAGES.items()]
    routes.append(Route("/audits/{audit_id}/sign", sign, methods=["POST"]))
    routes.append(Route("/{path:path}/", _without_slash))
    handlers = dict.fromkeys((HTTPException, InputError, OSError, Exception), problem)
    app = Starlette(routes=routes, exception_handlers=handlers, lifespan=starting)
    # Starlette's own redirect names the host that it saw, which behind a proxy is 127.0.0.1.
    app.router.redirect_slashes = False

    async def under_prefix(scope: Scope, receive: Receive, send: Send) -> None:
        """Answers with or without the prefix, since a proxy may keep it or take it off."""
        await app({**scope, "root_path": addresses.home().rstrip("/")}, receive, send)

    return Guard(under_prefix, password)


def _warm_up(store: Store) -> None:
    """Does once what the first request for each page, and the first search, would wait for."""
    compile_all("woe_lib.flows.web")
    with suppress(InputError, OSError):
        search(store, "")


def _without_slash(request: Request) -> Response:
    path, query = quote(request.path_params["path"].strip("/")), request.url.query
    return RedirectResponse(addresses.home(f"{path}{query and '?'}{query}"))
