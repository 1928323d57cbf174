"""Beliefs, drawn where their sub-goals lie."""

import io
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from matplotlib.collections import PatchCollection
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle
from matplotlib.ticker import MaxNLocator
from scipy.spatial import KDTree  # type: ignore[import-untyped]

from gndsl.files import is_marked
from gndsl.mdp.product import Floats
from gndsl.training.reporting.curves import styled

if TYPE_CHECKING:
    from gndsl.training.refining.verdicts import Verdict

MOST_LABELS = 24
SOFTWARE = "gndsl refine"


def is_heat_map(file: Path) -> bool:
    """A link never is: it could lead from a run that someone else made to any file."""
    return not file.is_symlink() and is_marked(file, f"Software\0{SOFTWARE}")


def draw_beliefs(verdicts: Sequence["Verdict"], trail: Floats) -> bytes:
    """Each verdict must have a position. Where several share one, its best candidate shows."""
    ordered = sorted(verdicts, key=lambda one: (one.verdict in ("keep", "drop"), one.belief))
    shown = {one.position: one for one in ordered}
    places = np.array(list(shown), np.float64)
    everywhere = np.vstack([places, trail])
    side = _cell_size(np.unique(trail if len(trail) > 1 else places, axis=0))

    def squares(centres: Floats) -> list[Rectangle]:
        return [Rectangle((x - side / 2, y - side / 2), side, side) for x, y in centres.tolist()]

    with styled("beliefs"):
        figure = Figure((8, 6), dpi=120, layout="constrained")
        axes = figure.subplots()
        axes.add_collection(PatchCollection(squares(trail), facecolor="#e3e3e3", edgecolor="face"))
        cells = PatchCollection(squares(places), cmap="RdYlBu", clim=(0, 1), edgecolor="#555555")
        cells.set_array([one.belief for one in shown.values()])
        axes.add_collection(cells)
        for (x, y), lines in _labels(verdicts).items():
            axes.text(x, y - side * 0.55, "\n".join(lines), ha="center", va="bottom", fontsize=7)
        (left, top), (right, bottom) = everywhere.min(0) - 2 * side, everywhere.max(0) + 2 * side
        axes.set(xlim=(left, right), ylim=(bottom, top), aspect="equal", xlabel="x", ylabel="y")
        axes.set_title("Belief in each sub-goal. Grey is where the agent has stood.", loc="left")
        axes.grid(False)
        for axis in (axes.xaxis, axes.yaxis):
            axis.set_major_locator(MaxNLocator(integer=True))
        figure.colorbar(cells, ax=axes, label="belief", shrink=0.7)
        picture = io.BytesIO()
        figure.savefig(picture, format="png", metadata={"Software": SOFTWARE})
    return picture.getvalue()


def _labels(verdicts: Sequence["Verdict"]) -> dict[tuple[float, float], list[str]]:
    labels: dict[tuple[float, float], list[str]] = {}
    for one in verdicts:
        wanted = len(verdicts) <= MOST_LABELS or one.verdict == "required"
        # The bundled font has few scripts.
        if wanted and one.position and one.name.isascii():
            labels.setdefault(one.position, []).append(f"{one.name} {one.belief:.2f}")
    return labels


def _cell_size(points: Floats) -> float:
    """The usual gap between neighbours, but large enough to see."""
    if len(points) < 2:
        return 1.0
    gaps = KDTree(points).query(points, k=[2])[0]
    return max(float(np.median(gaps)), float(np.ptp(points, axis=0).max()) / 64)
