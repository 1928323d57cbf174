"""Environments, wrappers and run folders that the user has made or changed."""

import json
import math
import shutil
import sys
from functools import partial

import gymnasium
import pytest
from gymnasium import spaces
from gymnasium.wrappers import RecordEpisodeStatistics, TransformAction, TransformObservation

import gndsl
from gndsl.training import validation
from gndsl.training.reporting.records import by_task, read_record
from gndsl.worlds.listing import list_facts
from gndsl.worlds.registry import Source
from tests.support.toys import THERE_AND_BACK, corridor, make_task
from tests.training.test_train import LIGHT, TWO_KEYS, cli

NET = gndsl.loads(THERE_AND_BACK)
MODULE = """
import gymnasium
from tests.support.toys import Corridor

class Stalls(Corridor):
    def step(self, action):
        raise RuntimeError("the motor stalled")

def unplugged():
    raise RuntimeError("no robot on the port")

gymnasium.register("OwnFine-v0", Corridor, max_episode_steps=20)
gymnasium.register("OwnStalls-v0", Stalls)
gymnasium.register("OwnUnplugged-v0", unplugged)
gymnasium.register("OwnNeedy-v0", "not_installed:Env")
"""


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    out = tmp_path_factory.mktemp("own") / "run"
    return gndsl.train(TWO_KEYS, frames=64, seed=3, settings=LIGHT, out=out)


@pytest.fixture
def here(tmp_path, monkeypatch):
    (tmp_path / "own_envs.py").write_text(MODULE)
    (tmp_path / "a.gnet").write_text(THERE_AND_BACK + 'env "own_envs:OwnFine-v0"')
    monkeypatch.chdir(tmp_path)
    yield tmp_path
    sys.modules.pop("own_envs", None)
    for name in [name for name in gymnasium.registry if name.startswith("Own")]:
        del gymnasium.registry[name]


def wrapped():
    return RecordEpisodeStatistics(gndsl.make("two-keys"))


def test_a_wrapper_does_not_change_what_a_trained_agent_does(run):
    def actions(env):
        agent = gndsl.load_agent(run, env)
        taken = [agent.start(*env.reset(seed=1))]
        while len(taken) < 60:
            taken.append(agent.step(*env.step(taken[-1])))
        return taken

    assert actions(wrapped()) == actions(gndsl.make("two-keys"))
    assert run.evaluate(wrapped, episodes=8) == run.evaluate(episodes=8)


@pytest.mark.parametrize(
    ("space", "seen", "message"),
    [
        (spaces.Box(0, 6, (1,)), lambda cell: [math.nan if cell == 5 else cell], "holds a NaN"),
        (spaces.Discrete(4), int, "outside its declared space"),
    ],
)
def test_an_observation_that_breaks_its_space_gets_a_warning(space, seen, message, caplog):
    make_task(THERE_AND_BACK, lambda: TransformObservation(corridor(), seen, space))
    assert message in caplog.text


def test_what_no_agent_can_take_is_refused():
    with pytest.raises(gndsl.GndslError, match="holds no numbers"):
        make_task(THERE_AND_BACK, lambda: TransformObservation(corridor(), str, spaces.Text(1)))
    with pytest.raises(gndsl.GndslError, match="1,000,000,000 actions"):
        make_task(THERE_AND_BACK, lambda: TransformAction(corridor(), bool, spaces.Discrete(10**9)))


@pytest.mark.parametrize("command", [["facts"], ["lint", "a.gnet"], ["train", "a.gnet"]])
@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["own_envs:OwnStalls-v0"], "RuntimeError: the motor stalled"),
        (["own_envs:OwnUnplugged-v0"], "RuntimeError: no robot on the port"),
        (["office", "--labeller", "typo:facts"], "(typo.py, line 1)"),
    ],
)
def test_what_the_users_code_raises_gets_a_message(here, command, options, message):
    (here / "typo.py").write_text("def facts(:")
    result = cli(*command, "--env", *options)
    assert (result.exit_code, message in result.output) == (1, True)


def test_only_a_module_that_the_user_names_is_looked_for_here(here, monkeypatch):
    monkeypatch.setattr(sys, "path", [folder for folder in sys.path if folder])
    (here / "not_installed.py").write_text("open('ran', 'w').close()")
    gndsl.make("own_envs:OwnFine-v0")
    assert "No module named" in cli("facts", "--env", "OwnNeedy-v0").stderr
    assert not (here / "ran").exists()


def test_the_same_command_resumes_a_spec_that_names_a_module(here):
    for frames in (32, 64):
        result = cli("train", "a.gnet", "--out", "run", "--resume", "--frames", frames)
        assert f"for {frames} frames" in result.stdout
    assert "never imports code" in cli("train", "run", "--resume").stderr


def test_a_usual_value_can_contradict_a_run_too(run):
    assert "seed = 3" in cli("train", run.path, "--resume", "--seed", 0).stderr


@pytest.mark.parametrize(
    "change",
    [
        {"spec": "spec/../../secret.txt"},
        {"spec": "/secret.txt"},
        {"seed": -1},
        {"frames": 10**400},
        {"interface": {"lanes": 10**12}},
        {"interface": {"reach": 1e300}},
        {"interface": {"always_offered": []}},
    ],
)
def test_an_edited_manifest_is_refused(run, tmp_path, change):
    file = shutil.copytree(run.path, tmp_path / "run") / "run.json"
    fields = json.loads(file.read_text())
    interface = fields["interface"] | change.get("interface", {})
    file.write_text(json.dumps(fields | change | {"interface": interface}))
    with pytest.raises(gndsl.GndslError, match=f"is damaged: {next(iter(change))}"):
        gndsl.Run(file.parent)


def test_a_folder_that_cannot_be_made_gets_a_message(here):
    (here / "runs").symlink_to("nowhere")
    for out in (None, "a.gnet/run"):
        with pytest.raises(gndsl.GndslError, match="Cannot write"):
            gndsl.train(NET, corridor, frames=1, out=out)


@pytest.mark.parametrize("budget", [{"frames": math.inf}, {"seconds": math.inf}, {"seed": 0.5}])
def test_impossible_numbers_are_refused(budget):
    for start in (gndsl.train, partial(gndsl.compare, agents="gnet")):
        with pytest.raises(gndsl.GndslError, match=next(iter(budget))):
            start(NET, corridor, **budget)


def test_the_first_validation_ends_with_the_time_budget(tmp_path, monkeypatch, caplog):
    monkeypatch.setattr(validation, "GRACE_SECONDS", 0)
    best = gndsl.train(NET, corridor, seconds=1e-9, out=tmp_path).status.best
    assert (best.steps, best.timed_out, best.abandoned) == (1, 0, best.episodes)
    assert "time ran out" in caplog.text


def test_a_report_keeps_another_order_of_the_same_goals_apart(tmp_path):
    other = gndsl.loads(THERE_AND_BACK.replace("Right -> Left", "Left -> Right"))
    runs = [
        gndsl.train(net, corridor, frames=16, seed=seed, out=tmp_path / str(seed))
        for seed, net in enumerate([NET, other, NET])
    ]
    tasks = by_task(read_record(run.path) for run in runs)
    assert [[len(series.records) for series in task] for task in tasks] == [[2], [1]]


@pytest.mark.parametrize("value", ["[" * 5000, "9" * 5000], ids=["deep", "long"])
def test_settings_that_overwhelm_the_parser_get_a_message(here, value):
    (here / "c.toml").write_text(f"lanes = {value}")
    assert "c.toml: this is not TOML" in cli("train", "a.gnet", "--config", "c.toml").stderr


def test_the_printed_command_works_for_a_folder_that_looks_like_an_option(here):
    printed = cli("train", "a.gnet", "--frames", 16, "--out=-x").stdout.splitlines()[-1]
    assert cli(*printed.split()[1:], "--episodes", 1).exit_code == 0


@pytest.mark.skipif(sys.platform != "linux", reason="other systems refuse such a name")
def test_a_report_takes_a_folder_whose_name_is_not_utf8(run, tmp_path):
    assert "caf\ufffd" in gndsl.report(shutil.copytree(run.path, tmp_path / "caf\udce9"))


def test_facts_skips_the_labels_that_no_spec_could_name():
    source = Source(corridor, labeller=lambda *_: {3: 1, "a.b": 1, "fine": 1})
    assert [fact.name for fact in list_facts(source)][:2] == ["fine", "obs"]


def test_a_report_quotes_no_file_that_an_edited_spec_imports(run, tmp_path):
    (tmp_path / "diary.txt").write_text("my secret thoughts")
    spec = shutil.copytree(run.path, tmp_path / "run") / "spec/two_keys.gnet"
    spec.write_text(spec.read_text() + 'import "../../diary.txt"')
    page = gndsl.report(tmp_path / "run")
    assert ("does not load" in page, "secret" in page) == (True, False)
