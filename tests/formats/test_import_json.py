"""The GNet authors' JSON and gndsl's own `qrm` JSON, as specs."""

import json
import random

import pytest

from gndsl_compiler.diff import Alike, compare
from gndsl_compiler.formats import FormatError
from gndsl_compiler.formats.importing import import_text
from gndsl_compiler.lint import lint_text
from gndsl_compiler.model import parse_net
from gndsl_compiler.targets import compile_net
from tests.formats.loaders import lint_errors
from tests.support.oracle import Oracle
from tests.support.random_nets import random_spec, random_trace, to_text

RICH = r"""
net Rich avoid steps > 40
env "some:Env-v0" (size = 3, name = "a \"b\" \\ \u0008", start = (1, -2.5), rare = null)
space {
  body: pose from "agent"
  flag, 家: point
  drone: point3
  light: (red, amber, green)
  fuel: float from "info.fuel[0]"
  n: int
  hit: bool
}
let agent = body
goal Go when light == green and prev(light) != green reward 0.1
goal Flag when near(agent, flag + (0, 1), 1.5) keep fuel > 0.5 reward 0.2
goal Count when 2 < n <= 5 and n % 2 == 0 toward 家
goal Low when n < 2 or not exists(家) avoid drone.z - 1 >= -fuel
event Crash when hit and not prev(hit) reward -0.3
goal Home when agent == 家 and abs(agent.heading) < 0.5
start -> Go -> Flag & (Count | Low) -> Home -> end
Go -> Crash -> Go
"""


def again(text):
    net = parse_net(text)
    spec = import_text(compile_net(net, "qrm").to_json(), lint=lint_text)
    assert compare(net, parse_net(spec)) == Alike(), f"{text}\n{spec}"
    return spec


@pytest.mark.parametrize("arithmetic", [False, True])
def test_random_nets_come_back_alike(arithmetic):
    for seed in range(12 if arithmetic else 30):
        spec = again(to_text(random_spec(seed, size=5, arithmetic=arithmetic)))
        assert not lint_errors(spec), spec


@pytest.mark.parametrize(
    "rewards", ["step = -0.01, fail = -0.7", "step = -0.1 * (fuel - prev(fuel)) - hit, end = 0.3"]
)
def test_every_kind_of_expression_comes_back_alike(rewards):
    text = f"{RICH}rewards {{ {rewards} }}"
    spec = again(text)
    assert not lint_errors(spec), spec
    old, new = parse_net(text), parse_net(spec)
    assert (new.name, new.env, new.space, new.agent) == (old.name, old.env, old.space, old.agent)
    assert "goal Go when" in spec
    assert "toward 家" in spec


def test_sets_prerequisites_and_amounts_come_back_and_pay_as_the_oracle_does():
    refused = 0
    for seed in range(30):
        spec = random_spec(seed, size=3, after=True, amounts=seed % 3, sets=seed % 2)
        old = parse_net(to_text(spec))
        try:
            new = parse_net(import_text(compile_net(old, "qrm").to_json()))
        except FormatError as error:
            assert "a goal has only one `reward`" in str(error)
            refused += 1
            continue
        assert [(one.type, one.most) for one in new.space] == [
            (one.type, one.most) for one in old.space
        ]
        for trace in (random_trace(spec, number) for number in range(4)):
            progress = new.start()
            for step, wanted in zip(trace, Oracle(spec).run(trace), strict=False):
                result = progress.step(step)
                assert (result.reward, result.status) == (
                    pytest.approx(wanted.reward),
                    wanted.status,
                )
    assert refused < 15


def first_transition(data):
    return data["states"][0]["transitions"][0]


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (lambda data: data.update(target="daqn"), "only `qrm`"),
        (lambda data: data.update(version=99), "version: Input should be 1"),
        (lambda data: data.update(name='N\nimport "x"'), "is not a name"),
        (lambda data: data["space"][0].update(type="int"), "expected a bool"),
        (lambda data: data["propositions"][0].update(op="not"), "wrong operands"),
        (lambda data: data["goals"][0].update(when=9), "predicate that is not there"),
        (lambda data: first_transition(data).update(to=9), "state that is not there"),
        (lambda data: first_transition(data).update(guard="true"), "differs from its formula"),
        (lambda data: data["states"][0]["transitions"].pop(), "no transition takes"),
        (lambda data: data["states"][0]["transitions"].append(first_transition(data)), "at once"),
    ],
)
def test_a_broken_machine_is_refused(edit, message):
    net = parse_net("net N; space { a: bool }; goal A when a; start -> A -> end")
    data = json.loads(compile_net(net, "qrm").to_json())
    edit(data)
    with pytest.raises(FormatError, match=message):
        import_text(json.dumps(data))


def goal_net(arcs, counts=None):
    """The JSON for {goal: (arc type, options)}."""
    entering = [option for _, options in arcs.values() for option in options]
    return json.dumps(
        {
            name: {
                "goal_selection_options": options,
                "output_arc_type": kind,
                "input_arc_count": (counts or {}).get(name, entering.count(name)),
            }
            for name, (kind, options) in ({**arcs, "end": ("None", [])}).items()
        }
    )


def random_goal_net(rng):
    arcs, counts = {}, {}

    def fresh():
        name = f"goal {len(arcs)}"
        arcs[name] = None
        return name

    def grow(first, depth):
        """Builds a block that starts at goal `first`, and gives its last goal."""
        if not depth or (depth < 3 and rng.random() < 0.4):
            return first
        kind = rng.choice(["choice", "concurrent"])
        options = [fresh() for _ in range(rng.randint(1, 3))]
        arcs[first], last = (kind, options), fresh()
        for option in options:
            joining = "choice" if kind == "choice" else "synchronization"
            arcs[grow(option, depth - 1)] = joining, [last]
        counts[last] = len(options)
        return grow(last, depth - 1)

    arcs[grow("start", 3)] = "choice", ["end"]
    return arcs, counts


def test_random_goal_nets_offer_the_goals_that_their_sources_do():
    for seed in range(25):
        rng = random.Random(seed)
        arcs, counts = random_goal_net(rng)
        spec = import_text(goal_net(arcs))
        assert not lint_errors(spec), spec
        progress, paths, arrived, goal = parse_net(spec).start(), [], [], "start"
        while goal != "end":
            kind, options = arcs[goal]
            paths = [path for path in paths if goal not in path]
            arrived += options if kind == "synchronization" else []
            if kind == "concurrent":
                paths += [[option] for option in options]
            elif kind == "choice" or arrived.count(options[0]) == counts[options[0]]:
                paths.append(options)
            offered = [option for path in paths for option in path]
            assert set(progress.next) == {one.title().replace(" ", "") for one in offered}
            goal = rng.choice(offered)
            result = progress.step({goal.replace(" ", "_"): True})
        assert (result.reward, result.status) == (1, "succeeded")


def test_alternatives_on_one_branch_synchronise_as_one():
    joins = ("synchronization", ["end"])
    arcs = {"start": ("concurrent", ["a", "b"]), "a": ("choice", ["c", "d"])}
    spec = import_text(goal_net(arcs | dict.fromkeys("bcd", joins), {"end": 2}))
    assert "(C | D) & B -> End -> end" in spec
    assert not lint_errors(spec)


def test_the_order_of_keys_does_not_decide_ties():
    arcs = {"start": ("choice", ["b", "a"]), "a": ("choice", ["end"]), "b": ("choice", ["end"])}
    spec = import_text(goal_net(arcs))
    assert spec == import_text(goal_net(dict(reversed(arcs.items()))))
    assert parse_net(spec).start().step({"a": True, "b": True}).achieved == ["B"]


def test_any_name_stays_text():
    names = ["near", "2nd key", "a b", "A-B", 'x\nimport "y"', "ключ взят", "!?", "End", "target"]
    chain = zip(["start", *names], [*names, "end"], strict=True)
    arcs = {name: ("choice", [to]) for name, to in chain} | {"lost\nnet X": ("choice", ["end"])}
    spec = import_text(goal_net(arcs))
    assert not lint_errors(spec)
    net = parse_net(spec)
    progress = net.start()
    statuses = [progress.step({feature.name: True}).status for feature in net.space]
    assert statuses == ["running"] * len(names) + ["succeeded"]
    assert "goal КлючВзят when ключ_взят" in spec
    assert "from start: lost net X" in spec


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('{\n"start": }', "g.json:2: not JSON"),
        ('{"a": ' * 100_000, "too deeply nested"),
        ('{"a": 1}', 'a goal called "start"'),
        ('{"start": 1, "start": 2}', "'start' is given twice"),
        (goal_net({"start": ("parallel", ["end"])}), "start.output_arc_type: Input should be"),
        (goal_net({"start": ("choice", ["x"])}), "'start' leads to 'x', which is not a goal"),
        (goal_net({"start": ("choice", ["a"]), "a": ("None", [])}), "'a' leads nowhere"),
        (
            goal_net({"start": ("choice", ["a"]), "a": ("synchronization", ["end"])}, {"end": 2}),
            "'end' waits for 2 paths",
        ),
    ],
    ids=lambda value: value[:30],
)
def test_a_broken_goal_net_is_refused(text, message):
    with pytest.raises(FormatError) as refusal:
        import_text(text, "g.json")
    assert message in str(refusal.value)
