"""The formatter keeps comments and meaning, and is stable."""

import random
from pathlib import Path

import pytest

from gndsl_compiler.diagnostics import Report, SpecError
from gndsl_compiler.model import check_text
from gndsl_compiler.resources import bundled
from gndsl_compiler.syntax.formatter import format_text
from gndsl_compiler.syntax.lines import normalise, tokenize
from gndsl_compiler.targets import compile_net
from tests.support.random_nets import random_spec, to_text

TIDY = """\
# Every kind of statement.
net Tour avoid steps > 50
env "two-keys" (size = -8, reward = [1, 2], note = "a  #  b")

space {
  # Where it stands.
  agent: pose
  鍵, door: point  # two at once
  colour: (red, green) from "key.colour"
  a: bool; b: bool
  # Nothing more.
}

rewards { end = 1, step = -0.01 * (a + b) }
let close = not (a or b) and near(
  agent,
  # Not the door.
  (鍵.x - 1, -鍵.y),
  1.5,
)

goal Reach(p: point, r: float) when near(agent, p, r)
goal Door = Reach(door, 2) reward -1
goal Both avoid close {
  goal A when a
    # Until then.
    keep colour == red
  goal B when b
  start -> A & B -> end
}
candidate Cell[x in -1..11, y in (1)..11 by 2] when agent == (x, y)

start -[go]-> Both
  -> Door * 2 -> end

test "it starts" {
  expect next Both.A, Both.B
}
"""


def words(text):
    tokens = tokenize(normalise(text), "", Report(10))
    return [(t.type, "".join(t.text.split())) for t in tokens if t.type != "NEWLINE"]


def meaning(text):
    checked = check_text(text)
    model = checked.net and compile_net(checked.net, "gnet").to_json()
    return model, [d.code for d in checked.diagnostics], [(s.name, s.doc) for s in checked.symbols]


def respaced(text, rng):
    gaps = [" ", "  ", "\t", " \u00a0"]
    tokens = tokenize(text, "", Report(10))
    return "".join(token.text + rng.choice(gaps) for token in tokens)


def mangled(text, rng):
    pieces = [token.text for token in tokenize(text, "", Report(10))]
    extras = ["\n", "\n", "\n\n\n", "# note \n", "\n#own\n", "\r\n", ";", "-", "(", "."]
    for _ in range(rng.randint(1, 4)):
        at = rng.randrange(len(pieces))
        pieces[at : at + (rng.random() < 0.1)] = [rng.choice(extras)]
    return " ".join(pieces)


def test_tidy_text_is_left_alone():
    assert not check_text(TIDY).diagnostics
    assert format_text(TIDY) == TIDY


@pytest.mark.parametrize("path", sorted(bundled("examples").rglob("*.gnet")), ids=lambda p: p.stem)
def test_the_examples_are_formatted(path):
    text = path.read_text(encoding="utf-8")
    assert format_text(text) == text


def test_spacing_makes_no_difference():
    for seed in range(10):
        assert format_text(respaced(TIDY, random.Random(seed))) == TIDY


@pytest.mark.parametrize(
    ("text", "wanted"),
    [
        ("", ""),
        ("\ufeff\r\n\r\nnet  N\r\n\r\n\r\n#c \r\n\r\nlet a=1", "net N\n\n#c\n\nlet a = 1\n"),
        ("space{ #c\n\n\ta:bool\n\n}\n\n", "space {  #c\n  a: bool\n}\n"),
        ("start-[ go ]->(A&B)|C*2->end", "start -[go]-> (A & B) | C * 2 -> end\n"),
        ("space{s:point [ ]}", "space { s: point[] }\n"),
        ("goal A when a step- v\nafter B [1],C", "goal A when a step -v\n  after B[1], C\n"),
        ("goal A when step-v step(v)", "goal A when step - v step (v)\n"),
        ("let a=1- - 2", "let a = 1 - -2\n"),
        ("let a=1 . x", "let a = 1 .x\n"),
        ("candidate C[x in 1. .. 3]when a", "candidate C[x in 1. ..3] when a\n"),
        ("let cafe\u0301=1", "let cafe\u0301 = 1\n"),
    ],
)
def test_layout(text, wanted):
    assert format_text(text) == wanted


def test_mangled_specs_keep_comments_and_meaning_and_are_stable():
    formatted = 0
    for seed in range(240):
        rng = random.Random(seed)
        clean = TIDY if seed % 2 else to_text(random_spec(seed, arithmetic=True))
        text = mangled(clean, rng) if seed % 10 else clean
        try:
            once = format_text(text)
        except SpecError:
            assert check_text(text).diagnostics
            continue
        formatted += 1
        assert words(once) == words(text), text
        assert meaning(once) == meaning(text), text
        assert format_text(once) == once, text
    assert formatted > 60


def test_check_changes_nothing_and_fmt_then_satisfies_it(gndsl):
    Path("specs").mkdir()
    spec = Path("specs/a.gnet")
    spec.write_text('net  N\nimport "missing.gnet"')
    result = gndsl("fmt", "specs", "--check")
    assert (result.exit_code, result.stdout) == (1, f"would reformat {spec}\n")
    assert spec.read_text().startswith("net  N")
    assert gndsl("fmt", "specs").exit_code == 0
    assert spec.read_text() == 'net N\nimport "missing.gnet"\n'
    assert gndsl("fmt", "specs", "--check").exit_code == 0


@pytest.mark.parametrize("content", [b"net  N\ngoal  A when (\n", b"net  N # \xff\n"])
def test_a_broken_file_is_untouched_and_stops_no_other(gndsl, content):
    Path("a.gnet").write_bytes(content)
    Path("b.gnet").write_text("net  N")
    result = gndsl("fmt", "a.gnet", "missing.gnet", "b.gnet")
    assert result.exit_code == 1
    assert "a.gnet:" in result.stderr and "cannot read missing.gnet" in result.stderr
    assert Path("a.gnet").read_bytes() == content
    assert Path("b.gnet").read_text() == "net N\n"
