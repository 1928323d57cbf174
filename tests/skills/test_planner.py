import random

import numpy as np
import pytest

import gndsl
from gndsl.agents.skills import planner
from gndsl.agents.skills.doubts import planning_doubts
from gndsl.agents.skills.effects import Effects
from gndsl_compiler.formats.importing import import_formula
from tests.skills.yard import SPACE, START, best_possible, exact_skills, facts, planned

GOALS = "".join(f"goal {name.upper()} when {name}\n" for name in "abcdep")

NETS = {
    "the nearest goal is not the best first": "start -> A & B & C & E -> end",
    "the nearer branch is the longer": "start -> (C -> A) | B -> end",
    "a choice leads where nothing leaves": "start -> P | A -> B -> end",
    "the pit must come last": "start -> P & A & C -> end",
    "a guard blocks the way after one branch": (
        "goal Far when e avoid x\nstart -> (C -> Far) | (A -> B) -> end"
    ),
    "a door needs a key that the net never names": "start -> D -> end",
    "the short way spoils a guard": "goal Lit when c keep lamp\nstart -> A -> B -> Lit -> end",
    "a choice spoils a later guard": (
        "goal Dark when not lamp\ngoal Lit when c keep lamp\nstart -> Dark | A -> Lit -> end"
    ),
    "a later guard needs something fetched": "goal Held when b keep key\nstart -> C -> Held -> end",
    "the farther branch pays more": "goal Rich when a reward 2\nstart -> C | Rich -> end",
    "steps cost more than the bonus": (
        "rewards { step = -0.1; end = 5 }\ngoal Rich when d reward 0.3\nstart -> C | Rich -> end"
    ),
    "prerequisites": (
        "goal One when b after start\ngoal Two when a after start\n"
        "goal Three when c after One, Two\nend after Three"
    ),
    "an optional goal that pays": (
        "goal One when c after start\ngoal Extra when a after start reward 1\nend after One"
    ),
    "a setback": "event Slip when c\nstart -> D -> B | Slip\nSlip -> D\nB -> end",
    "a composite": (
        "goal Both avoid not lamp { goal One when a; goal Two when b; start -> One & Two -> end }\n"
        "start -> Both -> C -> end"
    ),
    "arrivals are counted": "goal Again when c and not prev(c)\nstart -> Again * 3 -> end",
    "two things at once": "goal Both when key and b and not lamp\nstart -> Both -> end",
    "time must pass": "goal Late when c and steps > 12\nstart -> A -> Late -> end",
}
FORMULAS = [
    "F(a & (!c U b)) & F c",
    "F((a | b) & F e) & F(c & F a)",
    "!c U (b & (!x U (a & F d)))",
    "(c => F a) U (e & F b)",
    "F d & G lamp",
]


def net_of(text):
    return gndsl.loads(f"net Errand\n{SPACE}{GOALS}{text}")


def outcome(net, stages=1):
    episode, _ = planned(net, stages)
    return round(episode.payoff, 6), episode.steps


@pytest.mark.parametrize("name", NETS)
def test_a_net_is_done_for_the_most_return_in_the_fewest_steps(name):
    net = net_of(NETS[name])
    # The reference has no memory of earlier steps.
    known = {"arrivals are counted": (1, 7), "time must pass": (1, 13)}
    assert outcome(net) == (known.get(name) or best_possible(net))


@pytest.mark.parametrize("stages", [1, 3])
@pytest.mark.parametrize("formula", FORMULAS)
def test_a_formula_is_done_in_the_fewest_steps(formula, stages):
    net = gndsl.loads(import_formula(formula))
    assert outcome(net, stages) == best_possible(net)


def test_a_goal_that_is_true_already_costs_at_most_a_step_and_the_way_back():
    net = net_of("goal Lit when lamp\nstart -> C -> Lit -> A -> end")
    assert best_possible(net) == (1, 11)
    assert outcome(net) in [(1, 11), (1, 12), (1, 13)]


def random_net(rng):
    names = rng.sample(["a", "b", "c", "d", "e", "key", "not lamp"], 5)
    guards = ["", "", "", " avoid c", " keep lamp", " avoid x"]
    goals = [f"goal G{i} when {name}{rng.choice(guards)}" for i, name in enumerate(names)]
    flow = "G0"
    for i in range(1, 5):
        flow = f"({flow}) {rng.choice(['->', '&', '|'])} G{i}"
    return gndsl.loads("\n".join(["net Random", SPACE, *goals, f"start -> {flow} -> end"]))


def test_random_nets_are_done_whenever_they_can_be():
    rng, fewest, taken = random.Random(0), 0, 0
    for _ in range(16):
        net = random_net(rng)
        (most, least), (payoff, steps) = best_possible(net), outcome(net)
        assert payoff == most, net.sources
        fewest, taken = fewest + most * least, taken + most * steps
    assert 100 < fewest <= taken <= 1.03 * fewest


def test_a_continuing_net_goes_round_the_loop_that_pays_best():
    net = net_of(
        "goal Near when b reward 1\ngoal Far when a reward 1.5\nstart -> C -> Near | Far -> C"
    )
    assert outcome(net)[0] == best_possible(net)[0] == 10


def test_a_net_with_only_rules_is_kept_to_the_end():
    episode, _ = planned(gndsl.loads(import_formula("G(!p & !c & lamp)")))
    assert episode.outcome == "timed_out"


def wide(tail=""):
    goals = "".join(f"goal G{i} when {'abce'[i % 4]} keep lamp\n" for i in range(40))
    return f"{goals}{tail}start -> {' & '.join(f'G{i}' for i in range(40))}"


def test_a_wide_group_is_not_listed(monkeypatch):
    monkeypatch.setattr(planner, "WHOLE_EDGES", 20)
    episode, policy = planned(net_of(f"{wide()} -> end"))
    assert episode.outcome == "succeeded"
    assert len(policy.reading._reads) <= 16


def test_beyond_the_search_a_doomed_choice_is_still_seen(monkeypatch):
    monkeypatch.setattr(planner, "WHOLE_EDGES", 0)
    monkeypatch.setattr(planner, "WIDE_WORK", 0)
    text = "goal Dark when not lamp\ngoal Lit when c keep lamp\n"
    assert planned(net_of(f"{text}start -> (Dark | E) & B -> A -> Lit -> end"))[0].payoff == 1


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("goal Spooky when ghost\nstart -> A -> Spooky -> end", "never saw `ghost` hold"),
        ("goal Twice when a and b\nstart -> Twice -> end", "no record of `a and b`"),
        ("goal Lit when lamp\ngoal Dark when not lamp\nstart -> Dark -> Lit -> end", "no way"),
        ("start -> P -> A -> end", "no way"),
        ("goal Shut when a avoid lamp\nstart -> Shut -> end", "no way"),
        ("rewards { step = -x }\nstart -> A -> end", "not constants"),
    ],
)
def test_what_cannot_be_planned_is_said(text, said):
    assert said in " ".join(planning_doubts(planned(net_of(text))[1]))


def test_nothing_is_said_of_a_net_that_can_be_done():
    assert planning_doubts(planned(gndsl.loads(import_formula(FORMULAS[0])))[1]) == []


def test_no_plan_counts_on_a_lasting_change_coming_at_once():
    vocabulary = exact_skills()[0].skills.vocabulary
    effects, dark = Effects(vocabulary), facts(START) | {"lamp": False}
    rows = np.array([[*facts(START).values()], [*dark.values()]], float)
    before, after = vocabulary.labels(rows)[:, None]
    yes, no = np.array([[True], [False]])
    effects.count(before, after, ended=no, prompt=yes, first=yes)
    assert [one.prompt for one in effects.operators()] == [False]
    effects.count(after, before, ended=no, prompt=yes, first=no)
    assert [one.prompt for one in effects.operators()] == [True, True]
