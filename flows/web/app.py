"""The app's addresses."""

from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import HTMLResponse, Response
from starlette.routing import Route
from starlette.types import ASGIApp

from woe_lib.flows.web.guard import Guard
from woe_lib.report.page import page_html
from woe_lib.report.results import completed_folder
from woe_lib.store.layout import Store


def create_app(store: Store, password: str | None, prefect_url: str | None) -> ASGIApp:
    def report(request: Request) -> Response:
        folder = completed_folder(store, request.path_params.get("audit_id"))
        return HTMLResponse(page_html(store, folder))

    routes = [Route("/", report), Route("/audits/{audit_id}", report)]
    return Guard(Starlette(routes=routes), password)
