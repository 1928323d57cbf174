"""The four-rooms task of Leung et al. (2021)."""

import math
from typing import Any

import numpy as np

from gndsl.worlds.arguments import whole_number
from gndsl.worlds.miniworld import walls
from gndsl.worlds.miniworld.headless import import_miniworld

import_miniworld(draw=False)

from miniworld.entity import Box  # noqa: E402
from miniworld.envs.fourrooms import FourRooms as Layout  # noqa: E402
from miniworld.params import DEFAULT_PARAMS  # noqa: E402

from gndsl.worlds.miniworld.sharing import frame_buffer  # noqa: E402

STEP = 0.6
TURN = 10, 30  # degrees
REACH = 1.5
SPACING = 2.5

_PARAMS = DEFAULT_PARAMS.copy()
_PARAMS.set("forward_step", STEP)
_PARAMS.set("turn_step", sum(TURN) / 2, *TURN)


class FourRooms(Layout):  # type: ignore[misc]
    """A yellow, a blue and a green box in Miniworld's four rooms. A box vanishes when reached.

    The episode ends when none is left, and pays only if green was the last.
    """

    rooms: list[Any]
    wall_segs: Any
    intersect = walls.intersect

    def __init__(self, max_steps: int = 300, **kwargs: Any) -> None:
        max_steps = whole_number("max_steps", max_steps)
        self._layout: tuple[Any, Any] | None = None
        self._boxes: dict[Any, tuple[float, float]] = {}
        super().__init__(params=_PARAMS, **kwargs)
        self.max_episode_steps = max_steps
        height, width, _ = self.observation_space.shape
        self.obs_fb = frame_buffer(width, height, samples=1)
        self._ezpickle_kwargs = {"max_steps": max_steps, **kwargs}

    def _gen_world(self) -> None:
        # Building the rooms takes as long as a hundred steps, and only their textures can vary.
        if self._layout is None or self.domain_rand:
            super()._gen_world()
            del self.box
            self._layout = self.rooms, self.wall_segs
            super()._render_static()
        self.rooms, self.wall_segs = self._layout
        self.entities: list[Any] = []
        self._boxes = {}
        for colour in ("green", "yellow", "blue"):
            box = Box(colour)
            self._boxes[box] = self._scatter(box, self.rooms[:4], SPACING)
            # Any larger, it could block the very step that brings it within reach.
            box.radius = REACH - STEP - self.agent.radius
        green = self.entities[0].pos
        others = [room for room in self.rooms[:4] if not _holds(room, green)]
        self._scatter(self.agent, others, REACH)

    def _render_static(self) -> None:
        """The walls of the last episode still stand."""

    def _scatter(self, entity: Any, rooms: list[Any], clearance: float) -> tuple[float, float]:
        """Put it anywhere in the rooms that is `clearance` from every box."""
        margin = entity.radius
        while True:
            which, across, down, turn = self.np_random.random(4).tolist()
            room = rooms[int(which * len(rooms))]
            x = float(room.min_x + margin + across * (room.max_x - room.min_x - 2 * margin))
            z = float(room.min_z + margin + down * (room.max_z - room.min_z - 2 * margin))
            if all(math.dist((x, z), other) >= clearance for other in self._boxes.values()):
                self.place_entity(entity, pos=np.array((x, 0, z)), dir=(turn - 0.5) * math.tau)
                return x, z

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        self.step_count += 1
        agent = self.agent
        x, _, z = agent.pos.tolist()
        if action == 2:
            ahead = x + STEP * math.cos(agent.dir), z - STEP * math.sin(agent.dir)
            if not walls.obstacle(self, agent, *ahead, agent.radius):
                x, z = ahead
                agent.pos = np.array((x, 0, z))
        elif action in (0, 1):
            degrees = TURN[0] + (TURN[1] - TURN[0]) * self.np_random.random()
            self.turn_agent(-degrees if action else degrees)
        else:
            raise ValueError(f"The actions are 0, 1 and 2, not {action!r}.")
        reward = 0.0
        for box, place in list(self._boxes.items()):
            if math.dist((x, z), place) < REACH:
                del self._boxes[box]
                self.entities.remove(box)
                if box.color == "green" and not self._boxes:
                    reward = self._reward()
        truncated = self.step_count >= self.max_episode_steps
        return self.render_obs(), reward, not self._boxes, truncated, {}


def _holds(room: Any, place: Any) -> bool:
    return bool(room.min_x < place[0] < room.max_x and room.min_z < place[2] < room.max_z)
