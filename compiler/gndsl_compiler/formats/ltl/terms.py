"""Formulas in negation normal form, with equal subformulas shared."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

from lark import Token

from gndsl_compiler.semantics.symbolic_logic import TooLarge

Operator = Literal["is", "is not", "and", "or", "X", "F", "G", "U", "R", "W", "M"]

# Operators that owe something, and operators that may go on for ever.
WAITING = ("F", "U", "M")
LASTING = ("G", "R", "W")
MAX_TERMS = 20_000


@dataclass(frozen=True, eq=False, slots=True)
class Term:
    """A subformula, and the token that first made it. An empty `and` is true, an empty `or` false.

    `waits` and `lasts` say whether any operator in it is `WAITING` or `LASTING`. A term that does
    not last is co-safe, and one that does not wait is safe (Sistla, 1994).
    """

    op: Operator
    args: tuple["Term", ...]
    name: str
    token: Token
    waits: bool
    lasts: bool
    temporal: bool

    @property
    def recurs(self) -> bool:
        """Whether it is `G F` of something."""
        return self.op == "G" and self.args[0].op == "F"


class Terms:
    """Makes terms. It moves `&` outwards and merges operators, where that keeps the meaning."""

    def __init__(self) -> None:
        self._made: dict[tuple[Operator, tuple[Term, ...], str], Term] = {}
        self._size = 0

    def make(self, op: Operator, args: Iterable[Term], token: Token, name: str = "") -> Term:
        parts = tuple(args)
        if op in ("and", "or"):
            flat = (one for part in parts for one in (part.args if part.op == op else [part]))
            parts = tuple(dict.fromkeys(flat))
            if len(parts) == 1:
                return parts[0]
        if op == "or" and parts and all(part.recurs for part in parts):
            either = self.make("or", (part.args[0].args[0] for part in parts), token)
            return self.make("G", [self.make("F", [either], token)], token)
        if op == "G" and parts[0].op == "and":
            return self.make("and", [self.make("G", [one], token) for one in parts[0].args], token)
        if op in ("F", "G", "X") and (parts[0].recurs or parts[0].op == op != "X"):
            return parts[0]
        if (op, parts, name) not in self._made:
            self._size += max(1, len(parts))
            if self._size > MAX_TERMS:
                raise TooLarge(f"it has more than the limit of {MAX_TERMS:,} terms")
            self._made[op, parts, name] = Term(
                op,
                parts,
                name,
                token,
                waits=op in WAITING or any(part.waits for part in parts),
                lasts=op in LASTING or any(part.lasts for part in parts),
                temporal=op in ("X", *WAITING, *LASTING) or any(part.temporal for part in parts),
            )
        return self._made[op, parts, name]


def subterms(roots: Iterable[Term]) -> list[Term]:
    """Each once, operands before their operator."""
    found: dict[Term, None] = {}
    stack = [(root, False) for root in reversed(list(roots))]
    while stack:
        term, expanded = stack.pop()
        if expanded:
            found[term] = None
        elif term not in found:
            stack += [(term, True), *((arg, False) for arg in reversed(term.args))]
    return list(found)
