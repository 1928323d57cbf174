"""A net's rewards, endings and progress, for any reinforcement learning library."""

from collections.abc import Callable
from functools import lru_cache
from typing import Any, NamedTuple

import gymnasium
import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray

from gndsl.worlds.adapter import Env, Labeller
from gndsl.worlds.facts import Labelling, LabellingError
from gndsl.worlds.registry import adapt, find_labeller
from gndsl_compiler.errors import GndslError
from gndsl_compiler.model import GoalNet
from gndsl_compiler.semantics.potential import Potential
from gndsl_compiler.semantics.rule import State

_MOST_STAGES = 65_536


class _Stage(NamedTuple):
    next_goals: NDArray[np.float32]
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
        if shaping and not (discount is not None and 0 < discount <= 1):
            raise GndslError(
                "Shaping leaves the best policy unchanged only with your learner's own "
                "discount. Pass it as `discount=`, above 0 and at most 1."
            )
        self.net = net
        self.observation_space = spaces.Dict(
            observation=env.observation_space,
            progress=spaces.Box(0, 1, (len(net.goals),), np.float32),
        )
        self._shaping, self._discount = float(shaping), discount or 1.0
        self._was_reset = False
        self._compile()

    def _compile(self) -> None:
        """Makes the parts that hold closures, which a copy cannot share with its original."""
        self._label: Labelling | None = None
        self._progress = self.net.start()
        self._potential = Potential(self.net.stepper.rule) if self._shaping else None
        self._stage: Callable[[State], _Stage] = lru_cache(_MOST_STAGES)(self._describe)

    def __getstate__(self) -> dict[str, Any]:
        progress = {k: v for k, v in vars(self._progress).items() if v is not self.net.stepper}
        return (
            vars(self) | dict.fromkeys(("_label", "_potential", "_stage")) | {"_progress": progress}
        )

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
        next_goals = np.zeros(len(self.net.goals), np.float32)
        next_goals[list(self.net.stepper.rule.next_goals(state))] = 1
        return _Stage(next_goals, self._shaping * self._potential(state) if self._potential else 0)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        obs, info = self.env.reset(seed=seed, options=options)
        progress = self._progress
        self._adapter.begin(obs, info)
        progress.reset_flat(self._features(at_reset=True))
        self._was_reset = True
        report = {"achieved": [], "next": progress.next, "reward": 0.0, "status": "running"}
        next_goals = self._stage(progress.state).next_goals.copy()
        return {"observation": obs, "progress": next_goals}, {**info, "gnet": report}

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
        return observation, shaped, status != "running", truncated, {**info, "gnet": report}


def wrap(
    env: Env,
    net: GoalNet,
    *,
    labeller: str | Labeller | None = None,
    shaping: float = 0.0,
    discount: float | None = None,
) -> GoalNetWrapper:
    """`env` with the net's rewards and endings, and its next goals in the observation.

    `shaping` is the potential of one goal's progress. It needs the learner's `discount`.
    """
    return GoalNetWrapper(env, net, labeller=labeller, shaping=shaping, discount=discount)
