"""Whether a Prefect API that the user names is taken to be up."""

from contextlib import nullcontext

import pytest
from prefect.settings import PREFECT_API_URL, temporary_settings

from support.http import Reply, serving
from woe_lib.errors import InputError
from woe_lib.flows.serving.server import configured_api


@pytest.mark.parametrize(("hello", "health", "up"), [(404, 200, 1), (404, 404, 0), (401, 200, 0)])
def test_an_api_with_no_hello_is_up_if_it_is_healthy(hello, health, up):
    def answer(request):
        return Reply(True, {"/api/hello": hello, "/api/health": health}.get(request.path, 404))

    with (
        serving(answer) as server,
        temporary_settings({PREFECT_API_URL: f"{server.url}/api"}),
        nullcontext() if up else pytest.raises(InputError, match=f"status {hello}"),
    ):
        assert configured_api() == f"{server.url}/api"
