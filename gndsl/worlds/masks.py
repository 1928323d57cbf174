"""An environment's own action mask, in the three forms that libraries use."""

from collections.abc import Mapping
from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces

from gndsl.worlds.facts import describe
from gndsl.worlds.unmodified import Env, layers
from gndsl_compiler.errors import GndslError

KEY = "action_mask"
METHOD = "action_masks"


class MaskReader:
    """Reads `info["action_mask"]`, `action_masks()` or `obs["action_mask"]`, in that order."""

    def __init__(self, env: Env) -> None:
        self._layers = list(layers(env))
        self._size = int(getattr(env.action_space, "n", 0))
        self._holder = next((one for one in self._layers if hasattr(one, METHOD)), None)
        space = env.observation_space
        self._in_obs = isinstance(space, spaces.Dict) and KEY in space.spaces
        self.beyond_info = self._holder is not None or self._in_obs
        """Whether there is a mask even when `info` has none."""
        self._translated = any(map(_translates, self._layers))
        self._usual_size = -1 if self._translated or not self._size else self._size
        self._places: dict[int, list[int]] = {}

    def __call__(self, obs: Any, info: Mapping[str, Any]) -> bytes:
        """A byte for each action, zero where it is illegal. Empty if there is no mask."""
        mask = info.get(KEY)
        if type(mask) is np.ndarray and mask.itemsize == 1 and mask.size == self._usual_size:
            return mask.tobytes()
        holder = self._layers[-1]
        if mask is None and self._holder is not None:
            mask, holder = getattr(self._holder, METHOD), self._holder
            mask = mask() if callable(mask) else mask
        elif mask is None and self._in_obs:
            mask = obs[KEY]
        if mask is None or not self._size:
            return b""
        legal = np.asarray(mask)
        if legal.dtype.kind not in "biuf":
            raise GndslError(f"An action mask must hold true or false, not {describe(mask)}.")
        if self._translated and legal.size == getattr(holder.action_space, "n", 0):
            legal = legal.ravel()[self._inner_actions(holder)]
        if legal.size != self._size:
            raise GndslError(
                f"The action mask has {legal.size} entries, and the environment has "
                f"{self._size} actions. It needs one for each, true where the action is legal."
            )
        return legal.astype(bool, copy=False).tobytes()

    def _inner_actions(self, holder: Env) -> list[int]:
        """For each of the user's actions, its place in the mask that `holder` gives."""
        depth = self._layers.index(holder)
        if depth not in self._places:
            actions = [_first(self._layers[0]) + index for index in range(self._size)]
            for wrapper in self._layers[:depth]:
                if isinstance(wrapper, gymnasium.ActionWrapper) and _translates(wrapper):
                    actions = [int(wrapper.action(action)) for action in actions]
            self._places[depth] = [action - _first(holder) for action in actions]
        return self._places[depth]


def _translates(layer: Env) -> bool:
    sticky = gymnasium.wrappers.StickyAction
    return isinstance(layer, gymnasium.ActionWrapper) and not isinstance(layer, sticky)


def _first(env: Env) -> int:
    return int(getattr(env.action_space, "start", 0))
