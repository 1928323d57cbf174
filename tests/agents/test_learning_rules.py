"""What each level is taught by one scripted episode."""

import numpy as np
import pytest
from minigrid.core.actions import Actions

from gndsl import Settings
from gndsl.agents.exploration import Exploration, pick
from gndsl.agents.gnet import GNetLearner
from gndsl.agents.revisits import MOST_TRIES, Revisits
from gndsl.training.episodes import Episodes
from gndsl.worlds.world import World
from tests.support.toys import Drawn, make_task

LEFT, RIGHT, FORWARD, PICKUP, DROP, TOGGLE, DONE = Actions
HEAD = """
net N
space {
  agent: pose
  exit: point from "goal"
  floor, key: point
  has_key: bool from "key.held"
}
"""


class Scripted(GNetLearner):
    """Takes the given actions, pursues the first valid option, and does not learn."""

    def __init__(self, spec, picture, actions, max_steps=60, **settings):
        task, source = make_task(HEAD + spec, lambda: Drawn(picture, max_steps))
        task.interface = task.interface.model_copy(update={"lanes": 1})
        settings = {"warm_up": 10**6, "hindsight": 0, "replay_megabytes": 1, **settings}
        super().__init__(task, Settings(selector_warm_up=0, **settings), 1)
        self.script = iter(actions)
        runner = Episodes(World(source, task.plan.space, task.interface), task, self, [0])
        for _ in actions:
            runner.step()

    def _select(self, lanes, at, valid):
        super()._select(lanes, at, valid)
        return valid.argmax(axis=1)

    def _choose(self, lanes, scores, offered):
        return np.array([next(self.script)])

    def taught(self):
        """(goal, its x, the agent's x after the step, reward, whether it bootstraps)"""
        told = self.controller.sample(self.replay, self.rng, 2000)
        lesson, options, after = self.controller.lesson(told), told.options, told.step.after
        targets = np.nan_to_num(self.task.options.positions(options, after.rows)[:, 0], nan=-1)
        names = [self.task.options[option].name for option in options]
        columns = (targets, after.rows[:, 0], lesson.reward, lesson.discount > 0)
        return set(zip(names, *(column.tolist() for column in columns), strict=True))

    def selector_lesson(self):
        lesson = self.log.lesson(self.selector, self.rng, 500)
        assert lesson is not None
        return lesson


def test_every_goal_that_was_next_is_trained_and_a_rival_ends_it():
    spec = "goal A when agent == exit\ngoal B when agent == floor\nstart -> A | B -> end"
    agent = Scripted(spec, "###### #>.fG# ######", [FORWARD] * 2)
    assert agent.taught() == {
        ("A", 4, 2, 0, True),
        ("A", 4, 3, 0, False),
        ("B", 3, 2, 0, True),
        ("B", 3, 3, 1, False),
    }


def test_reaching_a_goal_while_losing_the_net_pays_nothing():
    spec = (
        "goal A when agent == floor\ngoal B when has_key keep agent != floor\nstart -> A & B -> end"
    )
    agent = Scripted(spec, "##### #>fk# #####", [FORWARD])
    assert agent.taught() == {("A", 2, 2, 0, False), ("B", -1, 2, 0, False)}


def test_hindsight_moves_the_goal_but_never_past_a_failure():
    spec = "goal A when agent == exit avoid agent == floor\nstart -> A -> end"
    agent = Scripted(spec, "######## #>..f.G# ########", [FORWARD] * 3, hindsight=1)
    paid = {(x, at) for _, x, at, reward, _ in agent.taught() if reward}
    assert paid == {(2, 2), (3, 3)}
    assert {x for _, x, *_ in agent.taught()} == {2, 3, 6}


def test_hindsight_yields_to_a_goal_that_would_have_come_first():
    spec = "goal B when agent.x == 3\ngoal A when agent == exit\nstart -> A | B -> end"
    agent = Scripted(spec, "###### #>..G# ######", [FORWARD] * 2, hindsight=1)
    assert {("A", 3, 3, 0, False), ("A", 2, 2, 1, False)} <= agent.taught()
    assert ("A", 3, 3, 1, False) not in agent.taught()


def test_standing_on_a_cell_is_not_holding_the_key():
    spec = "goal A when has_key toward key\nstart -> A -> end"
    agent = Scripted(spec, "###### #>..k# ######", [FORWARD] * 2, hindsight=1)
    assert agent.taught() == {("A", 4, 2, 0, True), ("A", 4, 3, 0, True)}


def test_a_time_out_bootstraps_and_a_termination_does_not():
    spec = "goal A when has_key\nstart -> A -> end"
    late = Scripted(spec, "##### #>.k# #####", [FORWARD], max_steps=1)
    burnt = Scripted(spec, "##### #>~k# #####", [FORWARD])
    assert (late.taught(), burnt.taught()) == ({("A", -1, 2, 0, True)}, {("A", -1, 2, 0, False)})
    assert late.selector_lesson().discount == pytest.approx(0.99)
    assert not burnt.selector_lesson().discount.any()


def test_the_selector_credits_the_goal_reached_and_discounts_by_its_length():
    spec = (
        "goal A when has_key\ngoal B when agent == floor reward 5\ngoal C when agent == exit\n"
        "start -> A | B -> C -> end"
    )
    lesson = Scripted(spec, "####### #>..fG# #######", [FORWARD] * 3).selector_lesson()
    assert set(lesson.choice) == {1}
    taught = sorted(set(zip(lesson.discount.tolist(), lesson.reward.tolist(), strict=True)))
    assert taught[-1] == pytest.approx((0.99, 1))  # rewards are in units of the largest
    assert all(reward * 0.99 == pytest.approx(discount) for discount, reward in taught)
    assert (lesson.next_choices == [False, False, True, False]).all()


def test_an_event_is_never_an_option():
    spec = "event E when agent == floor\ngoal A when agent == exit\nstart -> E -> A -> end"
    agent = Scripted(spec, "###### #>.fG# ######", [FORWARD] * 3)
    assert [option.name for option in agent.task.options] == ["A", None]
    assert ("A", 4, 4, 1, False) in agent.taught()


def test_replay_stays_within_its_bytes_and_links_no_two_episodes():
    spec = "goal A when agent == exit\nstart -> A -> end"
    replay = Scripted(spec, "#### #>G# ####", [FORWARD]).replay
    assert sum(array.nbytes for array in replay.state().values()) <= 2**20
    lane, first = np.zeros(1, int), replay.frames.take(np.zeros(1, int))
    for _ in range(replay.length + 5):
        replay.begin(lane, first)
    lanes, times = replay.draw(np.random.default_rng(0), 5000)
    assert times.min() >= replay.written[0] - replay.length
    assert not replay.linked(lanes, times, times + 1).any()


def test_exploration_follows_equations_4_and_5():
    exploration = Exploration(Settings(attempts=4, epsilon_max=0.9, epsilon_min=0.1, rho=0.1), 3)
    for reached in [False, False, True, True, True]:
        exploration.record(0, 0, reached)
    states, options = np.array([0, 0, 7]), np.array([0, 1, 0])
    assert exploration.epsilon(states, options) == pytest.approx([0.3, 0.9, 0.9])
    weights = exploration.option_weights(states[:1], np.array([[True, True, False]]))
    assert weights[0] == pytest.approx([0.35, 1.1, 0])
    picked = pick(np.random.default_rng(0), weights.repeat(4000, axis=0))
    assert np.bincount(picked, minlength=3) / 4000 == pytest.approx([0.24, 0.76, 0], abs=0.02)


def test_revisits_count_one_place_and_sector_in_one_lane_up_to_a_limit():
    task, _ = make_task(
        f"{HEAD}goal A when has_key\nstart -> A -> end", lambda: Drawn("### #># ###")
    )
    revisits, lanes = Revisits(task, 2), np.arange(2)
    now = task.blank().take(np.zeros(2, int))
    revisits.counts(lanes, now)
    revisits.chose(np.array([2, 0]))
    now.observation["pose"][:, 2] = [0.1, 1]
    assert revisits.counts(lanes, now)[:, :3].tolist() == [[0, 0, 1], [0, 0, 0]]
    now.observation["pose"][:, 2] = 0
    revisits.forget(lanes[:1])
    assert revisits.counts(lanes, now)[:, :3].tolist() == [[0, 0, 0], [1, 0, 0]]
    for _ in range(300):
        revisits.chose(np.array([1, 1]))
        assert 0 < revisits.counts(lanes, now).max() <= MOST_TRIES
