"""The two-keys task of Leung et al. (2021)."""

from enum import IntEnum
from typing import Any

from gymnasium import spaces
from minigrid.core.grid import Grid
from minigrid.core.mission import MissionSpace
from minigrid.core.world_object import Door, Goal, Key
from minigrid.minigrid_env import MiniGridEnv

from gndsl.worlds.arguments import whole_number


class Actions(IntEnum):
    """Minigrid's actions, ordered so that the five of this task come first."""

    left = 0
    right = 1
    forward = 2
    pickup = 3
    toggle = 4
    drop = 5
    done = 6


class TwoKeys(MiniGridEnv):  # type: ignore[misc]
    """The exit lies in a corner room with two locked doors. A key cannot be put down again."""

    def __init__(self, size: int = 13, max_steps: int = 300, **kwargs: Any) -> None:
        size, max_steps = whole_number("size", size, 7, 256), whole_number("max_steps", max_steps)
        mission = MissionSpace(mission_func=self._gen_mission)
        super().__init__(mission_space=mission, grid_size=size, max_steps=max_steps, **kwargs)
        self.actions = Actions
        self.action_space = spaces.Discrete(5)

    @staticmethod
    def _gen_mission() -> str:
        return "open either door and get to the goal"

    def _gen_grid(self, width: int, height: int) -> None:
        wall = width // 2
        middle = (wall + width - 1) // 2
        self.grid = Grid(width, height)
        self.grid.wall_rect(0, 0, width, height)
        self.grid.horz_wall(wall, wall)
        self.grid.vert_wall(wall, wall)
        colours = ["yellow", "green"] if self._rand_bool() else ["green", "yellow"]
        for colour, place in zip(colours, [(wall, middle), (middle, wall)], strict=True):
            self.put_obj(Door(colour, is_locked=True), *place)
        self.place_obj(Goal(), top=(wall + 1, wall + 1))

        def in_room(_: MiniGridEnv, place: tuple[int, int]) -> bool:
            return min(place) > wall

        for colour in ("yellow", "green"):
            self.place_obj(Key(colour), reject_fn=in_room)
        self.agent_pos = self.place_obj(None, reject_fn=in_room)
        self.agent_dir = self._rand_int(0, 4)
