from pathlib import Path

import pytest

from gndsl.cli.output import write_output
from gndsl_compiler.errors import GndslError
from gndsl_compiler.formats import EXPORTS
from gndsl_compiler.formats.diagrams import FORMATS
from gndsl_compiler.targets import TARGETS
from tests.formats.loaders import gndsl


def test_replaces_a_file_and_leaves_nothing_else(tmp_path):
    path = tmp_path / "out.json"
    path.write_text("old")
    write_output("ключ\n", path)
    assert path.read_bytes() == "ключ\n".encode()
    assert list(tmp_path.iterdir()) == [path]


def test_refuses_an_input_under_another_name(tmp_path, monkeypatch):
    spec = tmp_path / "spec.gnet"
    spec.write_text("mine")
    monkeypatch.chdir(tmp_path)
    with pytest.raises(GndslError, match="is an input"):
        write_output("new", Path("spec.gnet"), inputs=[spec])
    assert spec.read_text() == "mine"


def test_names_the_file_that_it_cannot_write(tmp_path):
    with pytest.raises(GndslError, match=r"out\.json: cannot write"):
        write_output("new", tmp_path / "missing" / "out.json")


SPEC = "net N; space { a: bool }; goal A when a; start -> A -> end\n"
WRITERS = [
    *(["compile", "a.gnet", "--target", target] for target in TARGETS),
    *(["compile", "--schema", "--target", target] for target in TARGETS),
    *(["compile", "a.gnet", "--format", name] for name in EXPORTS),
    *(["graph", "a.gnet", "--format", name, "-t", t] for name in FORMATS for t in ("gnet", "qrm")),
]


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("a.gnet").write_text(SPEC)


@pytest.mark.parametrize("command", WRITERS, ids=" ".join)
def test_a_command_replaces_an_empty_file_and_its_own_output_but_no_spec(folder, command):
    Path("out").touch()
    assert [gndsl(*command, "-o", "out").exit_code for _ in range(2)] == [0, 0]
    Path("b.gnet").write_text(SPEC)
    refused = gndsl(*command, "-o", "b.gnet")
    assert (refused.exit_code, Path("b.gnet").read_text()) == (1, SPEC)
    assert "--force" in refused.stderr
    assert gndsl(*command, "-o", "b.gnet", "--force").exit_code == 0
    assert Path("b.gnet").read_bytes() == Path("out").read_bytes()


@pytest.mark.parametrize(
    ("name", "content", "format_name"),
    [
        ("train.py", '"""Trains."""\nimport gndsl\n', "pycrm"),
        ("t1.txt", "0 # initial state\n[1] # terminal state\n", "rm"),
        ("task.hoa", 'HOA: v1\nname: "Fa"\n', "hoa"),
        ("settings.json", '{\n  "target": "cpu"\n}', "json"),
    ],
)
def test_a_users_file_of_the_same_format_stays(folder, name, content, format_name):
    Path(name).write_text(content)
    assert gndsl("compile", "a.gnet", "--format", format_name, "-o", name).exit_code == 1
    assert Path(name).read_text() == content


def test_force_never_replaces_the_input(folder):
    assert gndsl("compile", "a.gnet", "-o", "a.gnet", "--force").exit_code == 1
    assert Path("a.gnet").read_text() == SPEC


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig"])
def test_fmt_keeps_the_way_a_file_was_saved(folder, encoding):
    tidy = "net N\r\n\r\nlet a = 1\r\n".encode(encoding)
    Path("a.gnet").write_bytes(tidy)
    assert gndsl("fmt", "--check", "a.gnet").exit_code == 0
    Path("a.gnet").write_bytes("net  N\r\n\nlet a=1".encode(encoding))
    assert [gndsl("fmt", *flag, "a.gnet").exit_code for flag in (["--check"], [])] == [1, 0]
    assert Path("a.gnet").read_bytes() == tidy
