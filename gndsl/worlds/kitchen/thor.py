"""AI2-THOR's own kitchens, FloorPlan1 to FloorPlan30."""

import logging
import math
import os
import re
import shlex
import shutil
from collections.abc import Iterable
from pathlib import Path
from typing import Any, NoReturn

import numpy as np
from numpy.typing import NDArray

from gndsl.worlds.kitchen.base import (
    CLOSE,
    IMAGE_SIDE,
    SWITCH_OFF,
    Kitchen,
    Names,
    depth_bytes,
    listed,
)
from gndsl.worlds.kitchen.floor import GRID, REACH, Floor, Stance
from gndsl.worlds.kitchen.plan import FloorPlan, Start
from gndsl.worlds.kitchen.things import Thing, millimetres, xyz
from gndsl.worlds.kitchen.unity import Unity, UnityLostError, import_ai2thor
from gndsl_compiler.errors import GndslError

SCENES = tuple(f"FloorPlan{number}" for number in range(1, 31))
LAUNCHES = 3
"""How many times in a row Unity may be lost before an episode has started."""

_MOVES = ("MoveAhead", "RotateLeft", "RotateRight")
_PLACINGS = 50

_log = logging.getLogger("gndsl")


class ThorKitchen(Kitchen):
    """Unity starts at the first reset. The arguments from `platform` on are `Controller`'s."""

    def __init__(
        self,
        scenes: Names | int = SCENES,
        open: Names | None = None,
        on: Names | None = None,
        max_steps: int = 200,
        pixels: bool = False,
        render_mode: str | None = None,
        platform: str | None = None,
        x_display: str | int | None = None,
        gpu_device: int | None = None,
        local_executable_path: str | os.PathLike[str] | None = None,
        server_timeout: float = 60,
        server_start_timeout: float = 300,
    ) -> None:
        super().__init__(open, on, max_steps, pixels, render_mode)
        self._scenes = _scene_names(scenes)
        self._settings: dict[str, Any] = {
            "platform": _platform(platform),
            "x_display": None if x_display is None else str(x_display),
            "gpu_device": gpu_device,
            "local_executable_path": _command(local_executable_path),
            "server_timeout": _seconds("server_timeout", server_timeout),
            "server_start_timeout": _seconds("server_start_timeout", server_start_timeout),
            "agentMode": "default",
            "gridSize": GRID,
            "snapToGrid": True,
            "rotateStepDegrees": 90,
            "visibilityDistance": REACH,
            "fieldOfView": 90,
        }
        self._images = pixels
        self._unity: Unity | None = None
        self._floors: dict[str, Floor] = {}

    def use_camera(self) -> None:
        if not self._images:
            self._images = True
            self.close()

    def close(self) -> None:
        if self._unity:
            self._unity.stop()
            self._unity = None

    def _launch(self, scene: str) -> Unity:
        settings = {**self._settings, "scene": scene, "headless": not self._images}
        if self._images:
            settings |= {"width": IMAGE_SIDE, "height": IMAGE_SIDE, "renderDepthImage": True}
        elif not (settings["x_display"] or os.environ.get("DISPLAY")):
            # With no images Unity uses no display, but the controller insists on a name for one.
            settings["x_display"] = "0"
        return Unity(settings)

    # Starting an episode

    def _begin(self, episode: int) -> None:
        scene = self._scenes[episode % len(self._scenes)]
        seed = self.np_random.integers(2**63)
        for _ in range(LAUNCHES):
            try:
                self._unity = self._unity or self._launch(scene)
                self._set_up(self._unity, scene, np.random.default_rng(seed))
            except UnityLostError as error:
                self._unity, cause = None, error
            except GndslError:
                self.close()
                raise
            else:
                return
        raise GndslError(
            f"Unity failed {LAUNCHES} times to start {scene}: {cause}. "
            "Its log is ~/.ai2thor/log/unity.log."
        )

    def _set_up(self, unity: Unity, scene: str, rng: np.random.Generator) -> None:
        event = unity.reset(scene)
        if scene not in self._floors:
            self._floors[scene] = self._reachable(unity) or _no_start(scene)
        self._take(event, scene, self._floors[scene])
        plan, height = self.plan, event.metadata["agent"]["position"]["y"]
        start = plan.draw_start(self.chores, rng)
        self._prepare(unity, start)
        # An open door takes up floor, and may shut the agent in.
        for _ in range(_PLACINGS):
            i, j, quarter = plan.draw_start(self.chores, rng).stance
            event = unity.step(
                "Teleport",
                position=xyz((i * GRID, height, j * GRID)),
                rotation=xyz((0, (90 - 90 * quarter) % 360, 0)),
                horizon=0,
                standing=True,
            )
            if event and (floor := self._reachable(unity)):
                self._take(event, scene, floor)
                region = set(floor.cells)
                things = [self.plan.things[thing.id] for thing in (*start.open, *start.on)]
                if all(self.plan.within_reach(thing, region) for thing in things):
                    return
        _no_start(scene)

    def _prepare(self, unity: Unity, start: Start) -> None:
        orders = [("OpenObject", thing) for thing in start.open if thing not in self.open]
        orders += [("ToggleObjectOn", thing) for thing in start.on if thing not in self.on]
        for action, thing in orders:
            event = unity.step(action, objectId=thing.id, forceAction=True)
            if not event:
                raise GndslError(
                    f"In {self.plan.name}, {action} failed on {thing.id}: "
                    f"{event.metadata['errorMessage']}"
                )

    def _reachable(self, unity: Unity) -> Floor | None:
        event = unity.step("GetReachablePositions")
        places = event.metadata["actionReturn"] if event else None
        return Floor(_stance(place, 0)[:2] for place in places) if places else None

    # Stepping

    def _act(self, action: int) -> bool:
        if self._unity is None:
            return False
        try:
            if action not in (CLOSE, SWITCH_OFF):
                self._take(self._unity.step(_MOVES[action]), self.plan.name, self.plan.floor)
            elif action == CLOSE and self.to_close:
                event = self._unity.step("CloseObject", objectId=self.to_close.id)
                floor = self._reachable(self._unity) if event else None
                self._take(event, self.plan.name, floor or self.plan.floor)
            elif action == SWITCH_OFF and self.to_switch_off:
                event = self._unity.step("ToggleObjectOff", objectId=self.to_switch_off.id)
                self._take(event, self.plan.name, self.plan.floor)
        except UnityLostError as error:
            _log.warning("Unity was lost in %s, and will restart: %s.", self.plan.name, error)
            self._unity = None
            return False
        return True

    def _take(self, event: Any, scene: str, floor: Floor) -> None:
        self._event = event
        self._objects = {found["objectId"]: found for found in event.metadata["objects"]}
        agent = event.metadata["agent"]
        place, yaw = agent["position"], agent["rotation"]["y"]
        self.stance = _stance(place, yaw)
        self.pose = *millimetres(place)[::2], math.radians(round(90 - yaw) % 360)
        if self.stance[:2] not in floor.free:
            floor = Floor([*floor.cells, self.stance[:2]])
        self.plan = FloorPlan(scene, floor, map(Thing.of, self._objects.values()))
        self.open, self.on = self.plan.open, self.plan.on

    def _visible(self, things: Iterable[Thing]) -> list[Thing]:
        return [thing for thing in things if self._objects[thing.id]["visible"]]

    def field(self, id: str, name: str) -> Any:
        return self._objects.get(id, {}).get(name)

    def field_names(self) -> list[str]:
        return list(next(iter(self._objects.values()), ()))

    def agent_metadata(self) -> dict[str, Any]:
        return dict(self._event.metadata["agent"])

    def picture(self) -> NDArray[np.uint8]:
        if self._event.frame is None or self._event.depth_frame is None:
            raise GndslError("AI2-THOR sent no image. Make the environment with `pixels=True`.")
        return np.dstack([self._event.frame, depth_bytes(self._event.depth_frame)])


def _stance(place: dict[str, float], yaw: float) -> Stance:
    return round(place["x"] / GRID), round(place["z"] / GRID), round(1 - yaw / 90) % 4


def _no_start(scene: str) -> NoReturn:
    raise GndslError(f"Found no place in {scene} from which the agent can do its chores.")


def _scene_names(scenes: Names | int) -> list[str]:
    items = scenes if isinstance(scenes, list | tuple) else str(scenes).split(",")
    names = [
        re.sub(r"^(?=\d+$)", "FloorPlan", name) for name in listed("scenes", [*map(str, items)])
    ]
    if not names or not set(names) <= set(SCENES):
        raise GndslError(f"`scenes` takes some of FloorPlan1 to FloorPlan30, not {scenes!r}.")
    return names


def _platform(name: str | None) -> Any:
    platforms = import_ai2thor().platform.STR_PLATFORM_MAP
    if name is not None and name not in platforms:
        raise GndslError(f"`platform` is one of {', '.join(sorted(platforms))}, not {name!r}.")
    return platforms.get(name)


def _command(path: str | os.PathLike[str] | None) -> str | None:
    if path is None:
        return None
    file = str(Path(str(path)).expanduser().absolute())
    if not shutil.which(file):
        raise GndslError(f"`local_executable_path` names no program: {path}")
    return shlex.quote(file)  # the controller splits it as a shell would


def _seconds(argument: str, value: float) -> float:
    if not isinstance(value, int | float) or not 0 < value < math.inf:
        raise GndslError(f"`{argument}` must be a number of seconds above 0, not {value!r}.")
    return value
