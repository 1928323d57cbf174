"""The language server, through a real client. In each text, `¦` marks the cursor."""

import random

import pytest
from lsprotocol import types

from tests.tools.editor import Editor

HEAD = """net N
space {
  # Whether it *holds* the key.
  has_key: bool
  agent, door: point; colour: (red, green)
}
goal Both {
  let inner = colour == red
  goal Key when has_key and inner and not prev(has_key)
  start -> Key * 2 -> end
}
goal Door when agent == door
"""
SPEC = HEAD + "start -> Both -> Door -> end\n"


@pytest.fixture(scope="module")
def editor():
    editor = Editor()
    yield editor
    editor.quit()


@pytest.fixture
def uri(tmp_path):
    return (tmp_path / "a é.gnet").as_uri()


def units(text, encoding="utf-16"):
    return len(text.encode("utf-16-le")) // 2 if encoding == "utf-16" else len(text.encode())


def at(editor, uri, marked):
    """Types the text, and gives the arguments of a request at its cursor."""
    editor.type(uri, marked.replace("¦", ""))
    lines = marked.partition("¦")[0].split("\n")
    position = types.Position(len(lines) - 1, units(lines[-1]))
    return {"text_document": types.TextDocumentIdentifier(uri), "position": position}


def offered(editor, place):
    result = editor.ask("text_document_completion", types.CompletionParams(**place))
    return {item.label for item in result.items}


def hover(editor, place):
    result = editor.ask("text_document_hover", types.HoverParams(**place))
    return result and result.contents.value


def definition(editor, place):
    return editor.ask("text_document_definition", types.DefinitionParams(**place))


def span(line, first, last):
    return types.Range(types.Position(line, first), types.Position(line, last))


def test_diagnostics_follow_the_typing(editor, uri):
    assert editor.type(uri, SPEC) == []
    (found,) = editor.type(uri, SPEC.replace("== door", "== dor"))
    assert (found.code, found.range) == ("GN002", span(11, 24, 27))
    assert "did you mean `door`" in found.message
    never = editor.type(uri, SPEC.replace("== door", "== door and has_key and not has_key"))
    assert never[0].severity == types.DiagnosticSeverity.Error
    (unused,) = editor.type(uri, SPEC + "let spare = 1\n")
    assert unused.severity == types.DiagnosticSeverity.Warning
    assert editor.close(uri) == []


@pytest.mark.parametrize("encoding", ["utf-16", "utf-8"])
def test_positions_count_the_editors_units(encoding):
    editor, uri = Editor(encoding), "untitled:Untitled-1"
    before = "\ufeffnet N; space { 𠮷, 鍵: bool }; goal 𩸽 when 𠮷 and 鍵 and "
    (found,) = editor.type(uri, before + "zzz # \u2028 \f\r\nstart -> 𩸽 -> end")
    start = units(before, encoding)
    assert found.range == span(0, start, start + 3)
    place = {"text_document": types.TextDocumentIdentifier(uri), "position": types.Position(1, 9)}
    first, last = (units(before[: before.index("𩸽") + n], encoding) for n in (0, 1))
    assert definition(editor, place) == types.Location(uri, span(0, first, last))
    editor.quit()


@pytest.mark.parametrize(
    ("text", "wanted", "unwanted"),
    [
        (HEAD + "¦", "goal space start Door", "has_key"),
        (HEAD + "start -> Both -> (D¦", "Door Both end", "Key has_key"),
        (HEAD + "goal X when ¦\nstart -> X", "has_key near red steps", "inner Door"),
        (HEAD + "goal X when has_key\n  avoid near(ag¦", "agent door", "when"),
        (HEAD + "goal X when has_key ¦", "toward avoid and", "has_key"),
        (HEAD + "goal X when has_key ¦", "after step", "Door"),
        (HEAD + "goal X when has_key step ¦", "agent count", "Door reward"),
        (HEAD + "goal X when has_key\n  after ¦", "start Door Both", "X Key has_key"),
        (HEAD + "goal X after Door ¦", "when reward", "and Both"),
        (HEAD + "end ¦", "after", "Door"),
        (HEAD + "end after Door, ¦", "Both", "Door start"),
        (HEAD + "goal X when agent.¦", "x y", "agent"),
        (HEAD + "goal T(p: point, c: (on, off)) when ¦", "p c on has_key", "point"),
        (HEAD + "goal T(p: ¦", "point bool", "has_key"),
        (HEAD + "goal T() when has_key\ngoal X = ¦", "T", "has_key Door"),
        (HEAD + "goal Open {\n  let mine = 1\n  goal X when ¦", "mine has_key", "inner"),
        (HEAD.replace("Key * 2", "¦"), "Key end", "Door"),
        (HEAD + "candidate C[x in 1..3] when ¦", "x agent", "Door"),
        ("net N\nspace {\n  𠮷, 鍵: bool\ngoal 𩸽 when 𠮷 and ¦", "𠮷 鍵", "from"),
        ("space { a: ¦ }", "bool pose point[]", "goal"),
        (HEAD + "rewards { end = 1, ¦ }", "fail step", "has_key"),
        (HEAD + 'test "t" { step agent = (1, 2), ¦ }', "has_key colour", "Door true"),
        (HEAD + 'test "t" { step colour = ¦ }', "red null", "has_key"),
        (HEAD + 'test "t" {\n  expect ¦', "next failed", "Door"),
        (HEAD + 'test "t" {\n  expect next ¦', "Door Both.Key", "Both"),
        (SPEC + 'test "t" { expect next Door, Both.¦ }', "Key[1] Key[2]", "Door"),
        (HEAD + "# goal X when ¦", "", "has_key goal"),
        (HEAD + 'env "a ¦"', "", "has_key goal"),
    ],
)
def test_completion_in_broken_text(editor, uri, text, wanted, unwanted):
    labels = offered(editor, at(editor, uri, text))
    assert set(wanted.split()) <= labels
    assert not set(unwanted.split()) & labels


def test_an_after_list_and_a_set_can_be_followed(editor, uri):
    text = HEAD + "space { coins: point[] }; goal X when count(coins) > 0 after Door\nstart -> Door"
    place = at(editor, uri, text.replace("after Door", "after Do¦or"))
    assert definition(editor, place).range == span(11, 5, 9)
    assert "`point[]`" in hover(editor, at(editor, uri, text.replace("(coins", "(co¦ins")))
    assert "next once" in hover(editor, at(editor, uri, text.replace("after", "af¦ter")))


def test_hover(editor, uri):
    shown = hover(editor, at(editor, uri, SPEC.replace("when has_key", "when has¦_key")))
    assert "has_key: bool" in shown and r"Whether it \*holds\* the key." in shown
    assert "when agent == door" in hover(editor, at(editor, uri, HEAD + "start -> Do¦or ->"))
    assert "achieved" in hover(editor, at(editor, uri, SPEC.replace("Door when", "Door wh¦en")))
    assert hover(editor, at(editor, uri, SPEC + "¦")) is None


def test_references(editor, uri):
    place = at(editor, uri, SPEC.replace("goal Door", "goal ¦Door"))
    params = types.ReferenceParams(types.ReferenceContext(True), **place)
    found = editor.ask("text_document_references", params)
    assert [one.range for one in found] == [span(11, 5, 9), span(12, 17, 21)]


def test_imports_see_unsaved_buffers(editor, uri, tmp_path):
    template = "goal Reach(p: bool) when p\n"
    (tmp_path / "lib.gnet").write_text(template)
    library = (tmp_path / "lib.gnet").as_uri()
    text = 'net N\nimport "lib.gnet"\nspace { a: bool }\ngoal A = Re¦ach(a)\nstart -> A -> end'
    place = at(editor, uri, text)
    assert definition(editor, place) == types.Location(library, span(0, 5, 10))
    assert "Reach" in offered(editor, place)
    assert definition(editor, place | {"position": types.Position(1, 9)}).uri == library

    editor.type(library, "# Unsaved.\n" + template.replace("when p", "when p and missing"))
    (found,) = editor.diagnostics(uri)
    assert found.range == span(1, 7, 17)
    assert found.related_information[0].location == types.Location(library, span(1, 31, 38))
    assert definition(editor, place).range == span(1, 5, 10)
    assert "Unsaved." in hover(editor, place)

    editor.close(library)
    assert editor.diagnostics(uri) == []
    editor.close(uri)


def test_formatting(editor, uri):
    def edits(text):
        editor.type(uri, text)
        options = types.FormattingOptions(4, True)
        params = types.DocumentFormattingParams(types.TextDocumentIdentifier(uri), options)
        return editor.ask("text_document_formatting", params)

    (edit,) = edits("net  N\r\nlet 𠮷=1")
    assert edit.new_text == "net N\nlet 𠮷 = 1\n"
    assert edit.range == types.Range(types.Position(0, 0), types.Position(1, 8))
    assert not edits(SPEC)
    assert not edits("let  a = (")


def test_any_place_in_any_text_gets_an_answer(editor, uri):
    rng = random.Random(0)
    whole = SPEC + 'rewards { end = 1 }\ntest "t" { step has_key = true; expect next Door }'
    for _ in range(60):
        first, cursor = rng.randrange(len(whole)), rng.randrange(len(whole))
        text = whole[:first] + whole[first + rng.randrange(30) :]
        place = at(editor, uri, f"{text[:cursor]}¦{text[cursor:]}")
        assert all(offered(editor, place))
        assert hover(editor, place) or not definition(editor, place)
    assert offered(editor, place | {"position": types.Position(999, 999)}) is not None
