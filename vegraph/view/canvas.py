"""What every figure and page shares: colours, style, users' names as plain text, and saving."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any

import matplotlib
from cycler import cycler
from jinja2 import Environment, PackageLoader, StrictUndefined
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from vegraph.base.errors import InputError
from vegraph.base.table import plain
from vegraph.io.atomic import write_bytes

# Okabe and Ito's colours, which readers with any common colour blindness can tell apart.
BLUE, ORANGE, GREEN, RED = "#0072B2", "#E69F00", "#009E73", "#D55E00"
PURPLE, SKY, YELLOW = "#CC79A7", "#56B4E9", "#F0E442"
INK, GREY, FAINT = "#22272E", "#6B7480", "#D9DEE4"
PALETTE = (BLUE, ORANGE, GREEN, RED, PURPLE, SKY, INK, YELLOW)
MARKERS = ("o", "s", "^", "D", "v", "P", "X")  # seven against eight colours, so that pairs do not repeat
PICTURE_FORMATS = ("png", "svg", "pdf")

_STYLE: dict[Any, Any] = {
    "font.size": 11,
    "text.usetex": False,
    "text.parse_math": True,
    "text.color": INK,
    "axes.prop_cycle": cycler(color=PALETTE),
    "axes.titlesize": 13,
    "axes.titleweight": "bold",
    "axes.titlelocation": "left",
    "axes.labelcolor": INK,
    "axes.edgecolor": GREY,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.axisbelow": True,
    "grid.color": FAINT,
    "xtick.color": GREY,
    "ytick.color": GREY,
    "xtick.labelcolor": INK,
    "ytick.labelcolor": INK,
    "legend.frameon": False,
    "svg.fonttype": "none",
    "svg.hashsalt": "vegraph",
    "pdf.fonttype": 42,
}
_NO_DATE: dict[str, dict[str, Any]] = {"png": {}, "svg": {"Date": None}, "pdf": {"CreationDate": None}}


@contextmanager
def styled() -> Iterator[None]:
    """The project's style, inside the block alone. It also decorates a function: ``@styled()``."""
    with matplotlib.rc_context(_STYLE):
        yield


def literal(name: object) -> str:
    """A name that matplotlib draws as it is: no mathematics, and not dropped from a legend."""
    text = plain(str(name)).replace("$", r"\$")
    return "\N{ZERO WIDTH SPACE}" + text if text.startswith("_") else text


class NotebookFigure(Figure):
    """A figure that a notebook shows even where pyplot has never been used."""

    def _repr_png_(self) -> bytes:
        return picture_bytes(self, "png", 80)


def new_figure(width: float = 7.0, height: float = 4.5) -> Figure:
    """A figure, sized in inches, that pyplot does not know of: for files and pages."""
    return NotebookFigure(figsize=(width, height), layout="constrained")


def axes_or_new(ax: Axes | None, width: float = 7.0, height: float = 4.5) -> Axes:
    """The given Axes, or else one in a new pyplot figure, which a notebook or ``plt.show()`` displays."""
    if ax is not None:
        return ax
    from matplotlib import pyplot

    return pyplot.figure(figsize=(width, height), layout="constrained").add_subplot()


def picture_format(path: str | Path) -> str:
    extension = Path(path).suffix[1:].lower()
    if extension not in PICTURE_FORMATS:
        raise InputError(f"{path}: the name of a picture ends in .png, .svg or .pdf")
    return extension


@styled()
def picture_bytes(figure: Figure, extension: str = "png", dpi: float = 150) -> bytes:
    """The figure as a file's content, the same at every run."""
    buffer = io.BytesIO()
    figure.savefig(buffer, format=extension, dpi=dpi, facecolor="white", metadata=_NO_DATE[extension])
    return buffer.getvalue()


def save_figure(figure: Figure, path: str | Path, dpi: float = 150) -> None:
    write_bytes(path, picture_bytes(figure, picture_format(path), dpi))


def render_page(template: str, **context: Any) -> str:
    """Fill a template from ``view/templates``. Every value is escaped unless it is ``Markup``."""
    return _templates().get_template(template).render(context)


@cache
def _templates() -> Environment:
    return Environment(
        loader=PackageLoader("vegraph.view"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
