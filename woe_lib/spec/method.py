"""The options that every explanation method has."""

from typing import Literal

from pydantic import Field

from woe_lib import limits
from woe_lib.spec.options import Options, Whole


class MethodOptions(Options):
    method: str
    engine: Literal["auto", "stock"] = "auto"
    """`stock` makes one plain library call per row and run."""

    @property
    def reusable(self) -> bool:
        """Whether these options pin the results down, so that another audit may reuse them."""
        return True


class BackgroundOptions(MethodOptions):
    background: Whole | None = Field(50, ge=1, le=limits.BACKGROUND_ROWS)
    """The number of training rows that stand in for absent features."""
    resample_background: bool = False
    """Draw a new background for every run."""
