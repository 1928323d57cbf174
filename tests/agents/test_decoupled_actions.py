"""Actions of several dimensions."""

import gymnasium
import numpy as np
import pytest
from gymnasium import spaces

import gndsl
from gndsl.agents.controller import ControllerTrainer
from gndsl.mdp.actions import ActionLayout
from tests.agents.scripts import play, policy, prepare, trainer

SIZES = 3, 2, 4
JOINT = np.arange(24)


def test_the_best_action_is_that_of_a_search_through_them_all():
    rng, layout = np.random.default_rng(0), ActionLayout(SIZES)
    scores, allowed = rng.normal(size=(50, 9)), rng.random((50, 9)) < 0.6
    allowed[:, [2, 3, 8]] = True
    columns = np.stack(np.unravel_index(JOINT, SIZES), axis=1) + [0, 3, 5]  # noqa: RUF005
    values = np.where(allowed[:, columns].all(axis=2), scores[:, columns].mean(axis=2), -np.inf)
    assert (layout.columns(JOINT) == columns).all()
    assert (layout.best(scores, allowed) == values.argmax(axis=1)).all()
    np.testing.assert_allclose(layout.top(scores, allowed), values.max(axis=1))


def test_random_actions_are_even_over_the_allowed_ones():
    layout, allowed = ActionLayout(SIZES), np.tile(np.arange(9) != 1, (16_000, 1))
    counts = np.bincount(layout.draw(np.random.default_rng(0), allowed), minlength=24)
    legal = layout.allows(allowed[:24], JOINT)
    assert legal.sum() == 16 and not counts[~legal].any()
    np.testing.assert_allclose(counts[legal], 1000, rtol=0.15)


class Oars(gymnasium.Env):
    """Each oar drives the boat on if it is pulled to the side that is shown, and back if not."""

    observation_space = spaces.Box(-1, 1, (6,))

    def __init__(self, space):
        self.action_space = space

    def _shown(self):
        self.sides = self.np_random.choice([-1, 1], 6)
        return self.sides.astype("f"), {"x": self.x}

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.x = 0.0
        return self._shown()

    def step(self, action):
        assert self.action_space.contains(action)
        middle = {spaces.Box: 0, spaces.MultiDiscrete: 1, spaces.MultiBinary: 0.5}
        self.x += float(np.sign(action - middle[type(self.action_space)]) @ self.sides) / 6
        seen, info = self._shown()
        return seen, 0.0, False, False, info


BOX = spaces.Box(-1, 1, (6,))


@pytest.mark.parametrize(
    ("space", "agent", "settings"),
    [
        (BOX, "gnet", {}),
        (BOX, "qrm", {}),
        (spaces.MultiDiscrete([3] * 6), "gnet", {"memory": True}),
        (spaces.MultiBinary(6), "hdqn", {}),
    ],
)
def test_every_dimension_is_learned(space, agent, settings, tmp_path):
    net = gndsl.loads("net Row\nspace { x: float }\ngoal Far when x > 2.5\nstart -> Far -> end")
    settings = {"warm_up": 512, "frames_per_update": 32, "batch": 128, "hidden": 64, **settings}
    run = gndsl.train(
        net,
        lambda: gymnasium.wrappers.TimeLimit(Oars(space), 20),
        agent=agent,
        frames=8000,
        settings=settings,
        out=tmp_path,
    )
    result = run.evaluate(episodes=50)
    assert result.success >= 0.9  # at random, about one in ten
    assert agent == "qrm" or "memory" in settings or result.steps < 8  # from 3 to 20


def test_an_n_step_return_skips_no_achievement_of_a_goal_that_loops():
    spec = "net Row\nspace { x: float }\ngoal On when x > prev(x) reward 1\nstart -> On -> On"
    learner, source = prepare(spec, lambda: Oars(BOX), "gnet", warm_up=10**6, lanes=2)
    play(learner, source, 80)
    steps = trainer(learner, ControllerTrainer).relabeller.sample(300)
    assert set(steps.skipped) == {0, 1, 2}
    # No skipped step went forward, so the last one begins no further on than the first.
    assert (steps.step.after.earlier[:, 0] <= steps.before.rows[:, 0]).all()


def test_a_number_that_drifts_and_then_jumps_is_never_hopelessly_far():
    spec = "net Row\nspace { x: float }\ngoal Far when x > 1000000\nstart -> Far -> end"
    learner, source = prepare(spec, lambda: Oars(BOX), "gnet", warm_up=64, lanes=2)
    controller, now = policy(learner).controller, play(learner, source, 40).now
    assert controller.discount ** controller.encode(now, np.zeros(2, int)).distance.max() > 1e-12


def test_a_mask_covers_the_discrete_part_beside_a_box(tmp_path):
    class Geared(Oars):
        def _shown(self):
            seen, info = super()._shown()
            return seen, info | {"action_mask": np.array([1, 0, 1], np.int8)}

        def step(self, action):
            gears.add(action[0])
            return *self._shown()[:1], 0.0, False, True, self._shown()[1]

    gears, space = set(), spaces.Tuple([spaces.Discrete(3), BOX])
    net = gndsl.loads("net Row\nspace { x: float }\ngoal Far when x > 2.5\nstart -> Far -> end")
    gndsl.train(net, lambda: Geared(space), frames=200, out=tmp_path)
    assert gears == {0, 2}
