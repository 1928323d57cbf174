"""Worlds that mislead the opening random walk. No guess made from it may ruin the result."""

import gymnasium
import numpy as np
from click.testing import CliRunner
from gymnasium import spaces
from gymnasium.wrappers import TimeLimit

import gndsl
from gndsl.cli import main
from tests.agents.scripts import prepare
from tests.support.toys import Drawn

LIGHT = {"hidden": 32, "batch": 64, "warm_up": 256}
ARRIVE = "net N\nspace { agent, flag: point }\ngoal Flag when agent == flag\nstart -> Flag -> end"
MOVES = (1, 0), (0, 1), (-1, 0), (0, -1)


class Lawn(gymnasium.Env):
    """The observation is one of 144 cells, but the flag may be in any of them too."""

    action_space, observation_space = spaces.Discrete(4), spaces.MultiDiscrete([12, 12])

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self._cell, self._flag = self.np_random.integers(12, size=(2, 2))
        return self._cell, self._facts()

    def step(self, action):
        self._cell = (self._cell + MOVES[action]).clip(0, 11)
        return self._cell, 0.0, False, False, self._facts()

    def _facts(self):
        return {"agent": self._cell.tolist(), "flag": self._flag.tolist()}


def test_a_world_that_outgrows_its_table_is_learned_by_networks(tmp_path):
    gymnasium.register("Lawn-v0", Lawn, max_episode_steps=40)
    assert prepare(ARRIVE, "Lawn-v0", "gnet")[0].settings.table
    spec, folder = tmp_path / "n.gnet", tmp_path / "run"
    spec.write_text(ARRIVE)
    arguments = ["train", spec, "--env", "Lawn-v0", "--frames", 10_000, "--out", folder]
    result = CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)
    assert "The learner is gnet with networks" in result.stdout
    assert gndsl.Run(folder).evaluate(episodes=50).success > 0.9
    assert gndsl.train(None, out=folder, resume=True, frames=10_064).status.frames == 10_064


class Doorbell(gymnasium.Env):
    """Someone comes once the bell (action 1) has rung 14 times running. Nothing shows the count."""

    action_space, observation_space = spaces.Discrete(2), spaces.Box(0, 1, (1,))

    def reset(self, *, seed=None, options=None):
        self._rung = 0
        return self.step(0)[::4]

    def step(self, action):
        self._rung = (self._rung + 1) * int(action)
        answered = self._rung >= 14
        return np.float32([answered]), 0.0, False, False, {"answered": answered}


def test_the_revisit_penalty_does_not_stop_it_from_repeating_an_action(tmp_path):
    net = gndsl.loads("net N\nspace { answered: bool }\ngoal A when answered\nstart -> A -> end")
    run = gndsl.train(
        net, lambda: TimeLimit(Doorbell(), 60), settings=LIGHT, frames=10_000, out=tmp_path
    )
    manifest, result = run.folder.manifest, run.evaluate(episodes=1)
    assert manifest.interface.repeatable and "revisit_penalty" in manifest.parts
    assert (result.success, result.steps) == (1, 14)


class Ferry(gymnasium.Env):
    """The flag is across a river at x = 2. A ferry calls once, in the middle row, at step 55."""

    action_space, observation_space = spaces.Discrete(4), spaces.Box(0, 70, (3,))

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self._cell, self._time = (0, int(self.np_random.integers(7))), 0
        return self._shown()

    def step(self, action):
        self._time += 1
        x, y = np.clip(np.add(self._cell, MOVES[action]), 0, 6).tolist()
        if x != 2 or (y, self._time) == (3, 55):
            self._cell = x, y
        observation, facts = self._shown()
        return observation, 0.0, False, False, facts

    def _shown(self):
        return np.float32([*self._cell, self._time]), {"agent": self._cell, "flag": (6, 3)}


def test_detours_do_not_make_it_miss_its_one_chance(tmp_path, monkeypatch):
    monkeypatch.setattr("gndsl.agents.controller.ROAMING_WAIT", 25)  # or detours begin far later
    run = gndsl.train(
        gndsl.loads(ARRIVE),
        lambda: TimeLimit(Ferry(), 60),
        settings=LIGHT,
        frames=16_000,
        out=tmp_path,
    )
    manifest = run.folder.manifest
    assert manifest.interface.repeatable and "detours" in manifest.parts
    assert run.evaluate(episodes=20, weights="last").success == 1


def test_it_can_stand_still_in_a_level_where_idle_actions_are_withheld(tmp_path):
    net = gndsl.loads("""
    net N
    space { agent: pose; mat: point from "floor" }
    let posed = agent == mat and agent.heading == 0
    goal Pose when posed toward mat
    goal Hold when posed keep posed
    start -> Pose -> Hold * 2 -> end
    """)
    run = gndsl.train(
        net, lambda: Drawn("###### #>f..# ######", 20), settings=LIGHT, frames=5000, out=tmp_path
    )
    result = run.evaluate(episodes=1)
    assert (result.success, result.steps) == (1, 3)
