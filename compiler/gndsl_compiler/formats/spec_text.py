"""Writes the pieces of a spec, so that text from another tool's file stays text."""

import json
import re
import unicodedata
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple, TypeVar

from gndsl_compiler.model.operators import FUNCTIONS
from gndsl_compiler.syntax.grammar import lark
from gndsl_compiler.syntax.lines import RESERVED_WORDS

RESERVED = (*RESERVED_WORDS, *FUNCTIONS, "steps")
IGNORE = "  # gndsl: ignore["
_WIDTH = 100
_LONGEST_NAME = 60

_State = TypeVar("_State")


def is_name(text: str) -> bool:
    return _names().fullmatch(text) is not None and unicodedata.is_normalized("NFC", text)


def _names() -> re.Pattern[str]:
    return re.compile(lark().get_terminal("NAME").pattern.value)


def words(text: str) -> list[str]:
    """The runs of letters and digits in the first part of any text."""
    text = unicodedata.normalize("NFC", text[:_LONGEST_NAME])
    return "".join(one if one != "_" and is_name(f"a{one}") else " " for one in text).split()


def camel_case(text: str, fallback: str) -> str:
    """A name for a net or a goal. `fallback` goes first if it would not be a name alone."""
    name = "".join(word[0].upper() + word[1:] for word in words(text))
    return unicodedata.normalize("NFC", name if is_name(name) else fallback + name)


class UniqueNames:
    """Gives each name asked for, or if it is taken, the name with a number."""

    def __init__(self, taken: Iterable[str] = ()) -> None:
        self._counts = dict.fromkeys(taken, 1)

    def __call__(self, wanted: str) -> str:
        name = wanted
        while name in self._counts:
            self._counts[wanted] += 1
            name = f"{wanted}_{self._counts[wanted]}"
        self._counts[name] = 1
        return name


def number(value: float) -> str:
    return repr(value + 0.0).removesuffix(".0")


def quoted(text: str) -> str:
    # Not `json.dumps`, whose `\b` and `\f` a spec reads as a backslash and a letter.
    escaped = re.sub(r'["\\]', r"\\\g<0>", text)
    return '"' + re.sub(r"[\x00-\x1f]", lambda found: f"\\u{ord(found[0]):04x}", escaped) + '"'


def literal(value: object) -> str:
    """An argument of `env`."""
    if isinstance(value, list):
        return f"[{', '.join(map(literal, value))}]"
    return quoted(value) if isinstance(value, str) else json.dumps(value)


def comment(text: str) -> str:
    return "# " + "".join(one if one.isprintable() else " " for one in text).strip()


def ignoring(*rules: str) -> str:
    """The end of a line on which the linter is not to report these."""
    return f"{IGNORE}{', '.join(rules)}]" if rules else ""


def block(word: str, lines: Sequence[str]) -> list[str]:
    return [f"{word} {{", *(line and f"  {line}" for line in lines), "}"] if lines else []


def paragraphs(*groups: Sequence[str]) -> str:
    return "\n\n".join("\n".join(lines) for lines in groups if lines) + "\n"


class Item(NamedTuple):
    """What stands between two arrows: concurrent branches, each a choice of goals."""

    branches: tuple[tuple[str, ...], ...]

    @classmethod
    def choice(cls, names: Iterable[str]) -> "Item":
        return cls((tuple(names),))

    @property
    def names(self) -> set[str]:
        return {name for branch in self.branches for name in branch}

    def __str__(self) -> str:
        choices = [" | ".join(branch) for branch in self.branches]
        return " & ".join(f"({one})" if "|" in one and choices[1:] else one for one in choices)


def flow_lines(arcs: Sequence[tuple[Item, Item]]) -> Iterator[str]:
    """Joins arcs into lines, for as long as the next leaves the item that the last one entered."""
    waiting = dict(arcs)
    for source, _ in arcs:
        line, seen = str(source), source.names
        arrows = 0
        while source in waiting and (not arrows or len(f"{line} -> {waiting[source]}") <= _WIDTH):
            source = waiting.pop(source)
            line, arrows = f"{line} -> {source}", arrows + 1
            if seen & source.names:
                break  # only the last item of a line may repeat a goal
            seen |= source.names
        if arrows:
            yield line


def state_flows(
    entering: Mapping[_State, Sequence[str]], leaving: Mapping[_State, Sequence[str]]
) -> Iterator[str]:
    """A machine's flows: for each state, from the goals that enter it to those that leave it."""
    return flow_lines([(Item.choice(entering[one]), Item.choice(leaving[one])) for one in leaving])
