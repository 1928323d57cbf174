"""Whatever a user writes in a spec, an argument or a name is only text in what runs give."""

import csv
import json
import os
import re
import subprocess
import sys
from pathlib import Path

import gymnasium
import pytest
from click.testing import CliRunner
from PIL import Image

import gndsl
from gndsl.cli import main
from tests.training.test_report import Page

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="others refuse such file names")

TEXT = "=1+1 </script></svg><blink x='\"'> $(touch ran) `x` {{7*7}} %s \\ \x1bc\n::error::"
NAME = "-" + TEXT.replace("/", "") + "\udce9"
MODULE = """
import gymnasium
from tests.support.toys import Corridor

def facts(env, obs, info):
    return {env.unwrapped.ends_at: False}

gymnasium.register("Odd-v0", Corridor, max_episode_steps=8)
"""
CODE = ["--env", "odd:Odd-v0", "--env-arg", f"ends_at={TEXT}", "--labeller", "odd:facts"]


def cli(*arguments):
    """As on a terminal, where click leaves escape codes in."""
    result = CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False, color=True)
    assert "\x1b" not in result.output
    return result


def in_a_shell(printed):
    """The arguments that the last line gives to `gndsl`."""
    line = printed.splitlines()[-1]
    script = f"gndsl() {{ printf '%s\\0' \"$@\"; }}\n{line}"
    words = subprocess.check_output(["bash", "-c", script]).split(b"\0")[:-1]
    assert not Path("ran").exists()
    return list(map(os.fsdecode, words))


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    """The run's folder is `NAME`, and its spec began as another tool's file."""

    def node(*options):
        kind = "choice" if options else None
        return {"goal_selection_options": options, "output_arc_type": kind, "input_arc_count": 1}

    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(tmp_path_factory.mktemp("odd"))
        Path("odd.py").write_text(MODULE)
        Path("g.json").write_text(
            json.dumps({"start": node(TEXT), TEXT: node("end"), "end": node()})
        )
        imported, quoted = cli("import", "g.json").stdout, json.dumps(TEXT)
        spec = re.sub(r": bool.*", lambda _: f": bool from {quoted}", imported)
        spec += f"\n# {quoted}\ncandidate C when steps > 1 toward (1, 1)\n"
        spec += f"test {quoted} {{ step; expect running }}\n"
        Path(f"{NAME}.gnet").write_text(spec, "utf-8")
        options = ["--agent", "haigo", "--frames", 64, f"--out={NAME}", *CODE]
        yield cli("train", f"./{NAME}.gnet", *options)
    sys.modules.pop("odd", None)
    gymnasium.registry.pop("Odd-v0", None)


def check_page(html):
    page = Page(html)
    assert not {"script", "blink"} & set(page.tags)
    assert html.count("<svg") == html.count("</svg>")
    assert f"ends_at = {TEXT}" in page.text


def test_train_and_eval(trained):
    assert trained.exit_code == 0
    assert not any(line.startswith("::") for line in trained.output.splitlines())
    command = in_a_shell(trained.stdout)
    assert json.loads(cli(*command, "--episodes", 1, "--json").stdout)["timed_out"] == 1
    assert json.loads(Path(NAME, "run.json").read_bytes())["env_args"] == {"ends_at": TEXT}
    rows = csv.reader(Path(NAME, "metrics.csv").read_text("utf-8").splitlines())
    assert all(re.fullmatch(r"\w[\w.]*|-[\d.]+", cell) for row in rows for cell in row)


def test_a_warning(trained, caplog):
    cli("train", f"./{NAME}", "--resume", *CODE)
    assert "was never true" in caplog.text
    assert all(message.isprintable() for message in caplog.messages)


def test_an_argument_that_json_cannot_hold_is_in_the_printed_command(trained):
    options = ["--env", "odd:Odd-v0", "--env-arg", "ends_at=Infinity", "--frames", 16]
    Path("a.gnet").write_text("net N\nspace { left: bool }\ngoal A when left\nstart -> A -> end")
    command = in_a_shell(cli("train", "a.gnet", *options).stdout)
    assert cli(*command, "--episodes", 1).exit_code == 0
    assert cli("train", "a.gnet", "--env-arg", "deep=" + "[" * 10**5).exit_code == 2


def test_report(trained):
    assert cli("report", "--show-arg=ends_at", f"./{NAME}", f"--output={NAME}.html").exit_code == 0
    check_page(Path(f"{NAME}.html").read_text("utf-8"))


def test_play(trained):
    assert cli("play", f"./{NAME}", f"--output={NAME}.gif", *CODE).exit_code == 0
    with Image.open(f"{NAME}.gif") as film:
        assert film.n_frames == 9


def test_refine(trained):
    result = cli("refine", f"./{NAME}", "--json", f"--output={NAME}2.gnet")
    assert "C" in [one["name"] for one in json.loads(result.stdout)]
    net = gndsl.load(f"{NAME}2.gnet")
    assert (net.space[0].fact, net.scenarios[0].name) == (TEXT, TEXT)


def test_compare(trained):
    options = [f"./{NAME}.gnet", "--seeds", 1, "--frames", 64, "--episodes", 1, *CODE]
    assert "no agent" in cli("compare", *options, "--agents", TEXT).stderr
    result = cli("compare", *options, "--agents", "gnet,qrm", "--jobs", 1, f"--out={NAME}-all")
    assert (result.exit_code, "was never true" in result.stderr) == (0, True)
    assert not any(line.lstrip().startswith("::") for line in result.output.splitlines())
    setup = json.loads(Path(f"{NAME}-all", "compare.json").read_bytes())
    assert setup["env_args"] == {"ends_at": TEXT}
    assert cli(*in_a_shell(result.stdout), "--show-arg=ends_at", "-o", "page.html").exit_code == 0
    check_page(Path("page.html").read_text("utf-8"))
