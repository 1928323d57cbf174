"""Wrappers that count or restart episodes. Inside `wrap` they would miss those that a net ends."""

import copy
from typing import Any

import gymnasium

from gndsl.worlds.adapter import Env
from gndsl_compiler.errors import GndslError

Wrapper = gymnasium.Wrapper[Any, Any, Any, Any]

# By name, since Stable-Baselines3 need not be installed.
_MONITOR = "stable_baselines3.common.monitor.Monitor"
_GYMNASIUM = (gymnasium.wrappers.RecordEpisodeStatistics, gymnasium.wrappers.Autoreset)


def _follows_episodes(env: Wrapper) -> bool:
    names = (f"{cls.__module__}.{cls.__name__}" for cls in type(env).__mro__)
    return isinstance(env, _GYMNASIUM) or _MONITOR in names


def peel(env: Env) -> tuple[Env, list[Wrapper]]:
    """What lies under the outermost such wrappers, and those, from the innermost."""
    layers: list[Wrapper] = []
    while isinstance(env, gymnasium.Wrapper) and _follows_episodes(env):
        layers.insert(0, env)
        env = env.env
    return env, layers


def put_around(env: Env, layers: list[Wrapper]) -> Env:
    """Copies of the wrappers take `env`. They share their originals' logs and files."""
    for layer in map(copy.copy, layers):
        gymnasium.Wrapper.__init__(layer, env)
        env = layer
    return env


def refuse_inside(env: Env) -> None:
    while isinstance(env, gymnasium.Wrapper):
        if _follows_episodes(env):
            name = type(env).__name__
            raise GndslError(
                f"The environment has `{name}` under another wrapper, where it would never see "
                f"the episodes that the net ends. Apply it last: `{name}(gndsl.wrap(env, net))`. "
                "With `make_vec_env`, pass a function that makes the wrapped environment in "
                "place of the id."
            )
        env = env.env
