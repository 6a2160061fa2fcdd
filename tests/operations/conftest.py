import pytest

from operations.harness import held_spec, logged_spec, receiving, serving


@pytest.fixture(scope="package")
def server(tmp_path_factory):
    """One `woe serve` for every test that does not stop it."""
    folder = tmp_path_factory.mktemp("served")
    specs = [
        logged_spec(folder, "form", top="b"),
        logged_spec(folder, "weekly", top="<script>", schedule="0 6 * * 1", timezone="Asia/Tokyo"),
        held_spec(folder, "held", notify={"webhook_env": "HOOK"}),
    ]
    with (
        receiving() as webhook,
        serving(folder, *specs, HOLD=folder / "hold", HOOK=webhook.url) as served,
    ):
        served.webhook = webhook
        yield served
