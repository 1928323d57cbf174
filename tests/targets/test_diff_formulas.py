import json

import pytest
from click.testing import CliRunner

from gndsl.cli import main

TWO_ERRANDS = """net Errands
space { shop, bank: bool; park, home: bool; n: int }
goal Shop when shop
goal Bank when bank
goal Park when park
goal Home when home
start -> (Shop -> Bank) | (Park -> Home) -> end
"""
KEY = """net Key avoid lava
space { key: bool from "key.held"; door, lava: bool }
goal Key when key
goal Door when door
start -> Key -> Door -> end
"""


@pytest.fixture
def diff(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "errands.gnet").write_text(TWO_ERRANDS, "utf-8")
    (tmp_path / "key.gnet").write_text(KEY, "utf-8")
    (tmp_path / "key.ltl").write_text("!lava U (key & !lava & X(!lava U (door & !lava)))", "utf-8")
    return lambda *sides: CliRunner().invoke(main, ["diff", *sides], catch_exceptions=False)


def test_a_choice_commits_where_a_formula_does_not(diff):
    result = diff("errands.gnet", "F(shop & F bank) | F(park & F home)")
    lines = map(json.loads, result.stdout.splitlines())
    held = [[name for name, value in line.items() if value] for line in lines]
    assert (result.exit_code, held) == (1, [["shop"], ["park"], ["home"]])


def test_a_difference_that_needs_two_flags_at_once_is_still_found(diff):
    result = diff("F(shop & F bank)", "F(shop & X F bank)")
    assert json.loads(result.stdout) == {"shop": True, "bank": True}


@pytest.mark.parametrize("sides", [("key.gnet", "key.ltl"), ("key.ltl", "key.gnet")])
def test_a_proposition_is_the_flag_of_that_name(diff, sides):
    result = diff(*sides)
    assert (result.exit_code, result.stdout.split(":")[0]) == (0, "alike")


def test_an_automaton_for_a_side(diff):
    arguments = ["compile", "key.gnet", "--target", "qrm", "--format", "hoa", "-o", "key.hoa"]
    assert CliRunner().invoke(main, arguments).exit_code == 0
    assert (diff("key.hoa", "key.gnet").exit_code, diff("key.hoa", "F door").exit_code) == (0, 1)


@pytest.mark.parametrize(
    ("side", "said"),
    [
        ("F n", "no `bool`"),
        ("F shops", "did you mean `shop`"),
        ("F (shop", "formula:1:"),
        ("F G shop", "for ever"),
        ("missing", "missing"),
        ("missing.ltl", "missing.ltl"),
        ("F shop & " * 60 + "F n", "no `bool`"),
    ],
)
def test_a_side_that_cannot_be_used(diff, side, said):
    result = diff("errands.gnet", side)
    assert (result.exit_code, said in result.stderr) == (1, True)
