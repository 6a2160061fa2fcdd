"""The spec's `notify` section."""

from typing import Literal

from pydantic import Field

from woe_lib.spec.options import Options


class Notify(Options):
    webhook_env: str = Field(pattern=r"^[A-Za-z_]\w*$")
    """The name of the environment variable that holds the webhook's URL."""
    format: Literal["slack", "teams"] = "slack"
    """`slack` posts a `text`, which most chat services take. `teams` posts an Adaptive Card."""
