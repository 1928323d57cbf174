"""`after`, and the `step` and `reward` clauses, in the rule, in batches and in the targets."""

import json
from pathlib import Path

import numpy as np
import pytest

from gndsl_compiler.model import check_text, load_net, parse_net
from gndsl_compiler.model.scenarios import run_scenario
from gndsl_compiler.semantics.batch import BatchRule
from gndsl_compiler.semantics.potential import Potential
from gndsl_compiler.semantics.symbolic_logic import TooLarge
from gndsl_compiler.targets import TARGETS, compile_net, model_class
from tests.support.specs import small_net, spec_text

CRAFTER = Path(__file__).with_name("crafter.gnet")
STORED = Path(__file__).parents[1] / "stored" / "format_1"
FLAGS = "abcdx"


def story(text, steps):
    """For each step, written as its true flags: the next goals, or how the episode ended."""
    progress, told = parse_net(text).start(), []
    for flags in steps.split():
        result = progress.step({flag: flag in flags for flag in FLAGS})
        told.append("".join(result.next) or result.status)
    return " ".join(told)


def with_goals(lines, guard=""):
    """In `lines`, `A:` stands for `goal A when a`."""
    for flag in FLAGS:
        lines = lines.replace(f"{flag.upper()}:", f"goal {flag.upper()} when {flag}")
    return spec_text(lines).replace("net Test", f"net Test {guard}")


@pytest.mark.parametrize(
    ("lines", "steps", "wanted"),
    [
        ("A: after start; B: after A; end after B", "ab ab", "B succeeded"),
        ("A: after start; B: after start; C: after A, B", "b c a c c", "A A C running running"),
        ("A: after start; B: after start; end after A", "a", "succeeded"),
        ("A: after start; B: avoid x after start; C: after B; end after A", "x bc", "A A"),
        ("A: after start; B: keep x after start; end after A", "x - b", "AB A A"),
        ("A: avoid x after start; B: after A; end after B", "ax", "failed"),
        ("A: after start; B: avoid x after A; end after B", "ax x", "B failed"),
        ("A:; B:; C: after B; start -> A -> B; end after C", "a b c", "B C succeeded"),
        ("A:; B:; C: after A; start -> A -> B -> A", "a c b a", "BC B A B"),
        ("A:; B:; C: after start; start -> A -> B; end after C", "a b", "BC failed"),
        ("A:; B:; C: after A; D:; start -> A & B -> D -> end", "a c b", "BC B D"),
        ("A:; B: after A[1]; C: after A; start -> A * 2", "a a", "A[2]B BC"),
        ("A:; B: avoid x after start; start -> A -> end; end after B", "x a", "A succeeded"),
        ("A:; B: after start; start -> A -> end; end after B", "b", "succeeded"),
        ("event A when a after start; end after A", "a", "succeeded"),
        (
            "goal G avoid x after start { A:; B:; start -> A & B -> end }; C: after start",
            "a x b",
            "G.BC C C",
        ),
        ("goal G after start { A: keep x; start -> A -> end }; end after G", "-", "failed"),
        (
            "goal G { A: after start; B: after start; end after A }; C:; start -> G -> C -> G",
            "b a c",
            "G.A C G.AG.B",
        ),
        (
            "goal G { A: avoid x after start; B: after start; end after A }; C:"
            "; start -> G | C -> end",
            "x",
            "C",
        ),
        (
            "goal G { A: after start; B: avoid x after start; C: after A; end after C }"
            "; start -> G -> end",
            "x a c",
            "G.A G.C succeeded",
        ),
    ],
)
def test_what_is_next(lines, steps, wanted):
    assert story(with_goals(lines), steps) == wanted


@pytest.mark.parametrize("guard", ["avoid x", "keep not x"])
def test_the_nets_guard_fails_it_though_every_goal_is_optional(guard):
    assert story(with_goals("A: after start", guard), "a x") == "running failed"


def test_the_step_that_finishes_a_composite_tries_all_its_goals():
    inner = "goal G { A: after start; B: after start reward 2; end after A }"
    net = parse_net(with_goals(f"goal H {{ {inner}; start -> G -> end }}; start -> H -> end"))
    outcome = net.stepper.rule.step(net.stepper.rule.start, lambda _: True)
    assert (outcome.achieved, outcome.reward, outcome.faults) == ((0, 1), 3, ())


def test_a_composite_that_ends_in_both_ways_at_once_is_achieved_once():
    inner = "A:; B: after start; start -> A -> end; end after B"
    net = parse_net(with_goals(f"goal G reward 2 {{ {inner} }}; C:; start -> G -> C -> end"))
    outcome = net.stepper.rule.step(net.stepper.rule.start, lambda _: True)
    assert (outcome.finished, outcome.reward, outcome.faults) == ((1,), 2, ())


def test_crafters_tech_tree():
    net = load_net(CRAFTER)
    assert [run_scenario(net, scenario) for scenario in net.scenarios] == [None]
    assert (len(net.goals), len(net.stepper.rule.optional_goals())) == (22, 12)
    required = [one.name for one in compile_net(net, "haigo").candidates if one.required]
    assert required == ["Diamond"]


@pytest.mark.parametrize(
    ("lines", "words"),
    [
        ("A: after B; B: after C; C: after A", "`A` waits for itself: A after B after C after A"),
        ("A: after start; start -> A -> end", "cannot be in a flow"),
        ("A: after Q", "unknown goal `Q`"),
        ("A:; B: after A", "`after start`"),
        ("A:; B:; A -> B; end after B", "no flow leaves `start`"),
        ("A: after start; end after start", "straight"),
        ("A: after end", "nothing can follow"),
        ("A: after start; end after A; end after A", "in one line"),
        ("A:; start -> A * 2; end after A[3]", "from `A[1]` to `A[2]`"),
        ("A: after start; end after A[1]", "not repeated"),
        ("goal G after start { A: after start }; end after G.A", "write `G` here"),
        ("A: after start; B: after start; end after A and B", "with commas"),
        ("A: after start; B: after start; end after A | B", "waits for all"),
        ("A: after start; B: needs A", "write `after`"),
        ("A: after start; B:; B after A", "follows a goal's declaration"),
        ("A: after start; candidate K when a after A", "has no `after`"),
        ("A: after start step p", "expected a number"),
    ],
)
def test_misuse_gets_one_error(lines, words):
    (error,) = check_text(with_goals(lines)).diagnostics
    assert words in f"{error.message} {error.suggestion}"


def test_the_new_words_are_still_free_as_names():
    net = parse_net(
        """net step
        space { count, after: int
          step: int; s: point[] }
        goal after when step > 0 and
          after > count step step reward count(s)
        goal step when after
          > 9
          step -count
        goal last when true after after, step
        start -> after
        after -> step
        step -[go]-> after
        """
    )
    progress = net.start()
    assert progress.step({"count": 1, "after": 2, "step": 4, "s": [(0, 0)]}).reward == 5
    assert progress.step({"after": 10})[1:3] == (["after", "last"], -1)


PAYING = (
    "goal G step -0.5 reward 10 * u { goal A when a step v; goal B when b step v reward b",
    "start -> A & B -> end }",
    "goal T(k: float) when c avoid x step 99 reward k * prev(u)",
    "goal C = T(2) step -u after G",
    "start -> G",
    "end after C",
    "rewards { step = 0.25, fail = -100 }",
)
PAID = [
    ({"u": 1, "v": 3}, 0.25 - 0.5 + 3 + 3),
    ({"v": None}, 0.25 - 0.5),
    ({"v": 1, "b": True}, 0.25 - 0.5 + 1 + 1 + 1),
    ({"a": True, "u": 2}, 0.25 - 0.5 + 1 + 20),
]


@pytest.mark.parametrize(
    "last", [({"c": True, "u": 5}, 0.25 - 5 + 4 + 1), ({"x": True}, 0.25 - 2 - 100)]
)
def test_amounts_are_paid_alike_by_episodes_and_batches(last):
    net = small_net(*PAYING, space="space { a, b, c, x: bool; u, v: float }")
    progress, batch = net.start(), BatchRule(compile_net(net, "gnet"))
    states, rows = np.array([batch.start]), batch.first_rows(np.zeros((1, 6)))
    for features, wanted in [*PAID, last, ({}, 0)]:
        rows = batch.next_rows(rows, np.array([progress.updated(features)]))
        states, _, reward, _ = batch.step(states, rows)
        assert progress.step(features).reward == reward[0] == wanted


def test_a_machine_keeps_states_apart_that_earn_differently():
    lines = "goal A when a step {}", "goal B when a step v", "start -> A -> B -> A"
    apart, alike = (compile_net(small_net("\n".join(lines).format(one)), "qrm") for one in "uv")
    assert (len(apart.states), len(alike.states)) == (2, 1)
    earned = [[apart.amounts[i].name for i in one.transitions[0].earns] for one in apart.states]
    assert earned == [["u"], ["v"]]


@pytest.mark.parametrize("target", TARGETS)
def test_only_a_spec_that_needs_version_2_gets_it(target):
    new = compile_net(small_net(*PAYING, "space { s: point[] }"), target)
    assert new.version == 2
    assert model_class(target).model_validate_json(new.to_json()) == new
    text = compile_net(load_net(STORED / "table" / "spec" / "maze.gnet"), target).to_json()
    assert text == (STORED / "targets" / f"{target}.json").read_text(encoding="utf-8")


def test_the_potential_counts_each_goal_once():
    inner = "goal G after B { C: after start; D: after C; end after D }"
    net = parse_net(with_goals(f"A:; B:; X: after A; start -> A -> B; {inner}"))
    potential, progress, seen = Potential(net.stepper.rule), net.start(), []
    for flag in "axbcd":
        progress.step({flag: True})
        seen.append(potential(progress.state))
    assert seen == [1, 2, 3, 4, 5]


def thirty_optional_goals():
    goals = (f"goal G{i} when f{i} after start reward {i}" for i in range(30))
    return small_net(*goals, space=f"space {{ {', '.join(f'f{i}' for i in range(30))}: bool }}")


def test_a_batch_numbers_only_the_states_that_it_meets():
    batch, random = BatchRule(thirty_optional_goals()), np.random.default_rng(0)
    states, done = np.full(50, batch.start), np.zeros((50, 30), bool)
    for _ in range(10):
        flags = random.random(done.shape) < 0.1
        states, achieved, reward, _ = batch.step(states, flags.astype(float))
        assert (achieved == flags & ~done).all()
        assert (reward == achieved @ np.arange(30)).all()
        done |= flags
        assert (batch.done_goals(states) == done).all()
        assert (batch.next_goals(states) == ~done).all()
    assert len(batch.states) <= 501
    again = BatchRule(thirty_optional_goals())
    again.restore(json.loads(json.dumps(batch.state())))
    assert again.states == batch.states


def test_a_target_that_lists_states_refuses_many_optional_goals():
    with pytest.raises(TooLarge, match="too large for `qrm`"):
        compile_net(thirty_optional_goals(), "qrm")
