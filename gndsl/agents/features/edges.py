"""The circles that a spec draws round landmarks, as with `near(agent, box, 1.5)`."""

import numpy as np

from gndsl.agents.features.block import Block, Columns
from gndsl.agents.features.scene import Scene, Values
from gndsl.mdp.task import Task
from gndsl_compiler.plan import Expr, walk

MOST_CIRCLES = 16
EMPHASIS = 1.5
FADE_STEPS = 2
PARTS = ("edge", "edge ahead", "edge aside", "entered by a step")


class Edges(Block):
    """A sense of each circle's edge.

    Whether one step crosses it can decide an episode, and a landmark's offset hardly shows that.
    """

    def __init__(self, task: Task, columns: Columns) -> None:
        landmarks, spans = columns.landmarks, task.rule.layout.columns
        order = {n: landmarks.index(c.start) for n, c in spans.items() if c.start in landmarks}
        found = sorted({(order[name], r) for name, r in circles(task) if name in order})[
            :MOST_CIRCLES
        ]
        self._centres = centres = [landmark for landmark, _ in found]
        self._radii = np.array([r / task.interface.stride for _, r in found], np.float32)
        self.names = [
            name
            for part in PARTS
            for at, centre in enumerate(centres)
            for name in columns.named([landmarks[centre]], [f"{part} {centres[:at].count(centre)}"])
        ]

    def __call__(self, scene: Scene) -> list[Values]:
        offsets = scene.landmarks.offsets[:, self._centres]
        shown = scene.landmarks.present[:, self._centres] * np.float32(EMPHASIS)
        away = np.abs(offsets)
        edge = shown * np.exp(np.minimum(self._radii - away, 0) / FADE_STEPS)
        toward = offsets * (edge / np.maximum(away, 0.1))
        return [edge, toward.real, toward.imag, shown * (np.abs(offsets - 1) < self._radii)]


def circles(task: Task) -> set[tuple[str, float]]:
    """Each feature and radius that the spec holds the agent's distance to."""
    parts = (part for predicate in task.plan.predicates for part in walk(predicate))
    return set(filter(None, (_circle(part, task.plan.agent) for part in parts)))


def _circle(test: Expr, agent: Expr | None) -> tuple[str, float] | None:
    """The landmark and radius, if this compares the agent's distance from one with a constant."""
    if test.op not in ("lt", "le", "gt", "ge"):
        return None
    for distance, radius in (test.args, test.args[::-1]):
        if distance.op == "distance" and radius.value is not None and agent in distance.args:
            other = distance.args[distance.args[0] == agent]
            return (other.name, radius.value) if other.name else None
    return None
