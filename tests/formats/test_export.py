"""Each export pays what the oracle does, under the rules of the tool that reads it."""

from dataclasses import replace

import pytest

from gndsl_compiler.formats import EXPORTS, FormatError, export
from gndsl_compiler.formats.importing import import_text
from gndsl_compiler.model import parse_net
from gndsl_compiler.resources import bundled
from gndsl_compiler.targets import compile_net
from tests.formats.loaders import TextMachine, exported, gndsl, load_module
from tests.support.oracle import Oracle
from tests.support.random_nets import random_spec, random_trace, to_text


def constant_specs(count):
    return [replace(random_spec(seed, after=seed % 4 == 3), step_terms=[]) for seed in range(count)]


def true_letters(step):
    return "".join(flag for flag, value in step.items() if value)


def test_rm_pays_as_the_oracle_does():
    endings, refused = set(), 0
    for spec in constant_specs(70):
        try:
            loaded = TextMachine(exported(to_text(spec), "rm"))
        except FormatError as error:
            assert "success can pay" in str(error)
            refused += 1
            continue
        for seed in range(15):
            trace = random_trace(spec, seed)
            steps = Oracle(spec).run(trace)
            wanted = [(step.reward, step.status == "succeeded") for step in steps]
            if steps[-1].status == "failed" and len(steps) < len(trace):
                wanted.append((0, True))
            assert list(loaded.run(map(true_letters, trace))) == wanted, to_text(spec)
            endings.add(steps[-1].status)
    assert endings == {"running", "succeeded", "failed"}
    assert refused < 30


def test_rm_leaves_the_hierarchical_wrapper_an_option_in_every_state():
    office = (bundled("examples") / "office_coffee.gnet").read_text(encoding="utf-8")
    patrol = "net N avoid b; space { a, b: bool }; goal A when a after start"
    for text in (office, patrol, patrol.replace("avoid b", "")):
        machine = exported(text, "rm")
        loaded = TextMachine(machine)
        assert all(map(loaded.options, loaded.table))
        assert list(loaded.run([""] * 3)) == [(0, False)] * 3
    failing = exported(office, "rm")
    assert list(TextMachine(failing).run(["p", "co"])) == [(0, False), (0, True)]
    back = parse_net(import_text(failing)).start()
    assert [back.step({"p": True}).status for _ in range(2)] == ["running", "failed"]


@pytest.mark.parametrize("format_name", EXPORTS)
def test_a_set_is_read_by_propositions(format_name):
    text = (
        "net N; space { agent: point; coins: point[] }; goal A when near(agent, coins, 1)\n"
        "goal B when count(coins) == 0; start -> A -> B -> end"
    )
    written = exported(text, format_name)
    assert "near(agent, coins, 1)" in written
    assert "count(coins) == 0" in written


def test_rm_copies_a_state_that_two_rewards_lead_to():
    loaded = TextMachine(
        exported(
            "net N; space { a, b, c: bool }; goal A when a reward 2; goal B when b reward 3\n"
            "goal C when c; start -> A | B -> C -> end",
            "rm",
        )
    )
    assert list(loaded.run(["a", "c"])) == [(2, False), (1, True)]
    assert list(loaded.run(["b", "", "c"])) == [(3, False), (0, False), (1, True)]


def test_rm_legend_keeps_single_letters_and_spares_unread_ones():
    text = exported(
        "net N; space { apple, a, b, 鍵を持つ: bool; n: int }\n"
        "goal G when apple and a and n > 2 and 鍵を持つ; start -> G -> end",
        "rm",
    )
    assert text.startswith("0 # initial state; c = apple; a = a; n = n > 2; d = 鍵を持つ\n")
    assert list(TextMachine(text).run(["abn", "cand"])) == [(0, False), (1, True)]


def flags(count, condition):
    names = ", ".join(f"f{n}" for n in range(count))
    return f"space {{ {names}: bool }}; goal A when {condition}; start -> A -> end"


@pytest.mark.parametrize(
    ("body", "format_name", "reason"),
    [
        (flags(1, "f0") + "; rewards { step = -f0 }", "rm", "`-f0`, is not a constant"),
        (flags(1, "f0") + "; rewards { step = -f0 }", "pycrm", "`-f0`, is not a constant"),
        (flags(1, "f0 step steps"), "rm", "a goal's `step` or `reward`, `steps`, is not"),
        (flags(2, "f0 reward 2 * f1"), "pycrm", "`2 * f1`, is not a constant"),
        (flags(2, "f0 reward 2 * f1"), "hoa", "`2 * f1`, is not a constant"),
        (flags(53, " and ".join(f"f{n}" for n in range(53))), "rm", "53 propositions"),
        (
            flags(40, " and ".join(f"(f{n} or f{n + 1})" for n in range(0, 40, 2))),
            "rm",
            "20,000 literals",
        ),
        (
            flags(2, "f0 reward 1") + "; goal B when f1; start -> B -> end",
            "rm",
            "success can pay 1 or 2",
        ),
    ],
)
def test_a_format_refuses_what_it_cannot_carry(tmp_path, body, format_name, reason):
    spec, output = tmp_path / "n.gnet", tmp_path / "out"
    spec.write_text(f"net N; {body}")
    result = gndsl("compile", spec, "--format", format_name, "-o", output)
    assert (result.exit_code, output.exists()) == (1, False)
    assert reason in result.stderr


def test_only_the_reward_machine_is_exported():
    with pytest.raises(FormatError, match="not `daqn`"):
        export(compile_net(parse_net(f"net N; {flags(1, 'f0')}"), "daqn"), "rm")


def pycrm_run(module, name, trace):
    """Each step's reward and whether it ends the episode, from the real package."""
    machine = pytest.importorskip("pycrm.automaton").RmToCrmAdapter(module[name]())
    state, counters = machine.u_0, machine.c_0
    for step in trace:
        true = {member for member in module["Proposition"] if step.get(member.value)}
        state, counters, reward = machine.transition(state, counters, true)
        yield reward(None, None, None), state in machine.F
        if state in machine.F:
            return


def test_pycrm_pays_as_the_oracle_does(tmp_path):
    pytest.importorskip("pycrm")
    for spec in constant_specs(25):
        module = load_module(exported(to_text(spec), "pycrm"), tmp_path)
        for seed in range(4):
            trace = random_trace(spec, seed)
            wanted = [(step.reward, step.status != "running") for step in Oracle(spec).run(trace)]
            assert list(pycrm_run(module, "RandomMachine", trace)) == wanted, to_text(spec)


@pytest.mark.parametrize(
    "name", ["Or", "NOT", "A", "Z", "_x_", "鍵", "Proposition", "True", "name"]
)
def test_pycrm_takes_any_name(tmp_path, name):
    pytest.importorskip("pycrm")
    text = (
        f"net Reward; space {{ a, {name}: bool }}; goal G when {name} and not a; start -> G -> end"
    )
    module = load_module(exported(text, "pycrm"), tmp_path)
    trace = [{"a": True}, {"a": True, name: True}, {name: True}]
    assert list(pycrm_run(module, "NetMachine", trace)) == [(0, False), (0, False), (1, True)]


def test_pycrm_trains_on_an_export(tmp_path):
    pytest.importorskip("pycrm")
    import gymnasium
    import numpy as np
    from pycrm.agents.tabular.cql import CounterfactualQLearningAgent
    from pycrm.crossproduct import CrossProduct

    text = (
        "net Line avoid x < -2; space { x: int }; rewards { fail = -1 }\n"
        "goal Left when x == -2; goal Right when x == 2; start -> Left -> Right -> end"
    )
    module = load_module(exported(text, "pycrm"), tmp_path)

    class Line(gymnasium.Env):
        def reset(self, *, seed=None, options=None):
            self.x = 0
            return np.array([0]), {}

        def step(self, action):
            self.x = min(3, self.x + 2 * int(action) - 1)
            return np.array([self.x]), 0, False, False, {}

    def label(_before, _action, after):
        truth = {"x < -2": after[0] < -2, "x == -2": after[0] == -2, "x == 2": after[0] == 2}
        return {member for member in module["Proposition"] if truth[member.value]}

    env = CrossProduct(Line(), module["LineMachine"](), label, max_steps=20)
    env.action_space = gymnasium.spaces.Discrete(2)
    np.random.seed(0)
    agent = CounterfactualQLearningAgent(env, epsilon=0.3, learning_rate=0.5, discount_factor=0.9)
    agent.learn(150)
    observation, paid = env.reset()[0], []
    for _ in range(6):
        observation, reward, terminated, *_ = env.step(agent.get_action(observation))
        paid.append(reward)
    assert (paid, terminated) == ([0, 0, 0, 0, 0, 1], True)
