"""Tells an environment as its library ships it from one that a user has changed."""

from collections.abc import Iterator
from typing import Any

import gymnasium

Env = gymnasium.Env[Any, Any]

LIBRARIES = ("gymnasium", "gymnasium_robotics", "minigrid", "miniworld", "gndsl")

_PLAIN_WRAPPERS = (
    gymnasium.wrappers.OrderEnforcing,
    gymnasium.wrappers.PassiveEnvChecker,
    gymnasium.wrappers.TimeLimit,
)


def layers(env: Env) -> Iterator[Env]:
    """The wrappers from the outside in, and then the bare environment."""
    while isinstance(env, gymnasium.Wrapper):
        yield env
        env = env.env
    yield env


def package_of(cls: type) -> str:
    return cls.__module__.partition(".")[0]


def is_unmodified(env: Env, *packages: str) -> bool:
    """A wrapper or a user's own `step` may give any action a meaning, and may read `obs`."""
    *wrappers, bare = layers(env)
    return (
        all(isinstance(wrapper, _PLAIN_WRAPPERS) for wrapper in wrappers)
        and bare is bare.unwrapped
        and all(
            package_of(cls) in (*packages, "gymnasium")
            for cls in type(bare).__mro__
            if "step" in vars(cls)
        )
    )


def is_from_a_library(env: Env) -> bool:
    """Such code declares its time limit, and its copies share no state."""
    return all(package_of(type(layer)) in LIBRARIES for layer in layers(env))


def changes_observation(env: Env) -> bool:
    """Whether a wrapper stands between the bare environment's observation and the user."""
    *wrappers, bare = layers(env)
    return any(
        isinstance(wrapper, gymnasium.ObservationWrapper)
        or wrapper.observation_space is not bare.observation_space
        for wrapper in wrappers
    )
