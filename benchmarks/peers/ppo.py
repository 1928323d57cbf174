"""The peer: Stable-Baselines3 PPO, with all the help that a spec gives gndsl's own agent.

It gets the controller's encoded input, aimed at the nearest next goal, and the same fast worlds.
Its reward is the net's, plus a bonus for each goal. When `guided`, each step closer to the target
pays too, which stands for the controller's starting values.

One training is scored in two ways. *Bare*, it samples or takes its best action, as PPO does. *Like
for like*, it has gndsl's action mask and revisit penalty. gndsl's detours begin later than these
races end, so neither side has them.
"""

import time
from collections import deque

import numpy as np
import torch
from gymnasium import spaces
from stable_baselines3 import PPO
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.vec_env import VecEnv

from gndsl.agents.actor import Actor
from gndsl.agents.base import Attempts, Policy, ScoringPolicy, progressed
from gndsl.agents.features import layouts
from gndsl.agents.features.scene import Target
from gndsl.agents.features.vectors import Progress
from gndsl.agents.settings import Settings
from gndsl.agents.wrappers.revisits import RevisitPenalty
from gndsl.mdp.product import Ending, ProductState
from gndsl.mdp.task import Task
from gndsl.training.episodes import PATIENCE, Episodes
from gndsl.training.seeds import training_seeds
from gndsl.worlds.opening import open_world

GOAL_BONUS = 0.2
STEP_BONUS = 0.01
TUNING = {
    "n_steps": 64,
    "batch_size": 256,
    "n_epochs": 6,
    "learning_rate": 7e-4,
    "gamma": 0.98,
    "ent_coef": 0.01,
}
LANES = 16
REVISIT_LOGITS = 1.0
"""What each try of an action takes from its logit."""


class Eyes:
    def __init__(self, task: Task) -> None:
        self.task = task
        skills = int(task.options.skills.max()) + 1
        shown = layouts.Shown([Progress("goal", task.plan.goals)], skills=skills)
        self.encoder = layouts.own_frame(task, shown, Settings().view, extras=["edges"])
        self._agent = task.agent_at

    def __call__(self, at):
        options = self.task.options
        places = [option.position(at.rows)[:, :2] for option in options[: options.wait]]
        apart = np.abs(np.stack(places, axis=1) - self._agent(at.rows)[:, None, :2]).sum(axis=2)
        valid = options.valid(at.progress)[:, : options.wait]
        nearest = np.where(valid, np.nan_to_num(apart, nan=1e6), np.inf).argmin(axis=1)
        target = Target(options.skills[nearest], options.positions(nearest, at.rows))
        next_goals = self.task.rule.next_goals(at.progress)
        return self.encoder(at, target, next_goals)


class _Puppet(Policy):
    """Lets gndsl's episode runner carry out actions that are chosen elsewhere."""

    def begin(self, lanes, first, limits):
        pass

    def act(self, lanes, now):
        return self.actions

    def observe(self, lanes, before, actions, step):
        self.step = step

    goal = weights = load_weights = None


class Shaped(VecEnv):
    def __init__(self, source, task: Task, seed: int, guided: bool) -> None:
        self._step_bonus = STEP_BONUS * guided
        self.eyes, self._puppet = Eyes(task), _Puppet()
        interface = task.interface.model_copy(update={"lanes": LANES})
        self._world = open_world(source, task.plan.space, interface)
        self._runner = Episodes(self._world, task, self._puppet, training_seeds(seed), PATIENCE)
        self._calibrate(len(interface.actions), seed)
        self.recent = deque(maxlen=100)
        self._seen = self.eyes(self._runner.now)
        box = spaces.Box(-np.inf, np.inf, self._seen.inputs.shape[1:], np.float32)
        super().__init__(LANES, box, spaces.Discrete(len(interface.actions)))

    def _calibrate(self, actions: int, seed: int) -> None:
        rng, seen = np.random.default_rng(seed), []
        for _ in range(32):
            self._puppet.actions = rng.integers(actions, size=LANES)
            self._runner.step()
            seen.append(self._puppet.step.after)
        self.eyes.encoder.calibrate(
            ProductState._make(map(np.concatenate, zip(*seen, strict=True)))
        )

    def reset(self):
        return self._seen.inputs

    def step_async(self, actions):
        self._puppet.actions = actions

    def step_wait(self):
        self.recent += self._runner.step()
        step, before = self._puppet.step, self._seen
        self._seen = self.eyes(self._runner.now)
        achieved, done = step.achieved.sum(axis=1), step.ending != Ending.NONE
        closer = np.where(done | (achieved > 0), 0, before.distance - self._seen.distance)
        reward = step.reward + GOAL_BONUS * achieved + self._step_bonus * closer
        infos = [{} for _ in done]
        if len(late := np.flatnonzero(step.ending == Ending.TIMED_OUT)):
            for lane, last in zip(late, self.eyes(step.after.take(late)).inputs, strict=True):
                infos[lane] = {"TimeLimit.truncated": True, "terminal_observation": last}
        return self._seen.inputs, reward.astype(np.float32), done, infos

    def close(self):
        self._world.close()

    def get_attr(self, attr_name, indices=None):
        return [None] * self.num_envs

    def env_is_wrapped(self, wrapper_class, indices=None):
        return [False] * self.num_envs

    set_attr = env_method = None


class Trained(ScoringPolicy):
    """PPO's logits, as scores."""

    step_cost = REVISIT_LOGITS

    def __init__(self, network, eyes: Eyes) -> None:
        self._network, self._eyes = network, eyes

    def bare(self) -> list[Policy]:
        return [_Bare(self, greedy) for greedy in (False, True)]

    def wrapped(self) -> Policy:
        task = self._eyes.task
        lanes = task.interface.lanes
        return Actor(task, lanes, self, [RevisitPenalty(task, lanes, steps=1)])

    def distribution(self, now):
        with torch.no_grad():
            return self._network.get_distribution(torch.from_numpy(self._eyes(now).inputs))

    def begin(self, *_):
        pass

    decide = begin

    def scores(self, lanes, now, points=None):
        return self.distribution(now).distribution.logits.numpy()

    def observe(self, lanes, before, step):
        moved = progressed(before, step)
        over = np.flatnonzero(moved)
        return Attempts(moved, over, np.zeros_like(over), np.zeros_like(over))

    goal = weights = load_weights = None


class _Bare(_Puppet):
    def __init__(self, trained: Trained, greedy: bool) -> None:
        self._trained, self._greedy = trained, greedy

    def act(self, lanes, now):
        return self._trained.distribution(now).get_actions(self._greedy).numpy()


class _Clock(BaseCallback):
    """Hands over the policy now and then, and stops the clock while it is scored."""

    def __init__(self, env: Shaped, on_snapshot, seconds: float) -> None:
        super().__init__()
        self._env, self._on_snapshot, self._limit = env, on_snapshot, seconds
        self._began, self._due, self._go_on = time.perf_counter(), 0.0, True

    def _on_training_start(self):
        self._began = time.perf_counter()

    def _on_rollout_start(self):
        seconds = time.perf_counter() - self._began
        if seconds >= self._due:
            self._due = seconds * 1.05
            policy = Trained(self.model.policy, self._env.eyes)
            with torch.random.fork_rng():
                done = self._on_snapshot(seconds, self.num_timesteps, self._env.recent, policy)
            self._go_on = not done and seconds < self._limit
            self._began = time.perf_counter() - seconds

    def _on_step(self):
        return self._go_on


def train(source, task: Task, seed: int, guided: bool, seconds: float, on_snapshot) -> None:
    """Train until `on_snapshot(seconds, frames, recent episodes, `Trained`)` returns True.

    Snapshots are 5% apart in time. The clock starts at the first frame and stops during them.
    """
    env = Shaped(source, task, seed, guided)
    model = PPO("MlpPolicy", env, seed=seed, device="cpu", **TUNING)
    model.learn(10**12, _Clock(env, on_snapshot, seconds))
    env.close()
