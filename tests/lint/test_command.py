import json
import subprocess
import sys
from pathlib import Path

import pytest
from click.testing import CliRunner

from gndsl.cli import main

EXAMPLE = Path(__file__).parents[2] / "examples" / "two_keys.gnet"
CLEAN = "net N\nspace { a: bool }\ngoal A when a\nstart -> A -> end\n"
UNUSED = CLEAN + "let spare = a"
DEAD_END = CLEAN.replace(" -> end", "")


@pytest.fixture
def lint(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run(text, *options, name="task.gnet"):
        Path(name).write_bytes(text.encode())
        return CliRunner().invoke(main, ["lint", name, *options], catch_exceptions=False)

    return run


def rows(result):
    return json.loads(result.stdout)


def test_only_strict_fails_on_a_warning(lint):
    runs = [lint(CLEAN, "--strict"), lint(UNUSED), lint(UNUSED, "--strict"), lint(DEAD_END)]
    assert [run.exit_code for run in runs] == [0, 0, 1, 1]


def test_json_is_the_same_however_the_file_was_saved(lint):
    (row,) = rows(lint(DEAD_END, "--format", "json"))
    assert list(row.values())[:5] == ["task.gnet", 3, 6, "GN102", "error"]
    assert rows(lint("\ufeff" + DEAD_END.replace("\n", "\r\n"), "--format", "json")) == [row]


def test_github_annotations_keep_text_as_text(lint):
    text = CLEAN + 'test "100%0A::error::x" { expect failed }'
    (line,) = lint(text, "--format", "github", name="a,b%.gnet").stdout.splitlines()
    assert line.startswith("::error file=a%2Cb%25.gnet,line=5,")
    assert "100%250A" in line


def test_sarif(lint):
    (run,) = rows(lint(DEAD_END, "--format", "sarif", name="a b.gnet"))["runs"]
    (result,) = run["results"]
    assert run["tool"]["driver"]["rules"][result["ruleIndex"]]["id"] == result["ruleId"] == "GN102"
    assert result["locations"][0]["physicalLocation"]["artifactLocation"]["uri"] == "a%20b.gnet"


def test_sarif_has_no_placeholders_and_describes_every_rule(lint):
    (run,) = rows(lint(CLEAN + 'import "{0}.gnet"', "--format", "sarif"))["runs"]
    assert "{{0}}.gnet" in run["results"][0]["message"]["text"]
    for rule in run["tool"]["driver"]["rules"]:
        # With no arguments, `format` accepts only doubled braces.
        assert 0 < len(rule["fullDescription"]["text"].format()) <= 1024
        assert "\nGood\n" in rule["help"]["text"].format()
        assert "```gnet" in rule["help"]["markdown"].format()


@pytest.mark.parametrize(
    ("comment", "project", "expected"),
    [
        ("# gndsl: ignore", "", []),
        ("# why # gndsl: ignore[GN101, unused]", "", []),
        ("# gndsl: ignore[GN101]", "", ["GN206"]),
        ("# gndsl: ignore GN101", "", ["GN206", "GN302"]),
        ("", 'ignore = ["GN206"]', []),
        ("", 'per-file-ignores = { "t*.gnet" = ["unused"] }', []),
        ("", 'per-file-ignores = { "other/*" = ["unused"] }', ["GN206"]),
        ("", 'ignore = "GN206"', ["GN302", "GN206"]),
        ("", "ignore = [", ["GN302", "GN206"]),
    ],
)
def test_silencing(lint, comment, project, expected):
    Path("pyproject.toml").write_text(f"[tool.gndsl.lint]\n{project}")
    found = rows(lint(f"{UNUSED} {comment}", "--format", "json"))
    assert [row["code"] for row in found] == expected


def test_a_missing_file_is_a_finding(lint):
    assert [row["code"] for row in rows(lint(CLEAN, "gone.gnet", "--format", "json"))] == ["GN010"]


def test_every_unreadable_fact_is_reported(lint):
    text = EXAMPLE.read_text().replace('"key.green"', '"kye"').replace("yellow.open", "yellow.opn")
    found = rows(lint(text, "--env", "two-keys", "--format", "json"))
    assert [row["code"] for row in found if row["severity"] != "note"] == ["GN012", "GN012"]


def test_goals_beyond_random_play_do_not_fail_a_correct_spec(lint):
    result = lint(EXAMPLE.read_text(), "--env", "two-keys", "--strict")
    assert result.exit_code == 0
    assert "GN402" in result.stdout


def test_a_usual_spec_loads_no_heavy_library():
    command = [sys.executable, "-X", "importtime", "-m", "gndsl", "lint", EXAMPLE]
    log = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    loaded = {line.rpartition("|")[2].strip() for line in log.splitlines()}
    assert not loaded & {"z3", "networkx", "pydantic", "numpy", "gymnasium", "torch"}
