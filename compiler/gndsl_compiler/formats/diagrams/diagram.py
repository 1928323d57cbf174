"""A picture before it has a file format: what is drawn, and how each kind of thing looks."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

Shape = Literal["goal", "circle", "final", "box", "rounded", "diamond"]


class Colours(NamedTuple):
    fill: str
    line: str


INK = "#1f2328"
ARC = "#57606a"
GREY = Colours("#f0f2f4", "#6e7781")
GREEN = Colours("#d9f2dd", "#2c8a46")
WHITE = Colours("#ffffff", GREEN.line)
RED = Colours("#fcdcd9", "#c9453b")
BLUE = Colours("#e0ecfb", "#3a6fb5")
CLUSTER = Colours("#fff7f6", RED.line)
LIT = Colours("#ffd84d", "#a86e00")
ACHIEVED = Colours("#5cc17a", "#17602c")


class Node(NamedTuple):
    """`note` is a tooltip. `cluster` is the name of the cluster around it, if any."""

    name: str
    label: str
    shape: Shape
    colours: Colours
    note: str = ""
    dashed: bool = False
    cluster: str | None = None


class Edge(NamedTuple):
    source: str
    target: str
    label: str = ""
    note: str = ""
    dashed: bool = False


class Cluster(NamedTuple):
    name: str
    label: str
    cluster: str | None


@dataclass
class Diagram:
    """All text is plain, and a line end in a label breaks the line."""

    title: str
    nodes: list[Node] = field(default_factory=list)
    edges: list[Edge] = field(default_factory=list)
    clusters: list[Cluster] = field(default_factory=list)

    def contents(self) -> dict[str | None, list[Node | Cluster]]:
        """What lies directly inside each cluster, and under None what lies in none."""
        inside: dict[str | None, list[Node | Cluster]] = {}
        parts: list[Node | Cluster] = [*self.nodes, *self.clusters]
        for part in parts:
            inside.setdefault(part.cluster, []).append(part)
        return inside


def wrap(pieces: Iterable[str], width: int) -> str:
    """Joins the pieces, starting a new line before each that would pass the width."""
    lines = [""]
    for piece in pieces:
        if lines[-1] and len(lines[-1] + piece) > width:
            lines.append("")
        lines[-1] += piece
    return "\n".join(line.strip() for line in lines)


def clip(text: str, most: int) -> str:
    return text if len(text) <= most else text[: most - 1] + "…"
