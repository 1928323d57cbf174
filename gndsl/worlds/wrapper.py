"""A net's rewards, endings and progress, for any reinforcement learning library."""

from collections.abc import Callable
from functools import lru_cache
from typing import Any, NamedTuple, SupportsFloat

import gymnasium
from gymnasium import spaces

from gndsl.worlds.adapter import Env, Labeller
from gndsl.worlds.episode_wrappers import peel, put_around, refuse_inside
from gndsl.worlds.facts import Labelling, LabellingError
from gndsl.worlds.net_state import NetState, Vector
from gndsl.worlds.registry import adapt, find_labeller
from gndsl_compiler.errors import GndslError
from gndsl_compiler.model import GoalNet
from gndsl_compiler.semantics.potential import Potential
from gndsl_compiler.semantics.rule import State

_MOST_STAGES = 65_536
_MOST_SHAPING = 1e30
"""Learners keep rewards as 32-bit floats."""


class _Stage(NamedTuple):
    next_goals: Vector
    more: dict[str, Vector]
    potential: float


class GoalNetWrapper(gymnasium.Wrapper[Any, Any, Any, Any], gymnasium.utils.RecordConstructorArgs):
    def __init__(
        self,
        env: Env,
        net: GoalNet,
        *,
        labeller: str | Labeller | None = None,
        shaping: float = 0.0,
        discount: float | None = None,
    ) -> None:
        self._adapter = adapt(env, find_labeller(labeller))
        if not isinstance(net, GoalNet):
            raise GndslError(f"`net` must be what `gndsl.load` gives, not {net!r}.")
        gymnasium.utils.RecordConstructorArgs.__init__(
            self, net=net, labeller=labeller, shaping=shaping, discount=discount
        )
        gymnasium.Wrapper.__init__(self, env)
        refuse_inside(env)
        if not (isinstance(shaping, SupportsFloat) and abs(float(shaping)) <= _MOST_SHAPING):
            raise GndslError(
                f"`shaping` must be a finite number, of size at most {_MOST_SHAPING:g}, "
                f"not {shaping!r}."
            )
        if shaping and not (isinstance(discount, SupportsFloat) and 0 < discount <= 1):
            raise GndslError(
                "Shaping leaves the best policy unchanged only with your learner's own "
                "discount. Pass it as `discount=`, above 0 and at most 1."
            )
        self.net = net
        self._shaping, self._discount = float(shaping), float((shaping and discount) or 1)
        self._was_reset = False
        self._compile()
        self._shows_more = len(self._shown.spaces) > 1
        self.observation_space = spaces.Dict(
            {"observation": env.observation_space, **self._shown.spaces}
        )

    def _compile(self) -> None:
        """Makes the parts that hold closures, which a copy cannot share with its original."""
        self._label: Labelling | None = None
        self._progress, self._shown = self.net.start(), NetState(self.net)
        self._potential = Potential(self.net.stepper.rule) if self._shaping else None
        self._stage: Callable[[State], _Stage] = lru_cache(_MOST_STAGES)(self._describe)

    def __getstate__(self) -> dict[str, Any]:
        progress = {k: v for k, v in vars(self._progress).items() if v is not self.net.stepper}
        compiled = dict.fromkeys(("_label", "_potential", "_shown", "_stage"))
        return vars(self) | compiled | {"_progress": progress}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self._compile()
        vars(self._progress).update(state["_progress"])

    def _features(self, at_reset: bool = False) -> list[float]:
        try:
            self._label = self._label or Labelling(self.net.space, self._adapter.fact, True)
            return self._label(at_reset)
        except LabellingError as error:
            raise self.net.feature_error(error.feature, str(error)) from None

    def _describe(self, state: State) -> _Stage:
        potential = self._shaping * self._potential(state) if self._potential else 0
        flags = self._shown.flags(state)
        return _Stage(flags.pop("progress"), flags, potential)

    def _rest_of_state(self, stage: _Stage) -> dict[str, Vector]:
        rest = {name: flags.copy() for name, flags in stage.more.items()}
        if self._shown.remembers:
            rest["history"] = self._shown.history(self._progress.history)
        return rest

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        obs, info = self.env.reset(seed=seed, options=options)
        progress = self._progress
        self._adapter.begin(obs, info)
        progress.reset_flat(self._features(at_reset=True))
        self._was_reset = True
        report = {"achieved": [], "next": progress.next, "reward": 0.0, "status": "running"}
        stage = self._stage(progress.state)
        observation = {"observation": obs, "progress": stage.next_goals.copy()}
        return observation | self._rest_of_state(stage), {**info, "gnet": report}

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        if not self._was_reset:
            raise gymnasium.error.ResetNeeded("Call `reset` before `step`.")
        obs, env_reward, terminated, truncated, info = self.env.step(action)
        self._adapter.advance(action, obs, env_reward, terminated, info)
        progress = self._progress
        before = progress.state
        achieved, following, reward, status = progress.step_flat(self._features(), terminated)
        stage = self._stage(progress.state)
        shaped = reward
        if self._shaping:
            shaped += self._discount * stage.potential - self._stage(before).potential
        report = {"achieved": achieved, "next": following, "reward": reward, "status": status}
        observation = {"observation": obs, "progress": stage.next_goals.copy()}
        if self._shows_more:
            observation |= self._rest_of_state(stage)
        return observation, shaped, status != "running", truncated, {**info, "gnet": report}


def wrap(
    env: Env,
    net: GoalNet,
    *,
    labeller: str | Labeller | None = None,
    shaping: float = 0.0,
    discount: float | None = None,
) -> Env:
    """`env` with the net's rewards and endings, and its state in the observation.

    `shaping` is the potential of one goal's progress. It needs the learner's `discount`.
    Outermost wrappers that count or restart episodes stay outermost, so that they see the net's.
    """
    env, layers = peel(env)
    wrapped = GoalNetWrapper(env, net, labeller=labeller, shaping=shaping, discount=discount)
    return put_around(wrapped, layers)
