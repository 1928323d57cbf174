"""Learning curves: a mean over seeds, in a band that is its 95% interval."""

import io
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter, MaxNLocator, PercentFormatter

from gndsl.mdp.product import Floats
from gndsl.training.confidence import Estimate

# Okabe and Ito's colours, which people with colour blindness can tell apart.
COLOURS = ("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#d55e00", "#56b4e9", "#333333")
DASHES = ("solid", "dashed", "dotted")
MOST_POINTS = 120

Line = tuple[Sequence[float], Sequence[float]]


class Curve(NamedTuple):
    x: Floats
    mean: Floats
    margin: Floats

    @classmethod
    def over(cls, lines: Sequence[Line]) -> "Curve":
        """One line of x and y for each seed. One that ends early keeps its last value."""
        x = np.unique(np.concatenate([xs for xs, _ in lines]))
        x = x[x >= max(xs[0] for xs, _ in lines)]
        if len(x) > MOST_POINTS:
            x = x[np.linspace(0, len(x) - 1, MOST_POINTS).round().astype(int)]
        values = np.array([np.interp(x, xs, ys) for xs, ys in lines])
        mean, margin = np.array([Estimate.of(seeds) for seeds in values.T]).T
        return cls(x, mean, margin)


def pen(index: int) -> tuple[str, str]:
    """The colour and the dashes of a series. Dashes let a curve show through one that covers it."""
    return COLOURS[index % len(COLOURS)], DASHES[index % len(DASHES)]


@contextmanager
def styled(salt: str) -> Iterator[None]:
    """Make and save a figure inside this. Figures on one page need salts that differ."""
    with matplotlib.rc_context():
        matplotlib.rcdefaults()
        matplotlib.rcParams.update(
            {
                "svg.fonttype": "none",
                "svg.hashsalt": salt,
                "font.size": 9,
                "font.sans-serif": ["DejaVu Sans", "Verdana"],
                "axes.spines.top": False,
                "axes.spines.right": False,
                "axes.edgecolor": "#888888",
                "axes.grid": True,
                "grid.color": "#e8e8e8",
                "axes.axisbelow": True,
            }
        )
        yield


def plot(axes: Axes, curves: Sequence[Curve], x_label: str, measure: str, zoom: bool) -> None:
    for index, (x, mean, margin) in enumerate(curves):
        colour, dashes = pen(index)
        marker = "o" if np.isfinite(mean).sum() == 1 else ""
        axes.plot(x, mean, color=colour, linestyle=dashes, linewidth=1.7, marker=marker)
        low, high = mean - margin, mean + margin
        if measure != "return":
            low, high = low.clip(0, 1), high.clip(0, 1)
        axes.fill_between(x, low, high, color=colour, alpha=0.14, linewidth=0)
    axes.set(xlabel=x_label, ylabel=measure)
    axes.set_xlim(0, 1.03 * max(curve.x[-1] for curve in curves) or 1)
    axes.xaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10], integer=x_label != "seconds"))
    if x_label != "seconds":
        axes.xaxis.set_major_formatter(EngFormatter(sep=""))
    if measure != "return":
        # Good agents differ near the top, so the axis starts not far below the lowest mean.
        lowest = np.fmin.reduce(np.concatenate([curve.mean for curve in curves]), initial=1)
        floor = min(max(np.floor(lowest * 5 - 0.25) / 5, 0), 0.6) if zoom else 0
        axes.set_ylim(floor - 0.03 * (1 - floor), 1 + 0.03 * (1 - floor))
    if measure == "success":
        axes.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))


def to_svg(figure: Figure) -> str:
    text = io.StringIO()
    figure.savefig(
        text, format="svg", metadata=dict.fromkeys(("Creator", "Date", "Format", "Type"))
    )
    return text.getvalue()


def chart(curves: Sequence[Curve], x_label: str, measure: str, zoom: bool, salt: str) -> str:
    """It holds none of a user's words: the page sets those, in any script."""
    with styled(salt):
        figure = Figure(figsize=(4, 2.7))
        plot(figure.add_axes((0.16, 0.17, 0.8, 0.8)), curves, x_label, measure, zoom)
        return to_svg(figure)
