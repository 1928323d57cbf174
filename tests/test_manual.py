"""Runs every example in the manual, in order, in an empty folder.

A block with `title="name"` is saved under that name. A `gnet` block must lint without a finding,
which includes passing its scenarios. In a `console` block each `$` line is run, and must print what
follows it, where `...` stands for any text. It must exit with 0, unless `$ echo $?` says otherwise.
"""

import re
import shlex
from pathlib import Path

import pytest
from click.testing import CliRunner

from gndsl.cli import main
from gndsl_compiler import limits
from gndsl_compiler.formats import importing, machine
from gndsl_compiler.formats.hoa import syntax as hoa_syntax
from gndsl_compiler.formats.ltl import syntax as ltl_syntax
from gndsl_compiler.formats.ltl import terms
from gndsl_compiler.formats.monitors import alphabet
from gndsl_compiler.semantics.symbolic_logic import MAX_PROPOSITIONS_AT_ONCE

DOCS = Path(__file__).parent.parent / "docs"
BLOCK = re.compile(r'^```(\w*)(?: title="(.+?)")?\n(.*?)^```$', re.MULTILINE | re.DOTALL)


def page_text(page):
    return (DOCS / page).read_text(encoding="utf-8")


def shows(expected, output):
    pattern = ".*".join(re.escape(part.strip("\n")) for part in expected.split("..."))
    return re.fullmatch(pattern, output.strip("\n"), re.DOTALL)


def run_console(text):
    commands = [part.partition("\n")[::2] for part in re.split(r"(?m)^\$ ", text)[1:]]
    for (line, expected), following in zip(commands, [*commands[1:], ("", "")], strict=True):
        if line != "echo $?":
            program, *arguments = shlex.split(line)
            assert program == "gndsl"
            result = CliRunner().invoke(main, arguments, catch_exceptions=False)
            status = int(following[1]) if following[0] == "echo $?" else 0
            assert result.exit_code == status, f"$ {line}\n{result.output}"
            assert shows(expected, result.output), f"$ {line}\n{result.output}"


@pytest.mark.parametrize("page", ["tutorial.md", "language.md", "formats.md", "ltl.md"])
def test_every_example_runs(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    blocks = BLOCK.findall(page_text(page))
    assert 2 * len(blocks) == page_text(page).count("```")
    programs = []
    for language, title, text in blocks:
        file = Path(title or "example.gnet")
        if title or language == "gnet":
            file.write_text(text, encoding="utf-8")
        if language == "gnet":
            run_console(f"$ gndsl lint --strict {file}\n...")
        elif language == "console":
            run_console(text)
        elif language == "python":
            programs.append(text)
        else:
            assert title, f"nothing runs this block:\n{text}"
    for program in programs:
        if "pycrm" in program:
            pytest.importorskip("pycrm")
        exec(program, {})


@pytest.mark.parametrize(
    ("page", "values"),
    [
        ("language.md", [value for name, value in vars(limits).items() if name.isupper()]),
        (
            "formats.md",
            [
                limits.FILE_BYTES,
                importing.MAX_JSON_BYTES,
                machine.MAX_TRANSITIONS,
                machine.MAX_TRANSITIONS_OF_A_STATE,
                machine.MAX_LITERALS,
                machine.MAX_PREDICATE_NODES,
            ],
        ),
        (
            "ltl.md",
            [
                ltl_syntax.MAX_CHARACTERS,
                terms.MAX_TERMS,
                hoa_syntax.MAX_CHARACTERS,
                MAX_PROPOSITIONS_AT_ONCE,
                alphabet.MAX_LITERALS_OF_A_CONDITION,
                alphabet.MAX_PREDICATE_NODES,
                alphabet.MAX_WORK,
            ],
        ),
    ],
)
def test_the_stated_limits_are_the_real_ones(page, values):
    stated = re.findall(r"(?m)\| ([\d,]+) \|$", page_text(page).rpartition("# Limits")[2])
    assert stated == [f"{value:,}" for value in values]
