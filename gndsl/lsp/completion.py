"""What can be typed at the cursor."""

from collections.abc import Iterable, Iterator, Sequence

from lsprotocol import types
from lsprotocol.types import CompletionItem
from lsprotocol.types import CompletionItemKind as Icon

from gndsl.lsp import outline
from gndsl.lsp.documents import Document
from gndsl.lsp.outline import GOAL_KINDS, VALUE_KINDS, Surroundings
from gndsl.lsp.words import MEANINGS
from gndsl_compiler.model import check_text
from gndsl_compiler.model.build import DEFAULT_REWARDS
from gndsl_compiler.model.expressions import TYPES
from gndsl_compiler.model.operators import FUNCTIONS
from gndsl_compiler.model.scenarios import EXPECTATIONS
from gndsl_compiler.syntax.lines import ALL_CLAUSE_WORDS, BRACKETS, OPERAND_ENDS, STATEMENT_WORDS
from gndsl_compiler.syntax.parser import FLOW_SIGNS, with_keywords
from gndsl_compiler.syntax.tree import Token

_ICONS = dict.fromkeys(VALUE_KINDS, Icon.Variable) | {"template": Icon.Constructor}
# Typed at the cursor, so that there is always a word there for a statement to hold.
_STAND_IN = "_"


def complete(document: Document, position: types.Position) -> list[CompletionItem]:
    """Everything that fits the place. The editor filters by what has been typed."""
    cursor = document.cursor(position)
    lines = list(document.lines(document.file))
    row, column = cursor.line - 1, cursor.column - 1
    lines[row] = lines[row][:column] + _STAND_IN + lines[row][column:]
    here = outline.surroundings("\n".join(lines), cursor._replace(column=cursor.column + 1))
    if here is None or here.token.type != "NAME":
        return []
    found: dict[str, CompletionItem] = {}
    for item in _Completer(document, here).items():
        found.setdefault(item.label, item)
    return list(found.values())


def _words(words: Iterable[str], icon: Icon = Icon.Keyword) -> list[CompletionItem]:
    def meaning(word: str) -> types.MarkupContent | None:
        known = word in MEANINGS and icon in (Icon.Keyword, Icon.Function)
        return types.MarkupContent(types.MarkupKind.Markdown, MEANINGS[word]) if known else None

    return [CompletionItem(word, kind=icon, documentation=meaning(word)) for word in words]


def _starts_entry(tokens: Sequence[Token]) -> bool:
    """Whether what follows begins an entry of a list such as `a = (1, 2), b = 3`."""
    outside = sum(BRACKETS.get(token.type, 0) for token in tokens) == 0
    return not tokens or (tokens[-1].type == "COMMA" and outside)


class _Completer:
    def __init__(self, document: Document, here: Surroundings) -> None:
        self._document, self._here, self._before = document, here, here.before

    def items(self) -> Iterable[CompletionItem]:
        before, block = self._before, self._here.block_word
        if before and before[-1].type == "COLON":
            return _words(TYPES, Icon.TypeParameter)
        if block == "space":
            return _words(["from"] if before and before[-1].type in OPERAND_ENDS else [])
        if block == "rewards" and _starts_entry(before):
            return _words(DEFAULT_REWARDS, Icon.Property)
        if block == "test":
            return self._scenario()
        return self._expression() if block == "rewards" else self._statement()

    def _statement(self) -> Iterable[CompletionItem]:
        before = self._before
        if not before:
            keywords = ("goal", "event", "let") if self._here.owners else STATEMENT_WORDS
            words = _words([*keywords, "start", "end", *ALL_CLAUSE_WORDS])
            return [*words, *self._names(GOAL_KINDS)]
        before = self._before = with_keywords(before, "statement")
        first, last = before[0], before[-1]
        clause = next((one for one in reversed(before) if one.type in ("CLAUSE", "AFTER")), last)
        if clause.type == "AFTER" and last.type in ("AFTER", "COMMA"):
            return self._prerequisites()
        if [token.text for token in before] == ["end"]:
            return _words(["after"])
        if first.text not in STATEMENT_WORDS or (before[1:] and before[1].type in FLOW_SIGNS):
            follows_sign = last.type in (*FLOW_SIGNS, "LPAR") and last.type != "STAR"
            return [*self._names(GOAL_KINDS), *_words(["end"])] if follows_sign else []
        if first.text in ("net", "goal", "event", "candidate"):
            if len(before) == 3 and last.type == "EQUAL":
                return self._names(["template"])
            if last.type in OPERAND_ENDS and len(before) > 1:
                return _words([*ALL_CLAUSE_WORDS, *["and", "or"] * (clause.type != "AFTER")])
        has_begun = any(token.type in ("CLAUSE", "EQUAL", "LSQB") for token in before)
        return self._expression() if has_begun and first.text != "env" else []

    def _prerequisites(self) -> list[CompletionItem]:
        """The goals beside this one that its list does not name yet."""
        keyword, *rest = self._before
        listed = next(index for index, token in enumerate(rest) if token.type == "AFTER")
        taken = {token.text for token in (rest[0], *rest[listed:]) if token.type == "NAME"}
        goals = [item for item in self._names(GOAL_KINDS) if item.label not in taken]
        return goals if keyword.type == "END" else [*_words(["start"]), *goals]

    def _expression(self) -> list[CompletionItem]:
        last = self._before[-1]
        if last.type == "DOT":
            return _words(["x", "y", "z", "heading"], Icon.Field)
        if last.type in OPERAND_ENDS:
            return _words(["and", "or"])
        return [
            *self._names(VALUE_KINDS),
            *self._enumeration_values(),
            *_words(FUNCTIONS, Icon.Function),
            *_words(["not", "true", "false", "steps"]),
        ]

    def _scenario(self) -> Iterable[CompletionItem]:
        words = [token.text for token in self._before]
        if not words:
            return _words(["step", "expect"])
        if words[0] == "step" and _starts_entry(self._before[1:]):
            return self._names(["feature"])
        if words[0] == "step":
            return [*_words(["true", "false", "null"]), *self._enumeration_values()]
        if len(words) == 1:
            return _words(EXPECTATIONS)
        if words[1] not in ("achieved", "next"):
            return []
        # An editor replaces only the word after the last dot.
        typed = "".join(words[2:]).rpartition(",")[2]
        names = (name.removeprefix(typed) for name in self._goals() if name.startswith(typed))
        return _words(names, Icon.Class)

    def _goals(self) -> Iterable[str]:
        """Only a net knows the goals of templates and repetitions, so try without this line."""
        document = self._document
        lines = list(document.lines(document.file))
        first, last = self._here.line.tokens[0].span, self._here.token.span
        tail = lines[last.line - 1][last.column - 1 :]
        closing = "}" * ("}" in tail.partition("#")[0])
        lines[first.line - 1 : last.line] = [lines[first.line - 1][: first.column - 1] + closing]
        net = check_text("\n".join(lines), document.file, document.overlay).net
        return [goal.name for goal in net.goals] if net else outline.goal_names(self._here.top)

    def _enumeration_values(self) -> list[CompletionItem]:
        return _words(outline.enumeration_values(self._here.top), Icon.EnumMember)

    def _names(self, kinds: Sequence[str]) -> Iterator[CompletionItem]:
        symbols, file = self._document.checked.symbols, self._document.file
        types_by_span = {symbol.span: symbol.type for symbol in symbols}
        imported = (one for one in symbols if one.kind == "template" and one.span.file != file)
        for symbol in (*self._here.visible(), *imported):
            if symbol.kind in kinds:
                yield CompletionItem(
                    symbol.name,
                    kind=_ICONS.get(symbol.kind, Icon.Class),
                    detail=types_by_span.get(symbol.span) or symbol.kind,
                    documentation=symbol.doc or None,
                )
