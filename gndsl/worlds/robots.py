"""Readies MuJoCo and Gymnasium-Robotics for the ids that need them, and sizes their worlds."""

import importlib
import io
import os
import re
import sys
from contextlib import redirect_stderr

import gymnasium
import numpy as np
from numpy.typing import NDArray

from gndsl.extras import needing
from gndsl.worlds.adapter import Adapter
from gndsl.worlds.miniworld.headless import INSTALL
from gndsl_compiler.errors import GndslError

PACKAGE = "gymnasium_robotics"

_FAMILIES = re.compile(r"(Fetch|Hand|AdroitHand)[A-Z]|(Point|Ant)Maze_|FrankaKitchen")


def import_for(module: str, env_id: str) -> None:
    """`module` is the one that the user named, if any."""
    spec = gymnasium.registry.get(env_id)
    entry_point = str(spec.entry_point) if spec else ""  # a worker is sent its parent's specs
    unregistered = not (module or spec) and _FAMILIES.match(env_id)
    if module == PACKAGE or entry_point.startswith(f"{PACKAGE}.") or unregistered:
        # It prints a notice about its Adroit tasks to everyone who imports it.
        with needing("robotics", "gymnasium-robotics"), redirect_stderr(io.StringIO()):
            importlib.import_module(PACKAGE)
    elif entry_point.startswith("gymnasium.envs.mujoco."):
        with needing("mujoco", "MuJoCo"):
            importlib.import_module("mujoco")
            importlib.import_module("imageio")


class MujocoAdapter(Adapter):
    def picture(self) -> NDArray[np.uint8] | None:
        if sys.platform == "linux" and not os.environ.get("DISPLAY"):
            os.environ.setdefault("MUJOCO_GL", "egl")
        try:
            return super().picture()
        except Exception as error:  # each of its backends has errors of its own
            raise GndslError(
                f"Drawing MuJoCo needs OpenGL, which did not start ({error}). "
                f"On Debian or Ubuntu, run:\n  {INSTALL}"
            ) from error


class RoboticsAdapter(MujocoAdapter):
    lanes = 16  # each holds a model of 10 MB or more


class ArmAdapter(RoboticsAdapter):
    slow = True
