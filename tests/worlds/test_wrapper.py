import contextlib
import copy
import pickle
import random

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env
from gymnasium.wrappers import Autoreset, FlattenObservation, RecordEpisodeStatistics

import gndsl
from gndsl_compiler.semantics.potential import Potential
from gndsl_compiler.targets import hidden_paths
from tests.support.random_nets import random_spec, to_text
from tests.support.toys import THERE_AND_BACK, corridor

THERE, BACK = [1] * 3, [0] * 6


def play(env, actions):
    env.reset(seed=0)
    return [env.step(action) for action in actions]


def test_it_pays_and_ends_as_the_net_does():
    steps = play(gndsl.wrap(corridor(), gndsl.loads(THERE_AND_BACK)), THERE + BACK)
    assert [step[1:3] for step in steps] == [(0, False)] * 8 + [(1, True)]
    assert [list(steps[i][0]["progress"]) for i in (0, 2, 8)] == [[1, 0], [0, 1], [0, 0]]
    report = {"achieved": ["Right"], "next": ["Left"], "reward": 0, "status": "running"}
    assert steps[2][4]["gnet"] == report


@pytest.mark.parametrize(("ends_at", "reward", "status"), [(0, 1, "succeeded"), (1, -3, "failed")])
def test_the_net_steps_before_the_environment_terminates(ends_at, reward, status):
    net = gndsl.loads(THERE_AND_BACK + "rewards { fail = -3 }")
    last = play(gndsl.wrap(corridor(ends_at=ends_at), net), THERE + BACK[ends_at:])[-1]
    assert (last[1], last[2], last[4]["gnet"]["status"]) == (reward, True, status)


def test_a_time_limit_only_truncates():
    net = gndsl.loads(THERE_AND_BACK + "rewards { fail = -3 }")
    last = play(gndsl.wrap(corridor(), net), [0] * 40)[-1]
    assert (last[1:4], last[4]["gnet"]["status"]) == ((0, False, True), "running")


@pytest.mark.parametrize(
    ("ends_at", "actions", "left_over"),
    [(None, THERE + BACK, 0), (2, THERE + BACK[2:], 0), (None, [1] * 40, 0.5)],
)
def test_shaping_cancels_out_except_at_a_truncation(ends_at, actions, left_over):
    env = gndsl.wrap(
        corridor(ends_at=ends_at), gndsl.loads(THERE_AND_BACK), shaping=0.5, discount=0.9
    )
    steps = play(env, actions)
    extra = [step[1] - step[4]["gnet"]["reward"] for step in steps]
    assert extra[2] == pytest.approx(0.45)
    total = sum(0.9**time * reward for time, reward in enumerate(extra))
    assert total == pytest.approx(0.9 ** len(actions) * left_over)


def test_shaping_needs_the_discount():
    with pytest.raises(gndsl.GndslError, match="discount"):
        gndsl.wrap(corridor(), gndsl.loads(THERE_AND_BACK), shaping=1)


def test_the_potential_counts_each_goal_once_across_branches():
    goals = "".join(f"goal {name} when {name.lower()}\n" for name in "ABCDEF")
    net = gndsl.loads(
        f"net N\nspace {{ a, b, c, d, e, f: bool }}\n{goals}"
        "start -> A -> (B -> C) & D -> E -> F -> end"
    )
    potential, progress, seen = Potential(net.stepper.rule), net.start(), []
    for name in "abdcef":
        progress.step({name: True})
        seen.append(potential(progress.state))
    assert seen == [1, 2, 3, 4, 5, 0]


def test_an_unknown_fact_is_an_error_at_its_line():
    env = gndsl.wrap(corridor(), gndsl.loads(THERE_AND_BACK.replace("left", "lfet")))
    with pytest.raises(gndsl.SpecError, match="Did you mean `left`") as raised:
        play(env, [0])
    assert raised.value.diagnostics[0].line == 3


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_it_passes_the_checker_with_continuous_actions():
    net = gndsl.loads(
        'net N\nspace { x: float from "obs[0]" }\ngoal Up when x > 0.99\nstart -> Up -> end'
    )
    env = gndsl.wrap(gymnasium.make("Pendulum-v1"), net, shaping=1, discount=0.99)
    check_env(env, skip_render_check=True)
    again = gymnasium.make(env.spec)
    assert np.array_equal(*(e.reset(seed=1)[0]["observation"] for e in (env, again)))


@pytest.mark.parametrize("duplicate", [copy.deepcopy, lambda env: pickle.loads(pickle.dumps(env))])
@pytest.mark.parametrize(
    ("name", "fact"),
    [("two-keys", "key.green"), ("BabyAI-GoToLocal-v0", "mission.target"), ("kitchen", "fridge")],
)
def test_a_copy_goes_on_from_the_same_moment_in_its_own_environment(duplicate, name, fact):
    net = gndsl.loads(f"""
        net Copied
        space {{
          agent: point
          thing: point from "{fact}"
        }}
        goal Moved when agent != prev(agent)
        goal Again when agent != prev(agent)
        rewards {{ step = thing.x + agent.y + steps }}
        start -> Moved -> Again -> Moved
    """)
    env = gndsl.wrap(gndsl.make(name), net, shaping=0.5, discount=0.9)
    actions = np.random.default_rng(0).integers(3, size=12).tolist()
    play(env, actions)

    def future(env):
        steps = [env.step(action) for action in actions]
        env.reset(seed=5)
        return [(step[1], step[4]["gnet"]) for step in [*steps, *map(env.step, actions)]]

    assert future(duplicate(env)) == future(env)


def test_it_names_a_wrong_argument():
    with pytest.raises(gndsl.GndslError, match="one Gymnasium environment"):
        gndsl.wrap("two-keys", gndsl.loads(THERE_AND_BACK))
    with pytest.raises(gndsl.GndslError, match=r"gndsl\.load"):
        gndsl.wrap(corridor(), "a.gnet")


@pytest.mark.parametrize("shaping", [float("nan"), float("inf"), -1e300, None, "much"])
def test_shaping_must_be_a_number_that_rewards_can_hold(shaping):
    with pytest.raises(gndsl.GndslError, match="`shaping` must be a finite number"):
        gndsl.wrap(corridor(), gndsl.loads(THERE_AND_BACK), shaping=shaping, discount=0.9)
    with pytest.raises(gndsl.GndslError, match="discount"):
        gndsl.wrap(corridor(), gndsl.loads(THERE_AND_BACK), shaping=1, discount=shaping)


class Told(gymnasium.Env):
    """Its action is its next `info`, and it shows nothing."""

    observation_space = action_space = gymnasium.spaces.Discrete(1)
    quiet = dict.fromkeys("abcd", False) | {"n": None, "spots": []}

    def reset(self, *, seed=None, options=None):
        return 0, self.quiet

    def step(self, action):
        told = action if isinstance(action, dict) else dict.fromkeys(action, True)
        return 0, 0.0, False, False, self.quiet | told


def lettered(flow):
    goals = "".join(f"goal {name} when {name.lower()}\n" for name in "ABCD")
    more = "goal X when a reward 10\ngoal Y when a\n"
    return gndsl.loads(f"net N\nspace {{ a, b, c, d: bool }}\n{goals}{more}{flow}")


def looks(net, *actions):
    env = gndsl.wrap(Told(), net)
    last = play(env, actions)[-1][0]
    assert last in env.observation_space
    return {name: np.asarray(value).tolist() for name, value in last.items()}


@pytest.mark.parametrize(
    ("flow", "one", "other"),
    [
        ("start -> (A | B) & C\nA & C -> X -> end\nB & C -> Y -> end", "a", "b"),
        ("start -> (A | B) & (C | D)\nA & C -> X -> end\nB & D -> Y -> end", "a", "b"),
        ("start -> A & B -> end\nA -> A", "a", "c"),
    ],
)
def test_paths_are_shown_where_the_next_goals_hide_them(flow, one, other):
    one, other = looks(lettered(flow), one), looks(lettered(flow), other)
    assert one["progress"] == other["progress"]
    assert one["paths"] != other["paths"]


@pytest.mark.parametrize(
    "flow",
    [
        "start -> (A | B) & (C -> D) -> X -> end",
        "start -> A -> C | D -> end\nstart -> B -> C & D",
        "start -> (A | B) & C\nA & C -> X -> end\nB & C -> X",
    ],
)
def test_nothing_is_added_where_the_next_goals_say_all(flow):
    assert list(looks(lettered(flow), "a")) == ["observation", "progress"]


def test_a_well_nested_net_hides_no_path(monkeypatch):
    nets = [gndsl.loads(to_text(random_spec(seed))) for seed in range(40)]
    for rng in map(random.Random, range(300)):
        shapes = ["start -> {} & {}", "start -> ({} | {}) & {}", "{} & {} -> {}", "{} -> {} | {}"]
        shapes += ["{} -> {}", "{} & {} -> end", "{} -> end", "start -> {}", "{} -> {} & {}"]
        lines = [shapes[rng.randrange(2)], *rng.choices(shapes, k=3)]
        flow = "\n".join(line.format(*rng.sample("ABCD", 3)) for line in lines)
        with contextlib.suppress(gndsl.SpecError):
            nets.append(lettered(flow))
    nested = [net for net in nets if hidden_paths.well_nested(net.stepper.rule)]
    assert 20 < len(nested) < len(nets)
    monkeypatch.setattr(hidden_paths, "well_nested", lambda _: False)
    assert not any(map(hidden_paths.hides_paths, nested))


def test_a_wide_net_is_wrapped_without_listing_its_states(monkeypatch):
    monkeypatch.setattr(hidden_paths, "classify", None)
    names = [f"G{number}" for number in range(30)]
    space = "net N\nspace { a, b: bool; n: int }\n"
    goals = [f"goal {name} when n == {number}" for number, name in enumerate(names)]
    net = gndsl.loads(space + "\n".join(goals) + f"\nstart -> {' & '.join(names)} -> end")
    assert list(looks(net, {"n": 1})) == ["observation", "progress"]

    optional = "".join(f"{goal} after start avoid b and n == {i}\n" for i, goal in enumerate(goals))
    net = gndsl.loads(f"{space}{optional}goal Out when a after start\nend after Out")
    achieved, closed = looks(net, {"n": 7}), looks(net, {"n": 7, "b": True})
    assert achieved["progress"] == closed["progress"]
    assert (achieved["done"].index(1), any(closed["done"])) == (7, False)
    env = gndsl.wrap(Told(), net, shaping=0.5, discount=1)
    assert [step[1] for step in play(env, [{"n": 7}, {"n": 7}, "a"])] == [0.5, 0, 0.5]


@pytest.mark.parametrize(
    ("when", "actions", "history"),
    [
        ("steps == 9", "bbb", [0.03]),
        ("a and prev(b)", "b", [1]),
        ("a and prev(prev(b))", "bc", [0, 1]),
        ("a and prev(n) == 1", [{"n": 0}], [0, 1]),
        ("a and prev(n) == 1", [{"n": None}], [0, 0]),
        ("a and count(prev(spots)) == 1", [{"spots": [(1, 2)]}], [1, 1]),
        ("a and prev(spots) == (0, 0)", [{"spots": [(1, 2), (3, 4)]}], [2, 1, 2, 3, 4, 0, 0, 1]),
        ("a and prev(shown) == 1", "b", None),
        ("a and prev(prev(shown)) == 1", "b", [0, 1]),
    ],
)
def test_what_the_net_remembers_is_shown_unless_the_observation_has_it(when, actions, history):
    space = 'space { a, b: bool; n: int; spots: point[3]; shown: int from "obs" }'
    net = gndsl.loads(f"net N\n{space}\ngoal G when {when}\nstart -> G -> end")
    assert looks(net, *actions).get("history") == pytest.approx(history)


def test_stable_baselines_sees_the_nets_episodes(tmp_path):
    from stable_baselines3.common.env_util import make_vec_env
    from stable_baselines3.common.evaluation import evaluate_policy

    class Walker:
        def predict(self, obs, **_):
            return obs["progress"][:, 0].astype(int), None

    net = {"net": gndsl.loads(THERE_AND_BACK)}
    envs = make_vec_env(
        corridor, 2, monitor_dir=str(tmp_path), wrapper_class=gndsl.wrap, wrapper_kwargs=net
    )
    assert evaluate_policy(Walker(), envs, 2, return_episode_rewards=True) == ([1, 1], [9, 9])
    envs.close()
    assert (tmp_path / "0.monitor.csv").read_text().splitlines()[2].startswith("1.0,9,")


def test_statistics_and_autoreset_follow_the_net():
    recorded = RecordEpisodeStatistics(corridor())
    env = gndsl.wrap(Autoreset(recorded), gndsl.loads(THERE_AND_BACK))
    steps = play(env, [*THERE, *BACK, 0, *THERE, *BACK])
    assert [index for index, step in enumerate(steps) if step[2]] == [8, 18]
    assert (list(recorded.return_queue), list(recorded.length_queue)) == ([1, 1], [9, 9])
    assert steps[0][0] in env.observation_space
    with pytest.raises(gndsl.GndslError, match=r"Apply it last: `RecordEpisodeStatistics\("):
        gndsl.wrap(FlattenObservation(recorded), gndsl.loads(THERE_AND_BACK))


def test_flattening_after_wrapping_keeps_the_facts_of_a_dict():
    space = gymnasium.spaces.Dict(cell=corridor().observation_space)
    env = gymnasium.wrappers.TransformObservation(corridor(), lambda cell: {"cell": cell}, space)
    text = 'net N\nspace { x: int from "obs.cell" }\ngoal G when x == 4\nstart -> G -> end'
    obs, reward, *_ = play(FlattenObservation(gndsl.wrap(env, gndsl.loads(text))), [1])[0]
    assert (obs.tolist(), reward) == ([0, 0, 0, 0, 1, 0, 0, 0], 1)
