"""Predicates as binary decision diagrams over propositions, which are taken as independent."""

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import cache
from typing import TypeAlias

from oxidd.bcdd import BCDDFunction, BCDDManager
from oxidd.util import DDMemoryError

from gndsl_compiler.plan import Expr, Op
from gndsl_compiler.semantics.symbolic_budget import TooLarge as TooLarge
from gndsl_compiler.semantics.symbolic_clock import reads_the_world

# A condition on one step. It has `&`, `|`, `~`, `satisfiable()` and `valid()`, it can be hashed,
# and two are equal exactly when they mean the same.
Guard: TypeAlias = BCDDFunction

MAX_NODES = 2_000_000
MAX_PREDICATE_NODES = 50_000
# The library recurses once for each proposition in a guard, on a stack that it does not check.
MAX_PROPOSITIONS_AT_ONCE = 2_500

_CACHE_ENTRIES = 1 << 18
# The library reserves 1 GiB for the stack of its worker thread, unless this variable is set.
_STACK_VARIABLE, _STACK_BYTES = "OXIDD_STACK_SIZE", 8 << 20
_MIRRORED = {"gt": "lt", "ge": "le"}
_OPPOSITE: dict[Op, Op] = {"ne": "eq", "le": "gt", "ge": "lt"}
_UNORDERED = {"and", "or", "eq", "ne", "mul", "min", "max", "distance"}


@contextmanager
def node_limit() -> Iterator[None]:
    """Put this around operations on guards, to get `TooLarge` when the diagrams outgrow memory."""
    try:
        yield
    except DDMemoryError:
        raise TooLarge(f"the predicates need more than the limit of {MAX_NODES:,} nodes") from None


@cache
def _manager(process: int) -> BCDDManager:
    """One for each process, so that any number of specs fit under a limit on address space.

    Its variables have no meaning of their own: each `Propositions` uses them from the first.
    """
    ours = _STACK_VARIABLE not in os.environ
    os.environ.setdefault(_STACK_VARIABLE, str(_STACK_BYTES))
    try:
        return BCDDManager(MAX_NODES, _CACHE_ENTRIES, 1)
    finally:
        if ours:
            os.environ.pop(_STACK_VARIABLE, None)


def check_width(propositions: int) -> None:
    if propositions > MAX_PROPOSITIONS_AT_ONCE:
        limit = f"{MAX_PROPOSITIONS_AT_ONCE:,} propositions"
        raise TooLarge(f"one step reads more than the limit of {limit}")


def is_connective(expr: Expr) -> bool:
    """Whether a bool is built from other bools of the same step, and so is no proposition."""
    on_bools = expr.op in ("eq", "ne") and expr.args[0].type == "bool"
    return on_bools or expr.op in ("const", "not", "and", "or")


def atoms(expr: Expr) -> Iterator[Expr]:
    """The flags, comparisons, `exists` and `prev` that a predicate combines."""
    if is_connective(expr):
        for arg in expr.args:
            yield from atoms(arg)
    else:
        yield expr


def spelling(expr: Expr) -> str:
    """A text that two expressions share if they differ only in the order of their operands."""
    if expr.op == "feature":
        return f"${expr.name}"
    if expr.op == "const":
        return expr.name or repr(expr.value)
    op, parts = _MIRRORED.get(expr.op, expr.op), [spelling(arg) for arg in expr.args]
    if op != expr.op:
        parts.reverse()
    elif op in _UNORDERED:
        parts.sort()
    elif op == "add":
        parts[:2] = sorted(parts[:2])  # floats commute, but a longer sum depends on its order
    return f"{op}({','.join(parts)})"


def _identity(atom: Expr) -> tuple[str, bool]:
    """What tells an atom's proposition from others, and whether the atom is its opposite."""
    # A comparison and its opposite are both false on an absent value, and `steps` is never absent.
    if atom.op in _OPPOSITE and not reads_the_world(atom):
        return spelling(Expr(_OPPOSITE[atom.op], "bool", atom.args)), True
    return spelling(atom), False


class Propositions:
    """Numbers the propositions in some predicates, and builds guards over them.

    `exprs[i]` is proposition `i` as it was first written, and `variables[i]` is its guard.
    """

    def __init__(self, predicates: Iterable[Expr]) -> None:
        self._manager = _manager(os.getpid())
        if self._manager.approx_num_inner_nodes() > MAX_NODES // 20:
            self._manager.gc()  # what earlier specs left must not count against this one
        self.true, self.false = self._manager.true(), self._manager.false()
        self.exprs: list[Expr] = []
        self.variables: list[Guard] = []
        self._known: dict[str, tuple[int, bool]] = {}
        self._literals: dict[Expr, tuple[int, bool]] = {}
        self._by_level: list[int] = []
        self._register(predicates)

    def literal(self, atom: Expr) -> tuple[int, bool]:
        """An atom's proposition, and the value that it has when the atom holds."""
        if atom not in self._literals:
            self._register([atom])
        return self._literals[atom]

    def add_pasts(self) -> None:
        """Adds the propositions that each `prev` reads on the step before."""
        for expr in self.exprs:
            if expr.op == "prev":
                self.read_by(expr.args[0])

    def read_by(self, predicate: Expr) -> set[int]:
        return {self.literal(atom)[0] for atom in atoms(predicate)}

    def guard(self, predicate: Expr) -> Guard:
        """The guard of any bool expression. New propositions are added as they are met."""
        check_width(len(self.read_by(predicate)))
        with node_limit():
            return self._build(predicate)

    def split(self, guard: Guard) -> tuple[int, Guard, Guard] | None:
        """The top proposition, and the guard with it true and false. None for a constant."""
        level, cofactors = guard.node_level(), guard.cofactors()
        if level is None or cofactors is None:
            return None
        return self._by_level[level], *cofactors

    def nodes(self, guard: Guard) -> dict[Guard, tuple[int, Guard, Guard]]:
        """The `split` of each node in a guard, with every node after those below it."""
        found, waiting = {}, [guard]
        while waiting:
            node = waiting.pop()
            if node not in found and (parts := self.split(node)):
                found[node] = parts
                waiting += parts[1:]
        return dict(sorted(found.items(), key=lambda item: -(item[0].node_level() or 0)))

    def support(self, guard: Guard) -> set[int]:
        """The propositions that a guard depends on."""
        return {proposition for proposition, _, _ in self.nodes(guard).values()}

    def flags(self) -> Guard:
        """The conjunction of the propositions that are flags, as a quantifier takes a set."""
        every = self.true
        for index in reversed(self._by_level):
            if self.exprs[index].op == "feature":
                every &= self.variables[index]
        return every

    def reads_only_flags(self, guard: Guard) -> bool:
        """If so, its propositions really are independent, and no solver is needed."""
        return all(self.exprs[index].op == "feature" for index in self.support(guard))

    def example(self, guard: Guard) -> dict[int, bool]:
        """Values of some propositions that make a satisfiable guard hold, false where possible."""
        values = {}
        while parts := self.split(guard):
            proposition, high, low = parts
            values[proposition] = not low.satisfiable()
            guard = high if values[proposition] else low
        return values

    def _register(self, predicates: Iterable[Expr]) -> None:
        first = len(self.exprs)
        groups = [[self._number(atom) for atom in atoms(predicate)] for predicate in predicates]
        # A diagram is small when what is combined lies close together, so the longest predicates
        # choose the order. Later ones lie higher: a guard that grows as written shares its nodes.
        groups.sort(key=len, reverse=True)
        order = dict.fromkeys(index for group in groups for index in group if index >= first)
        if (lacking := len(self.exprs) - self._manager.num_vars()) > 0:
            self._manager.add_vars(lacking)
        levels = {index: level for level, index in enumerate(reversed(order), first)}
        self._by_level += levels
        self.variables += [self._manager.var(levels[index]) for index in sorted(levels)]

    def _number(self, atom: Expr) -> int:
        if atom not in self._literals:
            key, opposite = _identity(atom)
            index, first_opposite = self._known.setdefault(key, (len(self.exprs), opposite))
            if index == len(self.exprs):
                self.exprs.append(atom)
            self._literals[atom] = index, opposite == first_opposite
        return self._literals[atom][0]

    def _build(self, expr: Expr) -> Guard:
        if not is_connective(expr):
            index, value = self.literal(expr)
            return self.variables[index] if value else ~self.variables[index]
        parts = [self._build(arg) for arg in expr.args]
        match expr.op:
            case "const":
                return self.true if expr.value else self.false
            case "not":
                return ~parts[0]
            case "eq":
                return parts[0].equiv(parts[1])
            case "ne":
                return parts[0] ^ parts[1]
        whole = parts[0]
        for part in parts[1:]:
            whole = whole & part if expr.op == "and" else whole | part
            if whole.node_count() > MAX_PREDICATE_NODES:
                limit = f"{MAX_PREDICATE_NODES:,} nodes"
                raise TooLarge(f"one predicate needs more than the limit of {limit}")
        return whole
