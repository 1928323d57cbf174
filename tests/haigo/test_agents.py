"""Waypoints, the critic, and the two agents that use them."""

import numpy as np
import pytest
import safetensors.numpy

import gndsl
from gndsl.agents.haigo.critic import MOST_TRUST, Critic
from gndsl.agents.hierarchical import SelectorTrainer
from gndsl_compiler.resources import bundled
from gndsl_compiler.targets.haigo import SubGoal
from tests.agents.scripts import follow, play, policy, prepare, scripted, trainer
from tests.support.toys import THERE_AND_BACK, corridor

LINE = """
net Line
space { right: bool, cell: int from "obs" }
goal Right when right
start -> Right -> end
candidate At[n in 0..5] when cell == n
"""
LIGHT = {"hidden": 32, "batch": 64, "frames_per_update": 32, "warm_up": 512}

both_agents = pytest.mark.parametrize("agent", ["haigo", "hdqn"])
both_kinds = pytest.mark.parametrize("table", [True, False])


@both_agents
@both_kinds
def test_it_solves_a_toy(agent, table, tmp_path):
    settings = {**LIGHT, "table": table, "selector_warm_up": 0, "lanes": 16}
    run = gndsl.train(
        gndsl.loads(LINE), corridor, agent=agent, settings=settings, frames=3000, out=tmp_path
    )
    result = run.evaluate(episodes=1)
    assert (result.steps, result.mean_return, result.goals) == (3, 1, 1)
    assert list(run.status.goals) == ["Right"]


@both_agents
def test_it_needs_no_candidates(agent, tmp_path):
    run = gndsl.train(gndsl.loads(THERE_AND_BACK), corridor, agent=agent, frames=1000, out=tmp_path)
    assert run.evaluate(episodes=1).steps == 9


def test_families_agree_with_the_step_rule():
    spec = """
    net Mixed
    space { agent, exit: point, doorway: bool }
    goal Exit when agent == exit
    start -> Exit -> end
    candidate Near[x in 1..3, r in 1..2] when near(agent, (x, exit.y - 8), r)
    candidate Left[n in 1..2] when prev(agent.x == n) and agent.x != n or steps % 5 == n
    candidate Door when doorway == true toward exit
    """
    learner, source = prepare(spec, "maze", "hdqn", warm_up=10**6)
    rows, task = play(learner, source, 22).now.rows, learner.task
    truth = task.options.holding(rows)
    assert truth.any()
    for index, one in enumerate(task.plan.candidates[1:]):
        np.testing.assert_equal(truth[:, index], task.rule.function(one.when)(rows))
        places = task.options.positions(np.full(len(rows), task.options.first + index), rows)
        np.testing.assert_equal(
            places, task.rule.function(one.toward)(rows) if one.toward else np.nan
        )


def offered(learner):
    now = learner.experience.replay.states(np.zeros(1, int), learner.experience.replay.written - 1)
    choices = policy(learner).menu.choices(np.zeros(1, int), now)[0]
    return [option.name for option, on in zip(learner.task.options, choices, strict=True) if on]


def test_a_waypoint_is_offered_until_it_has_held_and_again_once_the_net_moves():
    spec = THERE_AND_BACK.replace("bool }", 'bool, cell: int from "obs" }')
    spec += "candidate At[n in 2..6 by 2] when cell == n"
    assert offered(scripted(spec, corridor, "hdqn", [1, 1])) == ["Right", "At[2]", "At[6]"]
    assert offered(scripted(spec, corridor, "hdqn", [1, 1, 1])) == ["Left", "At[2]", "At[4]"]


def test_the_selector_chooses_again_after_n_steps_and_gives_the_waypoint_up():
    learner, source = prepare(LINE, corridor, "hdqn", lanes=1, option_steps=2)
    far = [option.name for option in learner.task.options].index("At[0]")
    trainer(learner, SelectorTrainer)._explore = lambda *_: np.array([far])
    follow(learner, [1, 1])
    runner = play(learner, source, 1)
    assert learner.goal(0) == "At[0]"
    runner.step()
    assert learner.goal(0) is None
    assert offered(learner) == ["Right", "At[1]", "At[2]"]


def test_the_filter_never_stops_the_net():
    learner, source = prepare(THERE_AND_BACK, corridor, "haigo", lanes=1)
    policy(learner).menu.critic.shift[:], policy(learner).menu.critic.episodes = -50, 10**6
    play(learner, source, 1)
    assert all(offered(learner) == ["Right"] for _ in range(20))


def critic_of(priors):
    sub_goals = [SubGoal("", None, None, prior, False, None) for prior in priors]
    return Critic(sub_goals, gndsl.Settings())


def test_evidence_moves_beliefs_from_their_priors_but_never_a_certainty():
    critic = critic_of([0.1, 0.9, 0.7, 1, 0])
    good = np.arange(128) % 2 == 0
    used = np.column_stack([good, ~good, np.arange(128) < 64, ~good, good])
    critic.learn(np.zeros(128), used, 8)
    assert critic.beliefs == pytest.approx([0.1, 0.9, 0.7, 1, 0])
    for _ in range(50):
        critic.learn(np.where(good, 0.1, 0.4), used, 8)
    assert critic.beliefs == pytest.approx([1, 0, 0.7, 1, 0], abs=0.02)
    assert critic.final().tolist() == [True, False, True, True, False]


def test_the_filter_is_used_ever_more_often():
    critic, rng, shares = critic_of([0]), np.random.default_rng(0), []
    for critic.episodes in (0, 64, 10**6):
        shares.append(1 - critic.filters(rng, 4000).mean())
    assert shares == pytest.approx([0, MOST_TRUST / 2, MOST_TRUST], abs=0.03)


@both_agents
@both_kinds
def test_a_restored_learner_goes_on_exactly_as_the_saved_one(agent, table):
    settings = {**LIGHT, "table": table, "lanes": 8, "warm_up": 64, "selector_warm_up": 0}
    (saved, source), (restored, _) = (
        prepare(LINE, corridor, agent, seed=seed, critic_window=16, **settings) for seed in (1, 2)
    )
    play(saved, source, 60)
    assert agent == "hdqn" or policy(saved).menu.critic.episodes
    restored.restore(safetensors.numpy.load(safetensors.numpy.save(saved.state())))
    for learner in (saved, restored):
        play(learner, source, 60)
    np.testing.assert_equal(saved.state(), restored.state())
    np.testing.assert_equal(saved.weights(), restored.weights())


@pytest.mark.parametrize("settings", [{}, {"preset": "paper", "warm_up": 64, "batch": 4}])
def test_it_learns_in_the_kitchen(settings):
    spec = (bundled("examples") / "kitchen_confusing.gnet").read_text()
    learner, source = prepare(spec, "kitchen", "haigo", lanes=8, hidden=16, **settings)
    play(learner, source, 80 if not settings else 12)
    assert policy(learner).controller.q.updates
    assert np.isfinite(learner.weights()["map.places"]).all()


@pytest.mark.parametrize(("candidates", "table"), [(200, True), (201, False)])
def test_a_large_maze_keeps_its_table_unless_the_candidates_are_very_many(candidates, table):
    hall = " ".join(["S" + "." * 29, *["." * 30] * 28, "." * 29 + "E"])
    spec = f"""net Hall
space {{ agent, exit: point }}
goal Exit when agent == exit
start -> Exit -> end
candidate C[n in 1..{candidates}] when agent == (n % 30, n // 30)
"""
    learner, _ = prepare(spec, lambda: gndsl.make("maze", map=hall), "haigo")
    assert learner.settings.table is table
