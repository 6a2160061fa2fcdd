"""Sets the palette and the chart style. matplotlib is imported when the first figure is made.

with figure(4, 3) as drawing:
    drawing.subplots().plot(x, y)
    markup = inline_svg(drawing, "What the chart shows")
"""

import io
import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

from markupsafe import Markup, escape

if TYPE_CHECKING:
    from matplotlib.figure import Figure

INK, MUTED, LINE = "#1c2530", "#566170", "#d9dee5"
# These differ in lightness as well as hue, and no pair is red against green.
BLUE, AMBER, RED, PURPLE, SKY, GREY = (
    "#0b66a8",
    "#eeb03c",
    "#a82a17",
    "#c9a0c8",
    "#86bfe6",
    "#aab2bd",
)
SERIES = (BLUE, AMBER, RED, SKY, PURPLE, GREY)
VERDICTS = {"supported": BLUE, "undecided": AMBER, "contradicted": RED, "degenerate": PURPLE}

_FONT = "DejaVu Sans"
_STYLE: dict[str, Any] = {
    "font.family": _FONT,
    "font.size": 9,
    "text.color": INK,
    "text.parse_math": False,
    "axes.edgecolor": GREY,
    "axes.labelcolor": MUTED,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.axisbelow": True,
    "axes.titlesize": 10,
    "axes.titlelocation": "left",
    "grid.color": LINE,
    "xtick.color": GREY,
    "ytick.color": GREY,
    "xtick.labelcolor": MUTED,
    "ytick.labelcolor": MUTED,
    "legend.frameon": False,
    "svg.fonttype": "none",
    "svg.hashsalt": "woe",
}
# matplotlib's settings belong to the process, so threads take turns with them.
_TURN = threading.RLock()


@contextmanager
def figure(width: float, height: float) -> Iterator["Figure"]:
    """Yields a figure sized in inches. Draw and save it in the block, where the style applies."""
    from matplotlib import style
    from matplotlib.figure import Figure
    from matplotlib.rcsetup import cycler

    colours = {"axes.prop_cycle": cycler(color=SERIES)}
    with _TURN, style.context(["default", _STYLE, colours]), warnings.catch_warnings():
        # The browser, which has more fonts, draws an SVG's text.
        warnings.filterwarnings("ignore", "Glyph .* missing from font")
        yield Figure((width, height), layout="constrained")


def inline_svg(drawing: "Figure", label: str) -> Markup:
    """Returns an `<svg>` element with selectable text. `label` is what a screen reader says."""
    buffer = io.StringIO()
    drawing.savefig(
        buffer, format="svg", metadata=dict.fromkeys(("Date", "Creator", "Format", "Type"))
    )
    body = buffer.getvalue().partition("<svg")[2].replace(f"font-family: '{_FONT}'", "")
    return Markup(f'<svg class="chart" role="img" aria-label="{escape(label)}"{body}')


def png(drawing: "Figure", dpi: int = 130) -> bytes:
    """Returns a figure as PNG bytes."""
    buffer = io.BytesIO()
    drawing.savefig(buffer, format="png", dpi=dpi, metadata={"Software": None})
    return buffer.getvalue()


def drawable(text: str) -> str:
    """Returns text for a PNG, with escapes for the characters that the font cannot draw."""
    from matplotlib.font_manager import findfont, get_font

    known = get_font(findfont(_FONT)).get_charmap()
    return "".join(c if ord(c) in known else c.encode("unicode_escape").decode() for c in text)
