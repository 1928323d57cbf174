"""Actions of several dimensions."""

import gymnasium
import numpy as np
import pytest
from gymnasium import spaces

import gndsl
from gndsl.mdp.actions import ActionLayout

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
    assert agent == "qrm" or "memory" in settings or result.steps < 6  # the fewest is 3
