"""Trains once in a small world, and uses the run as a user would."""

import json
import logging
import shutil

import pytest
from click.testing import CliRunner
from PIL import Image

import gndsl
from gndsl.cli import main
from gndsl_compiler.resources import bundled

NO_FLOW = """
net Letters
env "letters" (max_steps = 30)
space { a, b, c: bool; last: bool from "l"; pay: float from "reward" }
goal Paid when pay > 4
"""
ERRAND = """
net Errand avoid hazard
space { a, b: bool; hazard: bool from "l" }
goal Home when a
goal Up when b
start -> Home -> Up -> end
"""
LIGHT = {"hidden": 32, "batch": 32, "frames_per_update": 256, "warm_up": 256, "lanes": 8}


def cli(*arguments):
    return CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("skills")
    (folder / "letters.gnet").write_text(NO_FLOW)
    (folder / "errand.gnet").write_text(ERRAND)
    return folder


@pytest.fixture(scope="module")
def trained(files):
    options = "--agent", "skills", "--frames", 8000, "--out", files / "run"
    (files / "quick.toml").write_text("stages = 1\nframes_per_update = 24\nbatch = 128")
    result = cli("train", files / "letters.gnet", *options, "--config", files / "quick.toml")
    assert result.exit_code == 0, result.output
    return files / "run", result.stdout


@pytest.fixture
def run(trained):
    return trained[0]


def test_the_summary_speaks_of_random_nets_and_of_how_to_give_a_spec(trained):
    assert "of random nets: success" in trained[1]
    assert trained[1].rstrip().endswith("--spec SPEC")


def test_a_spec_and_a_formula_that_were_never_trained_on_are_carried_out(run, files):
    for task in (["--spec", files / "errand.gnet"], ["--ltl", "!a U (b & F last)"]):
        result = json.loads(cli("eval", run, *task, "--episodes", 50, "--json").stdout)
        assert result["success"] >= 0.9, task
        assert result["steps"] < 8, task


def test_play_films_the_new_spec(run, files, tmp_path):
    tasks = "--spec", files / "errand.gnet", "--ltl", "F c"
    result = cli("play", run, *tasks, "-o", tmp_path / "errand.gif")
    assert result.stderr.count("succeeded at step") == 2
    assert Image.open(tmp_path / "errand.gif").n_frames > 2


def test_a_loaded_agent_takes_a_net_and_plays_as_evaluation_does(run):
    net, env = gndsl.loads(ERRAND), gndsl.make("letters")
    agent = gndsl.load_agent(run, env, net=net)
    action, goals = agent.start(*env.reset(seed=0)), []
    while agent.status == "running" and len(goals) < 60:
        goals.append(agent.goal)
        action = agent.step(*env.step(action))
    assert (agent.status, [*dict.fromkeys(goals)]) == ("succeeded", ["Home", "Up"])
    assert gndsl.Run(run).evaluate(episodes=1, net=net).steps == len(goals)


@pytest.mark.parametrize(
    ("options", "said"),
    [
        (["--ltl", "F lst"], "`lst: bool`, which the run never learned. Did you mean `last`"),
        (["--ltl", "F pay"], "the run learned `pay: float"),
        ([], "no flow. Say what to carry out"),
        (["--ltl", "F a", "--spec", "x.gnet"], "not both"),
    ],
)
def test_what_was_never_learned_is_refused(run, options, said):
    result = cli("eval", run, *options)
    assert result.exit_code
    assert said in " ".join(result.stderr.split())


PAID = 'net Paid\nspace { r: float from "reward" }\ngoal G when TEST\nstart -> G -> end'


def test_a_new_comparison_is_refused_with_the_nearest_known(run):
    with pytest.raises(gndsl.GndslError, match=r"`pay > 5`.* nearest .* `pay > 4`"):
        gndsl.Run(run).evaluate(net=gndsl.loads(PAID.replace("TEST", "r > 5")))


def test_what_was_never_seen_to_hold_gets_a_warning_however_it_is_spelt(run, caplog):
    gndsl.Run(run).evaluate(episodes=1, net=gndsl.loads(PAID.replace("TEST", "not 4.0 >= r")))
    assert cli("eval", run, "--ltl", 'F "pay > 4"', "--episodes", 1).exit_code == 0
    assert caplog.text.count("Training never saw `pay > 4` hold") == 2
    assert "No episode of Paid succeeded. Never achieved: G." in caplog.text


def test_a_run_resumes_and_is_reported(run, tmp_path):
    copy = shutil.copytree(run, tmp_path / "run")
    assert cli("train", copy, "--resume", "--frames", 8500).exit_code == 0
    assert (
        gndsl.Run(copy).evaluate(episodes=20, weights="last", net=gndsl.loads(ERRAND)).success > 0.8
    )
    assert cli("report", copy, "-o", tmp_path / "report.html").exit_code == 0
    assert "pay &gt; 4" in (tmp_path / "report.html").read_text()


def test_fine_tuning_starts_from_the_skills_and_pursues_its_own_spec(run, files, tmp_path):
    errand, out = files / "errand.gnet", tmp_path / "tuned"
    tuned = gndsl.train(errand, "letters", start_from=run, frames=600, out=out)
    assert tuned.status.best.success >= 0.9
    assert set(tuned.status.goals) == {"Home", "Up"}
    assert cli("train", out, "--resume", "--frames", 900).exit_code == 0
    assert gndsl.Run(out).evaluate(episodes=20).success > 0.8
    with pytest.raises(gndsl.GndslError, match="shares its network with no other"):
        gndsl.train(errand, "letters", agent="gnet", start_from=run, out=tmp_path / "other")
    with pytest.raises(gndsl.GndslError, match="`hidden` is 128"):
        gndsl.train(errand, "letters", settings={"hidden": 8}, start_from=run, out=tmp_path / "x")


@pytest.mark.parametrize(
    ("example", "options"),
    [
        ("letters", {}),
        ("water", {}),
        ("flat", {"env_args": {"continuous": True}}),
        ("door_key", {"env": "MiniGrid-DoorKey-5x5-v0", "obs": "partial"}),
    ],
)
def test_each_kind_of_world_trains_the_same_way_twice(example, options, tmp_path):
    options = options | {
        "settings": LIGHT,
        "env_args": options.get("env_args", {}) | {"max_steps": 4},
    }
    spec, weights = bundled("examples") / f"{example}.gnet", []
    for name in "ab":
        run = gndsl.train(spec, agent="skills", frames=600, out=tmp_path / name, **options)
        with run.folder.weights("last") as arrays:
            weights.append({name: array.tobytes() for name, array in arrays.items()})
    assert weights[0] == weights[1]
    assert run.evaluate(episodes=2).episodes == 2


def test_settings_of_other_agents_are_refused(files, tmp_path):
    with pytest.raises(gndsl.GndslError, match="`table` does not apply"):
        gndsl.train(files / "letters.gnet", agent="skills", settings={"table": True}, out=tmp_path)


# Ordinary runs


@pytest.fixture(scope="module")
def ordinary(tmp_path_factory):
    out = tmp_path_factory.mktemp("ordinary") / "run"
    return gndsl.train(bundled("examples") / "office_both.gnet", frames=5000, out=out)


def office(flow):
    return gndsl.loads(
        "net Other avoid plant\nspace { coffee, mail, office, plant: bool }\n"
        f"goal M when mail\ngoal O when office\ngoal C when coffee\n{flow}"
    )


def test_an_ordinary_run_takes_its_goals_in_another_order(ordinary):
    assert ordinary.evaluate(episodes=1, net=office("start -> M -> C -> O -> end")).success == 1


def test_an_ordinary_run_refuses_a_goal_and_warns_of_a_guard_that_it_lacks(ordinary, caplog):
    with pytest.raises(gndsl.GndslError, match=r"`mail or office` for E.*--agent skills"):
        ordinary.evaluate(net=office("goal E when mail or office\nstart -> E -> end"))
    with caplog.at_level(logging.WARNING, "gndsl"):
        ordinary.evaluate(
            episodes=1, net=office("goal E when mail avoid coffee\nstart -> E -> end")
        )
    assert "never learned to mind `coffee` on its way to E" in caplog.text
