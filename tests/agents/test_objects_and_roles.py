"""Goals about an object that the agent moves, and sets seen by their role."""

import gymnasium
import numpy as np
import pytest
from gymnasium import spaces

import gndsl
from gndsl.agents.controller import ControllerTrainer
from gndsl.agents.features.sets import HAZARD, OTHER, TARGET
from tests.agents.scripts import play, policy, prepare, trainer

CARRY = """
net Carry
space {
  agent: point3 from "obs[0:3]"
  load: point3 from "obs[3:6]"
  shelf: point3 from "obs[6:9]"
}
goal Stow when near(load, shelf, 0.6) toward shelf
start -> Stow -> end
"""
MOVES = np.vstack([np.eye(3), -np.eye(3)])


class Crane(gymnasium.Env):
    """The load goes the opposite way to the agent."""

    action_space, observation_space = spaces.Discrete(6), spaces.Box(-99, 99, (9,))

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.places = self.np_random.integers(-4, 5, (3, 3)).astype("f")
        return self.places.flatten(), {}

    def step(self, action):
        self.places[:2] += [MOVES[action], -MOVES[action]]
        return self.places.flatten(), 0.0, False, False, {}


def crane():
    return gymnasium.wrappers.TimeLimit(Crane(), 40)


def test_hindsight_moves_the_goal_to_where_the_object_went_in_the_observation_too():
    learner, source = prepare(CARRY, crane, "gnet", warm_up=10**6, lanes=4, hindsight=1)
    play(learner, source, 60)
    steps = trainer(learner, ControllerTrainer).relabeller.sample(500)
    won = steps.step.achieved[:, 0]
    assert won.mean() > 0.1
    for state in steps.before, steps.step.after:
        np.testing.assert_array_equal(state.observation["obs"], state.rows)
    np.testing.assert_array_equal(*np.split(steps.step.after.rows[won, 3:], 2, axis=1))


def test_an_object_is_brought_to_a_point_in_three_axes(tmp_path):
    run = gndsl.train(gndsl.loads(CARRY), crane, frames=8000, out=tmp_path)
    assert run.evaluate(episodes=100, greedy=True).success >= 0.95


BALLS = """
net Balls
space { agent: point; reds, blues: point[2] }
goal Red when near(agent, reds, 1) toward reds avoid near(agent, blues, 1)
goal Blue when near(agent, blues, 1) toward blues avoid near(agent, reds, 1)
start -> Red | Blue -> end
"""


class Pond(gymnasium.Env):
    action_space, observation_space = spaces.Discrete(2), spaces.Box(0, 1, (1,))

    def __init__(self, swapped=False):
        self.names = ["reds", "blues"][:: -1 if swapped else 1]

    def reset(self, *, seed=None, options=None):
        self.time = -1
        return self.step(0)[::4]

    def step(self, action):
        self.time += 1
        drifting = [(5 + self.time, 3), (-9, 20)][:: -1 if self.time % 2 else 1]
        sets = dict(zip(self.names, (drifting, [(0, -7)]), strict=True))
        return np.zeros(1, "f"), 0.0, False, self.time > 9, {"agent": (0, 0), **sets}


def test_a_set_is_seen_by_its_role_with_its_motion_whatever_its_order():
    def shown(swapped, option, steps=1):
        learner, source = prepare(BALLS, lambda: Pond(swapped), "gnet", warm_up=10**6, lanes=1)
        controller, now = policy(learner).controller, play(learner, source, steps).now
        roles = [str(name[1]).startswith("role") for name in controller.encoder.names]
        still = now._replace(earlier=now.rows.copy())
        return [controller.encode(at, np.array([option])).inputs[0, roles] for at in (now, still)]

    (red, red_still), (blue, _), (mirrored, _) = shown(False, 0), shown(False, 1), shown(True, 1)
    np.testing.assert_array_equal(red, mirrored)
    assert (red != blue).any()
    # The nearest target moves one step along x, and the other lies still.
    np.testing.assert_allclose((red - red_still)[10:14], [0.5, 0, 0, 0])


@pytest.mark.parametrize(
    ("clause", "role"),
    [
        ("avoid near(agent, blues, 1)", HAZARD),
        ("keep distance(agent, blues) > 1", HAZARD),
        ("and not near(agent, blues, 1)", HAZARD),
        ("or near(agent, blues, 1)", TARGET),
        ("keep near(agent, blues, 99)", OTHER),
    ],
)
def test_a_role_follows_the_sign_of_the_test(clause, role):
    spec = (
        BALLS.partition("goal")[0] + f"goal G when near(agent, reds, 1) {clause}\nstart -> G -> end"
    )
    names = policy(prepare(spec, Pond, "gnet", lanes=1)[0]).controller.encoder.names
    shown = {name[1] for name in names if str(name[1]).startswith("role")}
    assert (f"role {HAZARD}" in shown) == (role == HAZARD)
