"""An environment's own action mask, in the three forms that libraries use."""

from collections.abc import Mapping
from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces

from gndsl.worlds.actions import Actions
from gndsl.worlds.facts import describe
from gndsl.worlds.unmodified import Env, layers
from gndsl_compiler.errors import GndslError

KEY = "action_mask"
METHOD = "action_masks"


class MaskReader:
    """Reads `info["action_mask"]`, `action_masks()` or `obs["action_mask"]`, in that order.

    For actions of several dimensions, it has each dimension's entries, end to end or in a tuple.
    """

    def __init__(self, env: Env, actions: Actions) -> None:
        self._layers = list(layers(env))
        self._actions = actions
        self._size = actions.maskable
        self._several = len(actions.sizes) > 1
        self._holder = next((one for one in self._layers if hasattr(one, METHOD)), None)
        space = env.observation_space
        self._in_obs = isinstance(space, spaces.Dict) and KEY in space.spaces
        self.beyond_info = self._holder is not None or self._in_obs
        """Whether there is a mask even when `info` has none."""
        self._translated = any(map(_translates, self._layers))
        usual = self._size and not (self._translated or self._several)
        self._usual_size = self._size if usual else -1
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
        if self._several and isinstance(mask, tuple | list):
            mask = [entry for part in mask if part is not None for entry in np.ravel(part)]
        legal = np.asarray(mask)
        if legal.dtype.kind not in "biuf":
            raise GndslError(f"An action mask must hold true or false, not {describe(mask)}.")
        legal, inner = legal.astype(bool, copy=False).ravel(), holder.action_space
        listed = self._translated and not self._actions.dimensions
        if listed and isinstance(inner, spaces.Discrete) and legal.size == inner.n:
            return legal[self._inner_actions(holder)].tobytes()
        if legal.size != self._size:
            what = "choices over all its dimensions" if self._several else "actions"
            raise GndslError(
                f"The action mask has {legal.size} entries, and the environment has "
                f"{self._size} {what}. It needs one for each, true where the action is legal."
            )
        return (self._actions.presented(legal) if self._several else legal).tobytes()

    def _inner_actions(self, holder: Env) -> list[int]:
        """For each of the user's actions, its place in the mask that `holder` gives."""
        depth = self._layers.index(holder)
        if depth not in self._places:
            actions = list(map(self._actions.env_action, range(self._actions.count)))
            for wrapper in self._layers[:depth]:
                if isinstance(wrapper, gymnasium.ActionWrapper) and _translates(wrapper):
                    actions = [wrapper.action(action) for action in actions]
            self._places[depth] = [int(action) - _first(holder) for action in actions]
        return self._places[depth]


def _translates(layer: Env) -> bool:
    sticky = gymnasium.wrappers.StickyAction
    return isinstance(layer, gymnasium.ActionWrapper) and not isinstance(layer, sticky)


def _first(env: Env) -> int:
    return int(getattr(env.action_space, "start", 0))
