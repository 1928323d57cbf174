import re
import shlex
import shutil
from pathlib import Path

import pytest
from click.testing import CliRunner

from gndsl.cli import COMMANDS, main

ROOT = Path(__file__).parents[1]


def blocks(page, language):
    text = (ROOT / page).read_text(encoding="utf-8")
    return re.findall(rf"```{language}\n(.*?)```", text, flags=re.DOTALL)


@pytest.fixture
def clone(tmp_path, monkeypatch):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    return tmp_path


def test_every_example_of_the_python_page_runs(clone):
    names = {}
    for example in blocks("docs/python.md", "python"):
        exec(example, names)
    assert names["agent"].status == "succeeded"
    assert names["model"].num_timesteps == 2048


def test_every_gndsl_command_in_the_readme_runs(clone, monkeypatch):
    monkeypatch.setattr("gndsl.training.loop.FRAME_CAP", 1000)  # for a training with no budget
    assert blocks("README.md", "gnet") == [(clone / "examples/two_keys.gnet").read_text()]
    for command in re.findall(r"\bgndsl (.*)", "".join(blocks("README.md", "sh"))):
        result = CliRunner().invoke(main, shlex.split(command), catch_exceptions=False)
        assert result.exit_code == 0, command
    made = ["runs/TwoKeys-1/best.safetensors", "machine.json", "keys.gif", "report.html"]
    assert all((clone / name).stat().st_size for name in made)


def test_the_commands_page_names_every_command():
    page = (ROOT / "docs/commands.md").read_text(encoding="utf-8")
    assert set(re.findall(r"^\| `gndsl (\w+)", page, flags=re.MULTILINE)) == set(COMMANDS)


def test_every_link_leads_to_a_file_and_a_heading():
    for page in [*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md")]:
        for link in re.findall(r"\]\((?!https?:)([^)\s]+)\)", page.read_text(encoding="utf-8")):
            name, _, anchor = link.partition("#")
            target = page.parent / name if name else page
            assert target.exists(), f"{page.name}: {link}"
            if anchor:
                headings = re.findall(r"^#+ (.*)", target.read_text(encoding="utf-8"), re.MULTILINE)
                slugs = [re.sub(r"[^\w -]", "", h.lower()).replace(" ", "-") for h in headings]
                assert anchor in slugs, f"{page.name}: {link}"
