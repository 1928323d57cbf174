"""A trained agent in an environment that the user steps."""

import os
from typing import Any, Literal

import numpy as np

from gndsl.mdp.product import Ending, ProductState
from gndsl.runs.contradictions import check_labeller
from gndsl.runs.folder import Weights
from gndsl.training.run import Run
from gndsl.training.specs import Spec
from gndsl.worlds.adapter import Env, Labeller
from gndsl.worlds.registry import Source
from gndsl.worlds.world import Packer, Probe
from gndsl_compiler.errors import GndslError

_LANE = np.zeros(1, np.intp)


class Agent:
    """Call `start` with the result of `env.reset`, then `step` with that of each `env.step`."""

    def __init__(
        self,
        run: Run,
        env: Env,
        labeller: str | Labeller | None,
        weights: Weights,
        greedy: bool,
        net: Spec | None = None,
    ) -> None:
        self._run, labeller = run, run.labeller(labeller)
        obs, trained = run.folder.manifest.obs, run.folder.manifest.interface
        adapter = Source(lambda: env, labeller=labeller).seen_as(obs, trained).adapt(env)
        check_labeller(run.folder, labeller)
        # The user's environment is not ours to step, so the survey from training stands.
        found = {
            "arrays": adapter.arrays(),
            "actions": tuple(adapter.action_names()),
            "dimensions": adapter.actions.dimensions,
        }
        self._task = run.task_in(trained.model_copy(update=found), net)
        self._policy = run.folder.load_policy(self._task, 1, weights, greedy)
        adapter.offer_as(self._task.interface)
        self._probe = Probe(adapter, self._task.plan.space)
        self._pack = Packer(self._task.interface)
        self._now: ProductState | None = None
        self._actions = _LANE
        self.status: Literal["running", "succeeded", "failed"] = "running"
        self.goal: str | None = None
        """The goal being pursued, if any."""
        self.reward = 0.0
        """What the net paid for the last step."""

    def start(self, obs: Any, info: dict[str, Any]) -> Any:
        """The first action, a member of the environment's action space."""
        with self._run.placing_errors():
            frames = self._pack([self._probe.begin(obs, info)])
        self.status, self.reward = "running", 0.0
        first = self._task.mdp.begin(frames)
        self._policy.begin(_LANE, first, np.array([self._probe.adapter.time_limit()]))
        return self._act(first)

    def step(
        self, obs: Any, reward: Any, terminated: bool, truncated: bool, info: dict[str, Any]
    ) -> Any:
        """The next action. Once `status` is not "running", it only repeats the last one."""
        if self._now is None:
            raise GndslError("Call `agent.start(*env.reset())` before `agent.step`.")
        action = self._probe.env_action(int(self._actions[0]))
        if self.status != "running":
            self.reward = 0.0
            return action
        with self._run.placing_errors():
            frames = self._pack([self._probe.advance(action, obs, reward, terminated, info)])
        stuck = self._probe.stuck and not truncated
        step = self._task.mdp.advance(self._now, frames, np.array([bool(terminated) or stuck]))
        self._policy.observe(_LANE, self._now, self._actions, step)
        self.reward = float(step.reward[0])
        if not step.final[0]:
            return self._act(step.after)
        self.status = "succeeded" if step.ending[0] == Ending.SUCCEEDED else "failed"
        self.goal = None
        return action

    def _act(self, now: ProductState) -> Any:
        self._now, self._actions = now, self._policy.act(_LANE, now)
        self.goal = self._policy.goal(0)
        return self._probe.env_action(int(self._actions[0]))


def load_agent(
    run: str | os.PathLike[str],
    env: Env,
    *,
    labeller: str | Labeller | None = None,
    weights: Weights = "best",
    greedy: bool = False,
    net: Spec | None = None,
) -> Agent:
    """The agent of a run folder, ready to act in `env`.

    A `greedy` one acts by its weights alone, with no revisit penalty and no detours.
    `net`, a net or a spec's path, is carried out in place of the run's own.
    """
    return Agent(run if isinstance(run, Run) else Run(run), env, labeller, weights, greedy, net)
