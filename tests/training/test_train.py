import csv
import json
import logging
import shlex
import shutil
import subprocess
import sys
from types import SimpleNamespace

import pytest
from click.testing import CliRunner

import gndsl
from gndsl.cli import main
from gndsl.mdp.product import Ending
from gndsl.training import seeds
from gndsl.training.episodes import Episode
from gndsl.training.evaluation import Evaluation
from gndsl.training.validation import Validator
from gndsl_compiler.resources import bundled
from tests.agents.scripts import ONE_BEHAVIOUR
from tests.support.toys import THERE_AND_BACK, Drawn, corridor, make_task

TWO_KEYS = bundled("examples") / "two_keys.gnet"
LIGHT = {"hidden": 32, "batch": 64, "frames_per_update": 256}


def cli(*arguments):
    return CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    folder = tmp_path_factory.mktemp("runs") / "my run"
    return folder, cli("train", TWO_KEYS, "--frames", "3e4", "--out", folder)


@pytest.fixture
def copied(trained, tmp_path):
    return shutil.copytree(trained[0], tmp_path / "moved")


def test_the_summary_says_what_to_run_next_and_the_agent_has_learned(trained):
    result = trained[1]
    assert (result.exit_code, "YellowDoor" in result.stderr) == (0, True)
    command = shlex.split(result.stdout.splitlines()[-1])
    scores = json.loads(cli(*command[1:], "--episodes", 200, "--json").stdout)
    assert scores["success"] > 0.95
    assert scores["score"] > 0.88
    assert sum(scores[way] for way in ("succeeded", "failed", "terminated", "timed_out")) == 200
    assert scores["return"] == scores["success"]


def test_the_run_folder_is_whole(trained):
    folder = trained[0]
    assert (folder / "spec/two_keys.gnet").read_text() == TWO_KEYS.read_text()
    manifest = json.loads((folder / "run.json").read_text())
    assert {"torch", "minigrid", "gndsl"} <= set(manifest["versions"])
    with (folder / "metrics.csv").open() as file:
        last = list(csv.DictReader(file))[-1]
    assert (last["frames"], float(last["goal_Exit"]) > 0.5) == ("30000", True)
    assert gndsl.Run(folder).evaluate(episodes=20, weights="last").success > 0.8


def test_a_loaded_agent_acts_as_it_was_evaluated(copied):
    env = gndsl.make("two-keys")
    agent = gndsl.load_agent(copied, env)
    action, goals, steps = agent.start(*env.reset(seed=5)), [], 0
    while agent.status == "running":
        goals.append(agent.goal)
        action, steps = agent.step(*env.step(action)), steps + 1
    assert (agent.status, goals[0][-3:], goals[-1]) == ("succeeded", "Key", "Exit")
    assert steps == gndsl.Run(copied).evaluate(episodes=1, seed=5).steps


def test_an_agent_runs_on_another_size_but_not_with_other_actions(copied):
    assert gndsl.Run(copied).evaluate(env_args={"size": 11}, episodes=50).success > 0.8
    result = cli("eval", copied, "--env", "MiniGrid-Empty-5x5-v0")
    assert (result.exit_code, "5 actions" in result.stderr) == (1, True)


def test_min_success_sets_the_exit_status(copied):
    arguments = ["eval", copied, "--episodes", 5, "--min-success", 0.5]
    assert cli(*arguments).exit_code == 0
    assert cli(*arguments, "--env-arg", "max_steps=3").exit_code == 1


@pytest.mark.parametrize(
    ("name", "damage", "cause"),
    [
        ("best.safetensors", lambda data: data[:100], "best.safetensors is damaged"),
        ("plan.json", lambda data: data[:100], "plan.json is damaged"),
        ("run.json", lambda data: b"[]", "run.json is damaged"),
        ("run.json", lambda data: data.replace(b'"format": ', b'"format": 9'), "Upgrade gndsl"),
        ("run.json", lambda data: data.replace(b'"two-keys"', b'"this:X"'), "never imports code"),
        ("run.json", lambda d: d.replace(b'ler": null', b'ler": "this:x"'), "never imports code"),
    ],
)
def test_a_bad_run_gets_a_message_and_runs_nothing(copied, name, damage, cause):
    (copied / name).write_bytes(damage((copied / name).read_bytes()))
    result = cli("eval", copied)
    assert (result.exit_code, cause in result.stderr) == (1, True)
    assert "this" not in sys.modules


def test_a_run_is_never_overwritten(copied):
    before = (copied / "best.safetensors").read_bytes()
    result = cli("train", TWO_KEYS, "--frames", 100, "--out", copied)
    assert (result.exit_code, "already exists" in result.stderr) == (1, True)
    assert (copied / "best.safetensors").read_bytes() == before


def test_one_seed_gives_the_same_weights_in_another_process(tmp_path):
    arguments = ["train", str(TWO_KEYS), "--frames", "10000", "--out"]
    subprocess.run([sys.executable, "-m", "gndsl", *arguments, tmp_path / "a"], check=True)
    cli(*arguments, tmp_path / "b")
    for seed, name in enumerate("cd"):
        cli("train", TWO_KEYS, "--frames", 1, "--seed", seed, "--out", tmp_path / name)
    a, b, c, d = ((tmp_path / name / "last.safetensors").read_bytes() for name in "abcd")
    assert (a == b, c == d) == (True, False)


def test_the_seed_ranges_never_meet():
    training = seeds.training_seeds(0)
    assert min(next(training) for _ in range(5000)) > seeds.validation_seeds(10**6)[-1]
    with pytest.raises(gndsl.GndslError, match="seeds run from"):
        seeds.evaluation_seeds(seeds.validation_seeds(1)[0] - 1, 2)


@pytest.fixture
def early_checks(monkeypatch):
    """Validation's schedule, shrunk: a plateau can come from 2,000 frames, or 4,000 if it fails."""
    monkeypatch.setattr("gndsl.training.validation.FIRST_CHECK", 512)
    monkeypatch.setattr("gndsl.training.validation.SIZES", ((0, 8), (1000, 16)))


def test_with_no_budget_it_stops_on_a_plateau(tmp_path, monkeypatch, early_checks):
    monkeypatch.chdir(tmp_path)
    run = gndsl.train(gndsl.loads(THERE_AND_BACK), corridor, settings=LIGHT)
    assert (run.status.stop, str(run.path)) == ("plateau", "runs/ThereAndBack-1")
    assert run.evaluate(episodes=3).steps == 9


def test_it_never_stops_on_a_plateau_before_a_success(tmp_path, monkeypatch, caplog, early_checks):
    monkeypatch.setattr("gndsl.training.loop.FRAME_CAP", 10_000)
    net = gndsl.loads(THERE_AND_BACK.replace("right: bool", 'right: bool from "terminated"'))
    with caplog.at_level(logging.WARNING):
        run = gndsl.train(net, corridor, settings={"frames_per_update": 1e5}, out=tmp_path)
    with run.folder.metrics() as rows:
        assert (run.status.stop, rows[-2]["frames"] > 4000) == ("cap", True)
    assert "`right`" in caplog.text


GUARDED = """
net Guarded
space {
  agent: pose
  exit: point from "goal"
  floor: point
}
let on_floor = agent == floor
"""


@pytest.mark.parametrize(
    "rules",
    [
        "goal Exit when agent == exit avoid on_floor",
        "goal Exit when agent == exit\nrewards { step = -0.5 * on_floor }",
    ],
)
def test_the_low_level_goes_round_a_guard_or_a_penalty(rules, tmp_path):
    net = gndsl.loads(f"{GUARDED}{rules}\nstart -> Exit -> end")
    level = "####### #>.f.G# #..f..# #.....# #######"
    run = gndsl.train(net, lambda: Drawn(level), frames=10_000, out=tmp_path)
    assert run.evaluate(episodes=1).mean_return == 1


def test_the_selector_takes_the_better_paid_branch(tmp_path):
    flow = "goal Right when right\ngoal Left when left reward 3\nstart -> Right | Left -> end"
    net = gndsl.loads(f"net N\nspace {{ left, right: bool }}\n{flow}")
    run = gndsl.train(net, corridor, frames=10_000, settings=LIGHT, out=tmp_path)
    assert run.evaluate(episodes=1, weights="last").mean_return == 4


def test_a_level_that_needs_drop_is_solved(tmp_path):
    run = gndsl.train(bundled("examples") / "unlock_pickup.gnet", frames=35_000, out=tmp_path)
    assert run.evaluate(episodes=50).success > 0.9


def test_a_misspelt_fact_is_reported_at_its_line_and_leaves_no_folder(tmp_path):
    spec = tmp_path / "bad.gnet"
    spec.write_text(TWO_KEYS.read_text().replace('"key.green"', '"key.gren"'))
    result = cli("train", spec, "--out", tmp_path / "run")
    assert (result.exit_code, (tmp_path / "run").exists()) == (1, False)
    assert all(part in result.stderr for part in ("bad.gnet:9:", "green_key", "`key.green`"))


def test_settings_come_from_a_file_as_people_save_it(tmp_path):
    config = tmp_path / "settings.toml"
    config.write_bytes(b"\xef\xbb\xbfhidden = 8\r\nview = 1")
    cli("train", TWO_KEYS, "--config", config, "--frames", 70, "--out", tmp_path / "run")
    assert gndsl.Run(tmp_path / "run").folder.manifest.settings.hidden == 8
    config.write_text("learning_rat = 0.1")
    assert "Did you mean `learning_rate`" in cli("train", TWO_KEYS, "--config", config).stderr


def test_the_best_weights_go_by_return_and_within_chance_by_steps(monkeypatch):
    validator = Validator(SimpleNamespace(size=32), make_task(THERE_AND_BACK, corridor)[0], None)
    kept = []
    for frames, (wins, steps) in enumerate([(32, 30), (31, 20), (25, 9), (31, 25)], 1):
        won = Episode(Ending.SUCCEEDED, steps, 1, 100, 0, [1, 1], [0, 1], False)
        lost = Episode(Ending.FAILED, 1, 0, 100, 0, [0, 0], [0, 0], False)
        result = Evaluation.of([won] * wins + [lost] * (32 - wins))
        monkeypatch.setattr(validator, "_score", lambda *_, result=result: result)
        validator.check(frames, ONE_BEHAVIOUR)
        kept.append(validator.best_frames)
    assert kept == [1, 2, 2, 2]


RICH = """
net Rich
space {
  left, right: bool
  cell: int from "obs"
  side: (west, middle, east)
}
goal Visit(n: int) when cell == n
goal Out avoid left {
  goal Near = Visit(4)
  goal Far when side == east and right
  start -> Near -> Far -> end
}
event Slipped when cell == 1 reward -1
goal Home when cell == 2 and prev(cell) == 3
start -> Out -> Home -> end
Out -> Slipped -> Out
"""


@pytest.mark.parametrize("table", [True, False])
def test_composites_templates_events_and_enumerations_train(tmp_path, table):
    def sides(env, obs, info):
        return {"side": ["west", "middle", "east"][(obs > 2) + (obs > 3)]}

    settings = {"table": table, "hidden": 32}
    run = gndsl.train(
        gndsl.loads(RICH), corridor, labeller=sides, frames=10_000, settings=settings, out=tmp_path
    )
    result = run.evaluate(episodes=1)
    assert (result.mean_return, result.steps) == (1, 7)
