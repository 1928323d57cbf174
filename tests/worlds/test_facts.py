import enum
import math
from types import SimpleNamespace

import gymnasium
import numpy as np
import pytest
from click.testing import CliRunner

import gndsl
from gndsl.cli import main
from gndsl.worlds.facts import Labelling, LabellingError
from gndsl.worlds.listing import list_facts
from gndsl.worlds.office import Office
from gndsl.worlds.registry import Source, adapt
from tests.support.toys import Corridor
from tests.worlds.lanes import Lane


def read(declaration, *, obs=0, info=None, labeller=None):
    net = gndsl.loads(f"net N\nspace {{ {declaration} }}\ngoal A when true\nstart -> A -> end")
    env = gymnasium.wrappers.TimeLimit(Corridor(), 9)
    adapter = adapt(env, labeller)
    env.reset()
    adapter.advance(1, obs, -2.5, True, info or {})
    return Labelling(net.space, adapter.fact)()


def test_chains_read_the_observation_the_info_and_the_environment():
    obs = {"state": np.array([1.0, 2.0, 3.0]), "arm": SimpleNamespace(bent=np.True_)}
    assert read('p: point from "obs.state[1:3]"', obs=obs) == [2, 3]
    assert read('x: float from "obs.state[-1]"', obs=obs) == [3]
    assert read('b: bool from "obs.arm.bent"', obs=obs) == [1]
    assert read('c: int from "env.cell"') == [3]
    assert read("lives: int", info={"lives": 2}) == [2]
    steps = 'a: int from "action"; r: float from "reward"; t: bool from "terminated"'
    assert read(steps) == [1, -2.5, 1]


def test_a_labeller_adds_facts():
    assert read("odd: bool", obs=3, labeller=lambda env, obs, info: {"odd": obs % 2}) == [1]


def test_an_enumeration_reads_a_name_a_member_or_an_index():
    colour = enum.Enum("Colour", ["green"])
    for value in ("green", colour.green, 1):
        assert read("c: (red, green)", info={"c": value}) == [1]


def test_none_is_absent():
    values = read("p: point; b: bool", info={"p": None, "b": None})
    assert [math.isnan(value) for value in values[:2]] == [True, True]
    assert values[2] == 0


@pytest.mark.parametrize(
    ("declaration", "info", "cause"),
    [
        ("lifes: int", {"lives": 1}, "Did you mean `lives`"),
        ("x: float", {"x": math.inf}, "not finite"),
        ("p: point", {"p": (0, math.nan)}, "not finite"),
        ("p: point", {"p": (0, 1, 2)}, "needs 2 numbers"),
        ("b: bool", {"b": "false"}, "not a number"),
        ("b: bool", {"b": (0, 0)}, "not a number"),
        ("n: int", {"n": 0.5}, "not a whole number"),
        ("c: (red, green)", {"c": "blue"}, "none of red, green"),
        ('x: int from "env.__class__"', {}, "private"),
        ('x: int from "env.close()"', {}, "is not one of"),
        ('x: int from "info.a[5]"', {"a": [1]}, "no item 5"),
    ],
)
def test_a_bad_fact_names_the_feature_and_the_cause(declaration, info, cause):
    with pytest.raises(LabellingError, match=cause) as raised:
        read(declaration, info=info)
    assert raised.value.feature == declaration.split(":")[0]


def test_an_unknown_environment_names_the_nearest():
    with pytest.raises(gndsl.GndslError, match="MiniGrid-DoorKey-8x8-v0"):
        Source("MiniGrid-Doorkey-8x8").make()


def test_the_facts_command_lists_types_and_values():
    result = CliRunner().invoke(main, ["facts", "--env", "two-keys", "--env-arg", "size=9"])
    rows = {line.split()[0]: line.split()[1:] for line in result.stdout.splitlines()}
    assert rows["key.yellow.held"] == ["bool", "false"]
    assert rows["env.width"] == ["int", "9"]
    assert rows["agent"][0] == "pose"


def test_a_spec_cannot_name_a_program_to_run():
    env = 'env "thor-kitchen" (local_executable_path = "./evil")'
    net = gndsl.loads(f"net N\n{env}\ngoal A when true\nstart -> A -> end")
    with pytest.raises(gndsl.GndslError, match="never starts a program"):
        Source.of(net, None, None, None)
    given = {"local_executable_path": "mine"}
    assert Source.of(net, None, given, None).args == given


def test_the_listing_spells_odd_keys_and_shortens_long_values():
    class Chatty(Corridor):
        def step(self, action):
            info = {"by_id": {7: 1.5}, "mode": enum.Enum("Mode", ["idle"]).idle, "log": [0] * 999}
            return *super().step(action)[:4], info

    listed = {fact.name: fact[1:] for fact in list_facts(Source(Chatty))}
    assert listed["info.by_id[7]"] == ("float", "1.5")
    assert listed["info.mode"] == ("text", "'idle'")
    assert listed["info.log"] == ("array", "999 items")


@pytest.mark.parametrize("command", [["facts"], ["lint", "a.gnet", "--format", "json"]])
def test_what_an_environment_prints_stays_out_of_the_result(command, monkeypatch, tmp_path):
    (tmp_path / "a.gnet").write_text(
        "net N\nspace { mail: bool }\ngoal A when mail\nstart -> A -> end"
    )
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(Office, "close", lambda _: print("goodbye"))
    result = CliRunner().invoke(main, [*command, "--env", "office"])
    assert result.stdout and "goodbye" not in result.stdout and "goodbye" in result.stderr


@pytest.mark.parametrize("kind", [set, frozenset, list, tuple])
def test_flags_may_come_as_a_set_of_names(kind):
    class Labelled(Lane):
        def info(self):
            return {"labels": kind(["home", "count"] if self.state.cell == 0 else [])}

    net = gndsl.loads(
        'net N\nspace { home: bool; there: bool from "info.labels.count" }\n'
        "goal A when home and there\nstart -> A -> end"
    )
    env = gndsl.wrap(Labelled(), net)
    obs, _ = env.reset(seed=1)
    steps = max(obs["observation"][0], 1)
    assert [env.step(0)[1] for _ in range(steps)] == [0] * (steps - 1) + [1]
    assert {fact.name: fact.type for fact in list_facts(Source(Labelled))}["info.labels"] == "names"
    numbers = gndsl.loads("net N\nspace { home: int }\ngoal A when home > 0\nstart -> A -> end")
    env = gndsl.wrap(Labelled(), numbers)
    env.reset(seed=1)
    with pytest.raises(gndsl.GndslError, match="no such fact"):
        env.step(0)
