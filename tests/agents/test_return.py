"""The agents do what the spec pays for, in worlds where going straight for a goal does not."""

import gymnasium
import pytest

import gndsl
from gndsl_compiler.resources import bundled
from tests.support.grid_world import Grid
from tests.support.toys import corridor

FRAMES = 3000
TO_THE_DOOR = "goal Door when d\nstart -> Door -> end\n"
PORCH = Grid(("..g", "S.d"), limit=12)  # the door is two steps away, or four by way of g
TIP = f"{TO_THE_DOOR}event Tip when g reward 5\nstart -> Tip -> Door"


def learned(text, env, out, frames=FRAMES, episodes=1, **options):
    run = gndsl.train(gndsl.loads(f"net N\n{text}"), env, frames=frames, out=out, **options)
    result = run.evaluate(episodes=episodes)
    return result.mean_return, result.steps


def on(grid, text, out, **options):
    return learned(f"space {{ {', '.join(grid.flags)}: bool }}\n{text}", grid.env, out, **options)


@pytest.mark.parametrize("agent", ["gnet", "haigo", "hdqn"])
def test_it_passes_over_a_near_key_from_which_there_is_no_way_back(agent, tmp_path):
    cellar = Grid(("S..k", "k##d"), limit=20, barred=frozenset({((0, 1), (0, 0))}))
    text = "goal Key when k\ngoal Door when d\nstart -> Key -> Door -> end"
    assert on(cellar, text, tmp_path, agent=agent) == (1, 4)


def test_it_goes_round_a_small_risk_of_a_large_loss(tmp_path):
    ledge = Grid(("S!d", ".#.", ".#.", "..."), limit=20, risk=0.03)
    text = "goal Door when d avoid dead\nstart -> Door -> end\nrewards { fail = -50 }"
    assert on(ledge, text, tmp_path, episodes=20) == (1, 8)


def test_it_goes_out_of_its_way_for_an_event_that_pays(tmp_path):
    assert on(PORCH, TIP, tmp_path) == (6, 4)


def test_an_agent_whose_objective_is_the_goals_does_not(tmp_path):
    assert on(PORCH, TIP, tmp_path, settings={"objective": "goals"}) == (1, 2)


def test_it_collects_step_rewards_and_finishes_on_the_last_step(tmp_path):
    assert on(PORCH, TO_THE_DOOR + "rewards { step = g }", tmp_path) == (9 + 1, 12)


def test_it_takes_an_optional_goal_before_the_one_that_ends_the_net(tmp_path):
    text = """
    goal Key when k after start
    goal Gift when g after Key reward 2
    goal Door when d after Key
    end after Door
    """
    assert on(Grid(("gSk.d",), limit=20), text, tmp_path) == (3, 7)


def test_a_goal_s_step_and_reward_count_only_while_it_is_next(tmp_path):
    text = """
    space { cell: int from "obs" }
    goal Out when cell >= 4 step -1 * (cell == 4)
    goal Back when cell < prev(cell) reward cell * cell step -0.5
    start -> Out -> Back -> end
    """
    # It could turn back at cell 4. Two more cells cost 1, and raise the reward from 9 to 25.
    assert learned(text, corridor, tmp_path) == (-1 - 3 * 0.5 + 25 + 1, 4)


class Littered(gymnasium.Wrapper):
    """The corridor, with litter in two cells. The observation does not show what is left."""

    def reset(self, **arguments):
        self._litter = {2, 6}
        return self._facts(*super().reset(**arguments))

    def step(self, action):
        cell, *result, info = super().step(action)
        self._litter.discard(cell)
        return cell, *result, self._facts(cell, info)[1]

    def _facts(self, cell, _):
        return cell, {"agent": (cell, 0), "litter": [(x, 0) for x in sorted(self._litter)]}


@pytest.mark.parametrize("table", [True, False])
def test_it_clears_a_set_of_points_by_the_shortest_way(table, tmp_path):
    text = """
    space { agent: point; litter: point[] }
    goal Tidy when count(litter) == 0 toward litter
    start -> Tidy -> end
    """
    options = {"settings": {"table": table}, "frames": FRAMES if table else 6000}
    assert learned(text, lambda: Littered(corridor()), tmp_path, **options) == (1, 5)


def test_it_fetches_the_coffee_that_is_on_the_way_to_the_office(tmp_path):
    run = gndsl.train(bundled("examples") / "office_coffee.gnet", frames=8000, out=tmp_path)
    result = run.evaluate(episodes=1)
    assert (result.success, result.steps) == (1, 15)


class Ford(gymnasium.Env):
    """From the bank, the ford leads home at once or sticks for good. The road is long, and sure."""

    action_space, observation_space = gymnasium.spaces.Discrete(2), gymnasium.spaces.Discrete(14)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.at = 0
        return 0, {"d": False}

    def step(self, action):
        if self.at == action == 0:
            self.at = 12 if self.np_random.random() < 0.85 else 13
        elif self.at < 12:
            self.at += 1
        return self.at, 0.0, False, False, {"d": self.at == 12}


def test_a_slow_sure_way_beats_a_quick_one_that_may_time_out(tmp_path):
    def ford():
        return gymnasium.wrappers.TimeLimit(Ford(), 20)

    assert learned(f"space {{ d: bool }}\n{TO_THE_DOOR}", ford, tmp_path, episodes=50) == (1, 12)
