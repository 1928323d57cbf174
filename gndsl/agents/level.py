"""One level of an agent: what it is shown, and its action values."""

from collections.abc import Mapping
from typing import Any, ClassVar

from numpy.typing import NDArray

from gndsl.agents.encoder import Encoded, Encoder
from gndsl.agents.plain import Keys, PlainEncoder
from gndsl.agents.q import NetworkQ, Q
from gndsl.agents.settings import Settings
from gndsl.agents.table import TableQ
from gndsl.checkpointable import Arrays, Checkpointable
from gndsl.mdp.task import Task

ACTION_MEMORY = 100_000
"""A table forgets old tries of an action only slowly, since the world does not change."""


class Level(Checkpointable):
    saved: ClassVar[tuple[str, ...]] = ("encoder", "q")
    encoder: Encoder
    q: Q

    def weights(self) -> Arrays:
        """A copy of what a trained agent needs to act."""
        return self.q.weights() | self.encoder.state()

    def load_weights(self, weights: Mapping[str, NDArray[Any]]) -> None:
        self.q.load_weights(weights)
        self.encoder.restore(weights)


def make_encoder(
    task: Task,
    settings: Settings,
    skills: int = 0,
    overview: bool = False,
    augmented: bool = True,
    gated: bool = False,
) -> Encoder:
    if settings.table:
        return Keys(task, augmented=augmented)
    if not settings.aids:
        return PlainEncoder(task, skills=skills, augmented=augmented)
    return Encoder(
        task, view=settings.view, skills=skills, overview=overview, augmented=augmented, gated=gated
    )


def action_values(
    task: Task,
    settings: Settings,
    example: Encoded,
    seed: int,
    hope: float,
    fade: float | None = None,
) -> Q:
    """Values for the world's actions. `hope` is for a table, and `fade` for a network."""
    actions = len(task.interface.actions)
    if settings.table:
        return TableQ(example, actions, ACTION_MEMORY, hope, doubt=not task.interface.repeatable)
    return NetworkQ(example, actions, settings, seed, fade if settings.aids else None)
