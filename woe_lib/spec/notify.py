"""Defines the `notify` section of a spec."""

from typing import Literal

from pydantic import Field

from woe_lib.spec.options import Options


class Notify(Options):
    """Says which webhook receives notifications, and in what format."""

    webhook_env: str = Field(pattern=r"^[A-Za-z_]\w*$")
    """The name of the environment variable that holds the webhook's URL."""
    format: Literal["slack", "teams"] = "slack"
    """`slack` posts a `text`, which most chat services take. `teams` posts an Adaptive Card."""
