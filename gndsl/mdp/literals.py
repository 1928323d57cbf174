"""Predicates as formulas over literals.

An *atom* is a flag or a comparison. Of n atoms, literal i says that atom i holds, and literal n + i
that it does not. A set of literals is an int with a bit for each. A *label* is the set that is
true on one step.
"""

from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from gndsl.mdp.product import Bools
from gndsl_compiler.plan import STEPS, Expr, features_read, walk

_COMMUTING = ("eq", "distance", "add", "mul", "min", "max")


class Formula(NamedTuple):
    """In negation normal form: `every` one of its parts must hold, or else any one.

    The parts are the literals `now`, the literals `past` on the step before, and the `inner` ones.
    """

    every: bool
    now: int = 0
    past: int = 0
    inner: tuple["Formula", ...] = ()

    def holds(self, before: int, after: int) -> bool:
        """Given more literals than a label has, it says whether the formula may hold."""
        every, now, past, inner = self
        if every:
            if now & ~after or past & ~before:
                return False
            return not inner or all(one.holds(before, after) for one in inner)
        return bool(now & after or past & before) or any(one.holds(before, after) for one in inner)

    def literals(self) -> tuple[int, int]:
        """All that it reads of this step, and of the one before."""
        now, past = self.now, self.past
        for one in self.inner:
            more_now, more_past = one.literals()
            now, past = now | more_now, past | more_past
        return now, past


def formula(
    expr: Expr, literal: Callable[[Expr, bool], int], value: bool = True, past: bool = False
) -> Formula:
    """That `expr` has this `value`. `literal` gives the set of one atom having one value."""
    if expr.op == "const":
        return Formula(bool(expr.value) == value)
    if expr.op == "not":
        return formula(expr.args[0], literal, not value, past)
    if expr.op == "prev" and not past:
        return formula(expr.args[0], literal, value, past=True)
    if expr.op in ("eq", "ne") and expr.args[0].type == "bool":
        neither = Expr("not", "bool", (Expr("or", "bool", expr.args),))
        alike = Expr("or", "bool", (Expr("and", "bool", expr.args), neither))
        return formula(alike, literal, value == (expr.op == "eq"), past)
    if expr.op not in ("and", "or"):
        found = literal(expr, value)
        return Formula(True, 0, found) if past else Formula(True, found)
    every, now, then, inner = (expr.op == "and") == value, 0, 0, list[Formula]()
    for part in (formula(arg, literal, value, past) for arg in expr.args):
        single = not part.inner and part.now.bit_count() + part.past.bit_count() == 1
        if single or part.every == every:
            now, then, inner = now | part.now, then | part.past, [*inner, *part.inner]
        else:
            inner.append(part)
    return Formula(every, now, then, tuple(inner))


def atoms_of(expr: Expr) -> list[Expr]:
    found: list[Expr] = []

    def note(atom: Expr, _: bool) -> int:
        found.append(atom)
        return 0

    formula(expr, note)
    return found


def is_clock(atom: Expr) -> bool:
    """Whether only the passing of steps changes it."""
    return not features_read(atom) and STEPS in walk(atom)


def meaning(atom: Expr) -> tuple[Hashable, bool]:
    """What two spellings of a comparison share, and whether this one affirms it."""
    if atom.op in ("lt", "gt", "le", "ge"):
        sides = atom.args if atom.op in ("lt", "ge") else atom.args[::-1]
        return ("lt", *map(_term, sides)), atom.op in ("lt", "gt")
    if atom.op == "ne":
        return _term(Expr("eq", "bool", atom.args)), False
    return _term(atom), True


def _term(expr: Expr) -> Hashable:
    if expr.value is not None:
        return float(expr.value)
    args = list(map(_term, expr.args))
    return expr.op, expr.name, *(sorted(args, key=repr) if expr.op in _COMMUTING else args)


def members(literals: int) -> Iterator[int]:
    """The number of each."""
    while literals:
        lowest = literals & -literals
        yield lowest.bit_length() - 1
        literals ^= lowest


def union(sets: Iterable[int]) -> int:
    found = 0
    for one in sets:
        found |= one
    return found


def as_sets(flags: Bools) -> list[int]:
    """From [n, literals]."""
    packed = np.packbits(flags, axis=1, bitorder="little")
    data, size = packed.tobytes(), packed.shape[1]
    return [int.from_bytes(data[i * size : (i + 1) * size], "little") for i in range(len(flags))]


def as_flags(sets: Sequence[int], literals: int) -> Bools:
    """[n, literals]."""
    size = (literals + 7) // 8
    packed = np.frombuffer(b"".join(one.to_bytes(size, "little") for one in sets), np.uint8)
    flags = np.unpackbits(packed.reshape(-1, size), axis=1, count=literals, bitorder="little")
    return flags.view(np.bool_)
