"""Blocks for positions in three axes, and for goals about an object that the agent moves."""

import numpy as np

from gndsl.agents.features.block import Block, Columns, numbered
from gndsl.agents.features.positions import TARGET_EMPHASIS
from gndsl.agents.features.scene import AgentFrame, Scene, Values
from gndsl.mdp.task import Task


def _coarse_and_fine(offsets: Values, frame: AgentFrame) -> list[Values]:
    """As `AgentFrame.bearings`, for [n, places, 3]."""
    closeness = 1 / (0.5 + 0.5 * (offsets**2).sum(axis=2, keepdims=True))
    parts = offsets / frame.far, offsets * closeness, closeness
    return [part.reshape(len(offsets), -1) for part in parts]


class Heights(Block):
    """How far each landmark that has a height lies above the agent."""

    def __init__(self, task: Task, columns: Columns) -> None:
        spans, self._agent = task.rule.layout.columns, task.agent_at
        solid = {spans[one.name].start for one in task.plan.space if one.type == "point3"}
        has_height = task.plan.agent is not None and task.plan.agent.type == "point3"
        self._heights = [x + 2 for x in columns.landmarks if x in solid and has_height]
        self.names = [
            n for part in ("above", "just above") for n in columns.named(self._heights, [part])
        ]

    def __call__(self, scene: Scene) -> list[Values]:
        assert self._agent
        above = scene.rows[:, self._heights] - self._agent(scene.rows)[:, 2:]
        steps = np.nan_to_num(above) / scene.frame.stride
        return [steps / scene.frame.far, steps / (0.5 + 0.5 * steps**2)]


class Legs(Block):
    """The way from the agent to the goal's subject, and from that to the target."""

    def __init__(self) -> None:
        self.names = numbered("legs", 20)

    def __call__(self, scene: Scene) -> list[Values]:
        parts = _coarse_and_fine(scene.legs, scene.frame)
        parts.append(np.clip(scene.legs, -1, 1).reshape(len(scene.rows), -1))
        return [TARGET_EMPHASIS * np.concatenate(parts, axis=1)]
