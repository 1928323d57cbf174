"""From a name to an environment, and from an environment to its adapter."""

import importlib
import pkgutil
import re
import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import gymnasium

from gndsl.extras import MissingExtraError
from gndsl.worlds import robots
from gndsl.worlds.adapter import Adapter, Env, Labeller
from gndsl.worlds.facts import describe, nearest
from gndsl.worlds.interface import Interface
from gndsl.worlds.miniworld import headless
from gndsl.worlds.observation import Obs
from gndsl.worlds.unmodified import layers
from gndsl.worlds.user_errors import OLD_GYM, raise_user_error, reporting_user_errors
from gndsl_compiler.errors import GndslError
from gndsl_compiler.model import GoalNet

if TYPE_CHECKING:
    from gndsl_compiler.targets.base import Target

# short name -> (Gymnasium id, entry point)
TASKS = {
    "two-keys": ("gndsl/TwoKeys-v0", "gndsl.worlds.minigrid.two_keys:TwoKeys"),
    "kitchen": ("gndsl/Kitchen-v0", "gndsl.worlds.kitchen.embedded:EmbeddedKitchen"),
    "thor-kitchen": ("gndsl/ThorKitchen-v0", "gndsl.worlds.kitchen.thor:ThorKitchen"),
    "four-rooms": ("gndsl/FourRooms-v0", "gndsl.worlds.miniworld.four_rooms:FourRooms"),
    "office": ("gndsl/Office-v0", "gndsl.worlds.office:Office"),
    "maze": ("gndsl/Maze-v0", "gndsl.worlds.maze:Maze"),
    "letters": ("gndsl/Letters-v0", "gndsl.worlds.tasks.letters:Letters"),
    "flat": ("gndsl/Flat-v0", "gndsl.worlds.tasks.flat:Flat"),
    "water": ("gndsl/Water-v0", "gndsl.worlds.tasks.water:Water"),
    "crafter": ("gndsl/Crafter-v0", "gndsl.worlds.crafter.env:Crafter"),
}

# a simulator's base class -> its adapter
ADAPTERS = {
    "minigrid.minigrid_env.MiniGridEnv": "gndsl.worlds.minigrid.adapter:MinigridAdapter",
    "gndsl.worlds.kitchen.base.Kitchen": "gndsl.worlds.kitchen.adapter:KitchenAdapter",
    "gndsl.worlds.kitchen.thor.ThorKitchen": "gndsl.worlds.kitchen.adapter:ThorAdapter",
    "miniworld.miniworld.MiniWorldEnv": "gndsl.worlds.miniworld.adapter:MiniworldAdapter",
    "gndsl.worlds.office.Office": "gndsl.worlds.office:OfficeAdapter",
    "gndsl.worlds.maze.Maze": "gndsl.worlds.maze:MazeAdapter",
    "gndsl.worlds.tasks.base.BundledTask": "gndsl.worlds.tasks.base:BundledAdapter",
    "gndsl.worlds.crafter.env.Crafter": "gndsl.worlds.crafter.adapter:CrafterAdapter",
    "gymnasium.envs.mujoco.mujoco_env.MujocoEnv": "gndsl.worlds.robots:MujocoAdapter",
    "gymnasium_robotics.core.GoalEnv": "gndsl.worlds.robots:RoboticsAdapter",
    "gymnasium_robotics.envs.robot_env.BaseRobotEnv": "gndsl.worlds.robots:ArmAdapter",
}

# Packages that register their levels when imported.
SIMULATORS = ("minigrid",)

# Arguments that name a program to run. Only the user may give them, never a spec or a run.
PROGRAM_ARGS = ("local_executable_path",)

for _id, _entry_point in TASKS.values():
    gymnasium.register(_id, _entry_point)


def adapt(
    env: Env,
    labeller: Labeller | None = None,
    pixels: bool = False,
    partial: bool = False,
    trained: Interface | None = None,
) -> Adapter:
    _refuse_old_gym(env)
    if not isinstance(env, gymnasium.Env):
        raise GndslError(
            f"`env` must be one Gymnasium environment, such as `gndsl.make` gives, not {env!r}."
        )
    for space in ("action_space", "observation_space"):
        if not hasattr(env, space):
            raise GndslError(f"The environment sets no `{space}`, which Gymnasium requires.")
    for cls in type(env.unwrapped).__mro__:
        if name := ADAPTERS.get(f"{cls.__module__}.{cls.__name__}"):
            adapter: Adapter = pkgutil.resolve_name(name)(env, labeller, pixels, partial, trained)
            return adapter
    return Adapter(env, labeller, pixels, partial, trained)


def _refuse_old_gym(env: object) -> None:
    alike = all(hasattr(env, name) for name in ("reset", "step", "action_space"))
    if alike and not isinstance(env, gymnasium.Env | gymnasium.vector.VectorEnv | type):
        raise GndslError(
            f"{type(env).__name__} is not a Gymnasium environment; it looks written for the old "
            f"`gym`. {OLD_GYM}"
        )


@dataclass(frozen=True)
class Source:
    """How to make copies of an environment. A string names what a callable would give."""

    env: str | Callable[..., Env]
    args: Mapping[str, Any] = field(default_factory=dict)
    labeller: str | Labeller | None = None
    pixels: bool = False
    partial: bool = False
    trained: Interface | None = None
    """That of an agent which is to act here. It keeps the view and the actions that it knows."""

    @classmethod
    def of(
        cls,
        net: "GoalNet | Target",
        env: str | Callable[..., Env] | None,
        args: Mapping[str, Any] | None,
        labeller: str | Labeller | None,
    ) -> "Source":
        """`args` override the spec's. Another environment than the spec's gets none of those."""
        if env is not None and not (net.env and same_env(env, net.env.id)):
            return cls(env, args or {}, labeller)
        if net.env is None:
            raise GndslError(
                f'{net.name} names no environment. Add a line such as `env "two-keys"` to the '
                "spec, or pass --env."
            )
        args = with_stored(net.env.args, args or {}, "The spec")
        return cls(env or net.env.id, args, labeller)

    def seen_as(self, obs: Obs, trained: Interface | None = None) -> "Source":
        return replace(self, pixels=obs == "pixels", partial=obs == "partial", trained=trained)

    def make(self) -> Adapter:
        """An environment for gndsl's own use, which may skip the work that nothing reads."""
        env = self.make_plain()
        for layer in layers(env):
            if isinstance(layer, gymnasium.wrappers.PassiveEnvChecker):
                # As for an id. It would object to an observation that was skipped.
                layer.checked_reset = layer.checked_step = layer.checked_data_reuse = True
        adapter = self.adapt(env)
        adapter.prepare()
        return adapter

    def adapt(self, env: Env) -> Adapter:
        return adapt(env, find_labeller(self.labeller), self.pixels, self.partial, self.trained)

    def make_plain(self) -> Env:
        with reporting_user_errors("setting up"):
            if isinstance(self.env, str):
                env = _make(self.env, self.args)
            else:
                env = self.env(**self.args) if callable(self.env) else None
        _refuse_old_gym(env)
        if not isinstance(env, gymnasium.Env):
            if callable(self.env):
                raise GndslError(
                    f"`env` must make one Gymnasium environment, and it returned {describe(env)}."
                )
            raise GndslError(
                "`env` must be an id, or a function that makes a new Gymnasium environment, "
                "since gndsl runs many copies."
            )
        return env


def same_env(env: object, other: str | None) -> bool:
    """Whether two names mean one environment. One may lack the other's module or version."""
    if not isinstance(env, str) or other is None:
        return False

    def parts(name: str) -> tuple[str, ...]:
        module, _, env_id = (TASKS[name][0] if name in TASKS else name).rpartition(":")
        stem, version, *_ = *re.split(r"-v(\d+)$", env_id), ""
        return stem, module, version

    ours, theirs = parts(env), parts(other)
    agree = all(a == b or not (a and b) for a, b in zip(ours, theirs, strict=True))
    return agree and ours[0] == theirs[0]


def with_stored(stored: Mapping[str, Any], given: Mapping[str, Any], origin: str) -> dict[str, Any]:
    """The user's arguments over those that a file holds."""
    for name in PROGRAM_ARGS:
        if name in stored and name not in given:
            raise GndslError(
                f"{origin} names a program to run, in `{name}`. A file never starts a program: "
                f"pass it yourself, with --env-arg {name}=PATH or env_args=."
            )
    return {**stored, **given}


def find_labeller(labeller: str | Labeller | None) -> Labeller | None:
    if not isinstance(labeller, str):
        return labeller
    try:
        with _searching_here():
            found: Labeller = pkgutil.resolve_name(labeller)
    except (ImportError, AttributeError, ValueError) as error:
        raise GndslError(f"Cannot find the labeller `{labeller}`: {error}.") from error
    except Exception as error:
        raise_user_error(error, f"the import of `{labeller}`")
    if not callable(found):
        raise GndslError(f"The labeller `{labeller}` is not a function. Write module:function.")
    return found


def _make(name: str, args: Mapping[str, Any]) -> Env:
    env_id = TASKS[name][0] if name in TASKS else name
    module, _, wanted = name.rpartition(":")
    if "miniworld" in env_id.lower():
        headless.import_miniworld(draw=False)
    robots.import_for(module, wanted)
    for simulator in SIMULATORS:
        if env_id not in gymnasium.registry:
            importlib.import_module(simulator)
    try:
        # Only `module:Id` asks for the user's code. A simulator's missing import must not find any.
        with _searching_here() if module else nullcontext():
            if module:
                headless.import_levels(module)
            return gymnasium.make(env_id, **{"disable_env_checker": True, **args})
    except (gymnasium.error.UnregisteredEnv, gymnasium.error.DeprecatedEnv) as error:
        hint = nearest(wanted, [*TASKS, *gymnasium.registry])
        if hasattr(sys.modules.get(module), wanted):
            hint = (
                f'Register it in {module} with `gymnasium.register("{wanted}-v0", {wanted})`, '
                f"and name it as {module}:{wanted}-v0."
            )
        raise GndslError(f"There is no environment `{name}`. {hint}") from error
    except MissingExtraError:
        raise
    except (gymnasium.error.Error, ImportError, TypeError, ValueError, AssertionError) as error:
        cure = f" {OLD_GYM}" if "gymnasium.Env" in str(error) else ""
        raise GndslError(f"Cannot make the environment `{name}`: {error}{cure}") from error


@contextmanager
def _searching_here() -> Iterator[None]:
    here = str(Path.cwd())
    sys.path.append(here)
    try:
        yield
    finally:
        # The last copy is ours. An earlier one is the user's, and its place matters.
        del sys.path[len(sys.path) - 1 - sys.path[::-1].index(here)]
