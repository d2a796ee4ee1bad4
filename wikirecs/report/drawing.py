"""The charts' shared style, and rendering them as SVG or PNG."""

import io
from collections.abc import Sequence
from functools import cache
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from matplotlib.axes import Axes

INK, FAINT, GRID = "#1f2933", "#66727f", "#e6e9ed"
_PALETTE = (
    "#8d99a6", "#0072b2", "#56b4e9", "#e69f00", "#d55e00", "#74b816", "#00866b", "#9a6b3f",
    "#8b5cf6", "#d6409f", "#0f9bab", "#b8a400",
)  # fmt: skip


def colours(models: Sequence[str]) -> dict[str, str]:
    """A colour for each model."""
    return {model: _PALETTE[number % len(_PALETTE)] for number, model in enumerate(models)}


@cache
def _style() -> dict[Any, Any]:
    return {
        "font.size": 9, "text.parse_math": False, "text.color": INK, "axes.labelcolor": FAINT,
        "axes.titlesize": 10, "axes.titleweight": "bold", "axes.titlelocation": "left",
        "axes.titley": 1.02, "axes.edgecolor": GRID, "axes.spines.top": False,
        "axes.spines.right": False, "axes.grid": True, "axes.axisbelow": True, "grid.color": GRID,
        "xtick.color": FAINT, "ytick.color": FAINT, "xtick.major.size": 0, "ytick.major.size": 0,
        "lines.linewidth": 1.6, "svg.fonttype": "none", "svg.hashsalt": "wikirecs",
    }  # fmt: skip


def styled() -> Any:
    """The context in which charts are drawn and saved."""
    from matplotlib import rc_context

    return rc_context(_style())


def panel(title: str, x: str, y: str, size: tuple[float, float] = (3.7, 2.7)) -> "Axes":
    """Create one small chart. Separate ones reflow on a narrow screen, where a grid shrinks."""
    from matplotlib.figure import Figure

    # Fixed margins, since a layout engine draws everything twice.
    width, height = size
    axes = Figure(size).add_axes((0.68 / width, 0.48 / height, 1 - 0.84 / width, 1 - 0.8 / height))
    axes.set(title=title, xlabel=x, ylabel=y)
    axes.xaxis.set_label_coords(0.5, -0.28 / (height - 0.8))
    axes.yaxis.set_label_coords(-0.52 / (width - 0.84), 0.5)
    axes.locator_params(nbins=5)
    return axes


def svg(axes: "Axes") -> str:
    """Render a chart as an inline SVG element."""
    buffer = io.StringIO()
    blank = dict.fromkeys(("Date", "Creator", "Format", "Type"))
    axes.figure.savefig(buffer, format="svg", metadata=blank, transparent=True)  # type: ignore[union-attr]
    text = buffer.getvalue()[buffer.getvalue().index("<svg") :]
    # The style sheet sets these for the reader's colour scheme.
    for colour, name in {INK: "ink", FAINT: "faint", GRID: "line"}.items():
        text = text.replace(f": {colour}", f": var(--{name})")
    return text


def png(axes: "Axes") -> bytes:
    """Render a chart as PNG."""
    buffer = io.BytesIO()
    axes.figure.savefig(buffer, format="png", dpi=110)  # type: ignore[union-attr]
    return buffer.getvalue()
