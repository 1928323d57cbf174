"""Words a syntax error, and suggests the fix for habits from other languages."""

from gndsl_compiler.diagnostics import Problem, Span, did_you_mean
from gndsl_compiler.syntax.grammar import Malformed
from gndsl_compiler.syntax.lines import (
    ALL_CLAUSE_WORDS,
    SCENARIO_WORDS,
    STATEMENT_WORDS,
    takes_clauses,
)
from gndsl_compiler.syntax.tree import Token

COMMENT_HINT = "a comment starts with `#`"
ABSENCE_HINT = "to ask whether a value is absent, write `not exists(value)`"
SET_TYPE_HINT = "the types of sets are `point[]` and `point3[]`"
ABSENCE_WORDS = ("null", "none", "nil")

# What was written -> the terminal that was meant, and its spelling. The first that fits wins.
_HABITS = {
    "&&": [("_AND", "and"), ("AMPERSAND", "&")],
    "||": [("_OR", "or"), ("BAR", "|")],
    "&": [("_AND", "and")],
    "|": [("_OR", "or")],
    "and": [("AMPERSAND", "&")],
    "or": [("BAR", "|")],
    "!": [("NOT", "not")],
    "~": [("NOT", "not")],
    "=": [("COMPARE", "=="), ("COLON", ":")],
    "==": [("EQUAL", "=")],
    ":": [("EQUAL", "=")],
    ":=": [("EQUAL", "=")],
    "is": [("COMPARE", "==")],
    "needs": [("AFTER", "after")],
    "requires": [("AFTER", "after")],
    "if": [("CLAUSE", "when")],
    "===": [("COMPARE", "==")],
    "!==": [("COMPARE", "!=")],
    "<>": [("COMPARE", "!=")],
    "=<": [("COMPARE", "<=")],
    "=>": [("ARROW", "->"), ("COMPARE", ">=")],
    "-->": [("ARROW", "->")],
    ">": [("ARROW", "->")],
    "then": [("ARROW", "->")],
    "\N{RIGHTWARDS ARROW}": [("ARROW", "->")],
    "\N{LESS-THAN OR EQUAL TO}": [("COMPARE", "<=")],
    "\N{GREATER-THAN OR EQUAL TO}": [("COMPARE", ">=")],
    "\N{NOT EQUAL TO}": [("COMPARE", "!=")],
    "\N{MINUS SIGN}": [("MINUS", "-")],
    "\N{EN DASH}": [("MINUS", "-"), ("ARROW", "->")],
}
# The token before, or "" for any, and the token that was refused -> the advice.
_ADVICE = {
    ("/", "*"): COMMENT_HINT,
    ("", "//"): COMMENT_HINT,
    ("", "/"): COMMENT_HINT,
    ("", "**"): "there are no powers; write `x * x`, or use `distance`",
    ("", "^"): "there are no powers; write `x * x`, or use `distance`",
    ("", "xor"): "write `a != b` for exactly one of two flags",
    **{
        (word, ":"): f"a block stands in braces: `{word} {{ ... }}`"
        for word in ("space", "rewards")
    },
    **{(word, sign): f"remove the `{sign}`" for word in ALL_CLAUSE_WORDS for sign in "=:"},
}
_IN_EXPRESSIONS = {
    "in": "write a range as `1 <= n <= 3`, a list as `a == b or a == c`, and a set as `p == s`",
    "[": "write `.x`, `.y` or `.z` for a part of a point",
}
_QUOTES = "'`\u2018\u2019\u201c\u201d\u201e\u00ab\u00bb"
_WORDS = {"_AND": ["and"], "_OR": ["or"], "_FROM": ["from"], "_IN": ["in"], "_BY": ["by"]}
_WORDS |= {"CLAUSE": list(ALL_CLAUSE_WORDS), "STEP": list(SCENARIO_WORDS)}
_WANTED = {
    "NAME": "a name", "STRING": "text in double quotes", "COLON": "`:`", "EQUAL": "`=`",
    "ARROW": "`->`", "RPAR": "`)`", "RSQB": "`]`", "COMMA": "`,`", "_FROM": "`from`",
    "_IN": "`in`", "CLAUSE": "a clause such as `when`", "COMPARE": "an operator",
    "STEP": "`step`", "EXPECT": "`expect`", "$END": "the end of the line",
}  # fmt: skip


def explain(tokens: list[Token], index: int, accepts: set[str]) -> Malformed:
    """The error for a statement whose token `index`, or whose end, the parser did not accept."""
    wanted = " or ".join(text for kind, text in _WANTED.items() if kind in accepts)
    if "BOOLEAN" in accepts:
        wanted = "an expression"
    elif "NUMBER" in accepts:
        wanted = "a number"
    if index == len(tokens):
        return _unfinished(tokens, accepts, wanted or "more")
    token, first = tokens[index], tokens[0]
    if index <= 1 and first.type == "NAME" and (index == 0 or "ARROW" in accepts):
        words = SCENARIO_WORDS if index == 0 else STATEMENT_WORDS
        is_word = token.type in ("NAME", "STRING") and token.text.lower() not in _HABITS
        if (hint := did_you_mean(first.text, words)) and is_word:
            return _error(first.span, f"no statement starts with `{first.text}`", hint)
    if token.type == "CLAUSE" and "GOAL" in accepts:
        hint = "clauses follow a goal's name without braces, as in `goal Key when has_key`"
        if token.text == "reward" and len(tokens) == 1:
            hint = "did you mean `rewards`?"
        return _error(token.span, f"no statement starts with `{token.text}`", hint)
    if token.type == "STRAY" and token.text.startswith('"'):
        return _error(token.span, "this text has no closing quote", 'add `"` before the line ends')
    shown = token.text if token.text.isprintable() else ascii(token.text)
    message = f"unexpected `{shown[:40]}`" + (f"; expected {wanted}" if wanted else "")
    return _error(token.span, message, _fix(tokens, index, accepts))


def _fix(tokens: list[Token], index: int, accepts: set[str]) -> str | None:
    token, before = tokens[index], tokens[index - 1]
    after = tokens[index + 1] if index + 1 < len(tokens) else token
    if advice := _ADVICE.get((before.text, token.text)) or _ADVICE.get(("", token.text)):
        return advice
    if any(one.text == "//" for one in tokens[:index]) and token.type == "NAME":
        return COMMENT_HINT
    if advice := _about_after(tokens, index) or _about_sets(tokens, index):
        return advice
    if token.text in (":", "=") and after.type == "CLAUSE":
        return f"remove the `{token.text}`"
    if token.text == "is" and any(one.text.lower() in ABSENCE_WORDS for one in tokens[index:]):
        return ABSENCE_HINT
    if "COMPARE" in accepts and token.text in ("in", "["):
        return _IN_EXPRESSIONS[token.text]
    if token.text == "," and "ARROW" in accepts:
        return "join goals with `&` for all of them, `|` for one of them, or `->` for an order"
    if "ARROW" in accepts and (token.text, after.text) == ("-", "["):
        return "an action is one name, as in `-[open_door]->`"
    if token.type == "NUMBER" and after.text == "*":
        return "the count follows what is repeated, as in `A * 3`"
    for kind, spelling in _HABITS.get(token.text.lower(), ()):
        if kind in accepts:
            return f"write `{spelling}` in place of `{token.text}`"
    if token.text in _QUOTES or accepts == {"STRING"}:
        return 'write text in straight double quotes, as in "text"'
    if token.type in ("CLAUSE", "BOOLEAN", "NOT", "_AND", "_OR") and "NAME" in accepts:
        if "BOOLEAN" not in accepts:
            return f"`{token.text}` is a reserved word; choose another name"
    elif index and before.text != "not" and before.text.lower() == "not":
        return "write `not` in lower case"
    elif token.type == "NAME":
        words = [word for kind in _WORDS if kind in accepts for word in _WORDS[kind]]
        if hint := did_you_mean(token.text, words):
            return hint
    goes_on_with_name = index == 2 and "CLAUSE" in accepts and token.type in ("NAME", "MINUS")
    if goes_on_with_name and (token.type == "MINUS" or token.text[0].isupper()):
        return "a name is one word, such as `GetKey` or `get_key`"
    return None


def _about_after(tokens: list[Token], index: int) -> str | None:
    token = tokens[index]
    words = [one.type for one in tokens[:index] if one.type in ("CLAUSE", "AFTER")]
    if words[-1:] == ["AFTER"]:
        if token.text in ("|", "or", "||"):
            return "`after` waits for all; to wait for one of them, make a composite of a choice"
        if token.text in ("&", "and", "&&", "->", "(", "["):
            return "list the goals with commas, as in `after A, B`"
    elif token.text == "after" and not takes_clauses(tokens):
        return "`after` follows a goal's declaration or `end`, as in `goal B when b after A`"
    return None


def _about_sets(tokens: list[Token], index: int) -> str | None:
    in_type = any(one.type == "COLON" for one in tokens[max(index - 4, 0) : index])
    in_brackets = "[" in (tokens[index - 1].text, tokens[index].text)
    return SET_TYPE_HINT if in_type and in_brackets else None


def _unfinished(tokens: list[Token], accepts: set[str], wanted: str) -> Malformed:
    opened: list[Token] = []
    for token in tokens:
        if token.type in ("LPAR", "LSQB"):
            opened.append(token)
        elif token.type in ("RPAR", "RSQB"):
            opened.pop()
    if opened and accepts & {"RPAR", "RSQB"}:
        closer = ")" if opened[-1].type == "LPAR" else "]"
        return _error(
            opened[-1].span, f"this `{opened[-1].text}` is never closed", f"add `{closer}`"
        )
    last = tokens[-1].text[:40]
    hint = f"give it a value, as in `{last} = true`" if accepts == {"EQUAL"} else None
    return _error(tokens[-1].span, f"expected {wanted} after `{last}`", hint)


def _error(span: Span, message: str, suggestion: str | None) -> Malformed:
    return Malformed(Problem.SYNTAX, span, message, suggestion)
