"""An imported reward machine behaves as its text says, and a bad file is refused in words."""

import random
import re

import pytest

from gndsl_compiler.formats import FormatError
from gndsl_compiler.formats.importing import import_text
from gndsl_compiler.model import parse_net
from tests.formats.loaders import gndsl, lint_errors, matches

LETTERS = "abcn"
ERRAND = [(0, 0, "!a&!n", 0), (0, 1, "a&!n", 0), (1, 1, "!b&!n", 0), (1, 2, "b&!n", 1)]


def as_text(start, terminals, edges):
    lines = [f"({u},{v},'{formula}',ConstantRewardFunction({r}))" for u, v, formula, r in edges]
    return "\n".join([f"{start} # initial state", f"{terminals} # terminal state", *lines])


def random_machine(rng):
    """Its formulas overlap and leave gaps, and its states may be dead or out of reach."""

    def formula():
        if rng.random() < 0.1:
            return rng.choice(["True", "False", "a&!a", "!False", "!!b"])
        terms = [rng.sample(LETTERS, rng.randint(1, 3)) for _ in range(rng.choice([1, 1, 2]))]
        return "|".join("&".join(rng.choice(["", "!"]) + one for one in term) for term in terms)

    states = rng.sample(range(-1, 9), rng.randint(2, 6))
    rewards = rng.choice([[0], [0, 0, 1], [0, 0, 0.1, -0.3, 1000, 1e-7]])
    edges = [
        (state, rng.choice([state, *states]), formula(), rng.choice(rewards))
        for state in states
        for _ in range(rng.randint(state == states[0], 5))
    ]
    rng.shuffle(edges)
    return states[0], states[1 : rng.randint(1, 3)], edges


def run_source(state, terminals, edges, trace, unmatched):
    for letters in trace:
        taken = [edge for edge in edges if edge[0] == state and matches(edge[2], letters)]
        if not taken and unmatched == "stay":
            taken = [(state, state, "True", 0)]
        if not taken:
            yield 0, "failed"
            return
        _, state, _, reward = taken[0]
        yield reward, "succeeded" if state in terminals else "running"
        if state in terminals:
            return


def test_random_machines_behave_as_their_sources():
    endings = set()
    for seed in range(100):
        rng = random.Random(seed)
        machine = random_machine(rng)
        unmatched = "fail" if seed % 3 else "stay"
        spec = import_text(as_text(*machine), unmatched=unmatched)
        net = parse_net(spec)
        assert not lint_errors(spec), spec
        for _ in range(20):
            trace = [rng.sample(LETTERS, rng.randint(0, 3)) for _ in range(8)]
            progress = net.start()
            for letters, wanted in zip(trace, run_source(*machine, trace, unmatched), strict=False):
                result = progress.step({one.name: one.name in letters for one in net.space})
                assert (result.reward, result.status) == wanted, spec
                endings.add(result.status)
    assert endings == {"running", "succeeded", "failed"}


def test_a_plain_machine_becomes_a_plain_spec_with_every_letter():
    spec = import_text(as_text(0, [2], [*ERRAND, (7, 2, "z", 1)]), "my errand.txt")
    assert spec == (
        "net MyErrand avoid n\n\nspace {\n  a: bool\n  b: bool\n  n: bool\n  z: bool\n}\n\n"
        "goal A when a\ngoal B when b\n\nstart -> A -> B -> end\n"
    )


@pytest.mark.parametrize("loops", [[], [(2, 2, "True", 0)]])
def test_a_machine_with_no_self_loop_to_wait_on_is_ambiguous(tmp_path, loops):
    source = tmp_path / "m.txt"
    source.write_text(as_text(0, [2], [(0, 1, "k", 0), (1, 2, "d", 1), *loops]))
    refused = gndsl("import", source)
    assert (refused.exit_code, refused.stdout) == (1, "")
    assert "`--unmatched fail` or `--unmatched stay`" in refused.stderr
    for choice, status in (("stay", "running"), ("fail", "failed")):
        result = gndsl("import", source, "--unmatched", choice)
        assert (parse_net(result.stdout).start().step({}).status, result.stderr) == (status, "")
    assert gndsl("import", "--ltl", "F a", "--unmatched", "stay").exit_code == 2


def test_one_state_without_a_self_loop_is_told_of_and_a_complete_machine_is_not():
    notes = []
    import_text(
        as_text(0, [2], [(0, 1, "a", 0), (0, 2, "!a", 0), (1, 2, "True", 1)]), tell=notes.append
    )
    assert notes == []
    import_text(as_text(0, [2], [*ERRAND[:2], ERRAND[3]]), tell=notes.append)
    assert [note[:24] for note in notes] == ["State 1 has no self-loop"]


def test_the_half_cheetahs_rewards_are_paid_from_features():
    rng, endings = random.Random(0), set()
    for _ in range(40):
        start, terminals, edges = random_machine(rng)
        names = ["RewardControl()", "RewardForward()", "RewardBackwards()"]
        edges = [(*edge[:3], rng.choice([edge[3], names[0], *names])) for edge in edges]
        text = as_text(start, terminals, edges)
        text = re.sub(r"ConstantRewardFunction\((Reward\w+\(\))\)", r"\1", text)
        net = parse_net(import_text(text, unmatched="fail"))
        for _ in range(10):
            trace, progress = (
                [rng.sample(LETTERS, rng.randint(0, 3)) for _ in range(6)],
                net.start(),
            )
            source = run_source(start, terminals, edges, trace, "fail")
            for letters, (reward, status) in zip(trace, source, strict=False):
                control, run = -rng.random(), rng.uniform(-5, 5)
                paid = dict(zip(names, [control, run + control, -run + control], strict=True))
                values = {"reward_ctrl": control, "reward_run": run}
                step = {one.name: values.get(one.name, one.name in letters) for one in net.space}
                result = progress.step(step)
                assert (result.reward, result.status) == (paid.get(reward, reward), status), text
                endings.add(status)
    assert len(endings) == 3


def test_what_a_state_pays_while_it_waits_is_its_goals_step():
    notes = []
    spec = import_text(
        "0\n[]\n(0,0,'!r',RewardForward())\n(0,1,'r',RewardForward())\n"
        "(1,1,'!l',RewardControl())\n(1,0,'l',ConstantRewardFunction(50))",
        tell=notes.append,
    )
    assert "goal R when r step reward_run + reward_ctrl\n" in spec
    assert "goal L when l step reward_ctrl * (not l) reward 50\n" in spec
    assert len(notes) == 2
    assert "Connect `reward_ctrl`" in notes[0]


def test_the_way_a_file_was_saved_does_not_matter(tmp_path):
    clean = as_text(0, [2], ERRAND)
    untidy = "# an errand\n\n" + clean.replace(",", " ,\t").replace("'", '"') + "  \n\n"
    (tmp_path / "m.txt").write_bytes(untidy.replace("\n", "\r\n").encode("utf-8-sig"))
    assert gndsl("import", tmp_path / "m.txt").stdout == import_text(clean, "m.txt")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "m.txt: the file is empty"),
        ("net N", "m.txt:1: expected a JSON object, or a reward machine's initial state"),
        ("0\n[1]", "some transitions must follow"),
        (as_text(0, [0], ERRAND), "m.txt:1: the initial state 0 is terminal"),
        (as_text(0, "", ERRAND), "m.txt:3: expected the list of terminal states"),
        (as_text(0, [1], [(0, "x", "a", 1)]), "m.txt:3: a state is a whole number, not 'x'"),
        (as_text(0, [1], [(0, 1, "a & b", 1)]), "'a ' is not a proposition"),
        (as_text(0, [1], [(0, 1, "key", 1)]), "'key' is not a proposition"),
        (as_text(0, [1], [(0, 1, "a", "1e999")]), "plain, finite number"),
        (as_text(0, [1], [(0, 1, "a", "nan")]), "plain, finite number"),
        ("0\n[]\n(0,0,'a',RewardSpeed())", "m.txt:3: the reward 'RewardSpeed' is not"),
        ("0\n[]\n(0,0,'a',RewardControl(2))", "m.txt:3: the reward 'RewardControl(2)' is not"),
        ("0\n[]\n(0,0,'a')", "m.txt:3: expected a transition"),
        (as_text(0, [1], [(0, 1, "a", 1)] * 1025), "limit of 1,024 transitions"),
        (as_text(0, [1], [(0, 1, "a|" * 20_000 + "a", 1)]), "limit of 20,000 literals"),
    ],
    ids=lambda value: value[:30],
)
def test_a_bad_file_is_refused_with_its_place(text, message):
    with pytest.raises(FormatError) as refusal:
        import_text(text, "m.txt")
    assert message in str(refusal.value)


def test_nothing_in_the_file_is_run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    code = "open('ran','w').write('1')"
    for machine in ((code, [2], ERRAND), (0, f"[{code}]", ERRAND), (0, [2], [(0, 2, "a", code)])):
        with pytest.raises(FormatError):
            import_text(as_text(*machine))
    assert not list(tmp_path.iterdir())


def test_output_replaces_a_file_only_when_asked_and_never_the_input(tmp_path):
    source, spec = tmp_path / "m.txt", tmp_path / "m.gnet"
    source.write_text(as_text(0, [2], ERRAND))
    spec.write_text("mine")
    refused = gndsl("import", source, "-o", spec)
    assert (refused.exit_code, spec.read_text()) == (1, "mine")
    assert "--force" in refused.stderr
    assert gndsl("import", source, "-o", spec, "--force").exit_code == 0
    assert spec.read_text().startswith("net M avoid n")
    assert gndsl("import", source, "-o", source, "--force").exit_code == 1
    assert source.read_text() == as_text(0, [2], ERRAND)
