"""Random formulas of LTL, and what they mean, worked out apart from the code under test.

A formula is a proposition's name, True, False, or a tuple of an operator and its operands. It is
evaluated directly, from the end of a word to its start. An endless word is a stem and then a loop
for ever. A prefix is good if the formula holds however the word goes on, and bad if it never does.
"""

import random
from dataclasses import dataclass
from functools import cache
from itertools import product

from gndsl_compiler.formats import FormatError
from gndsl_compiler.formats.importing import import_formula
from gndsl_compiler.model import parse_net

PROPOSITIONS = "abc"
LETTERS = ["", "a", "b", "c", "ab", "ac", "bc", "abc"]
# Every loop of up to three letters, each in one of its rotations.
LOOPS = [
    loop
    for length in (1, 2, 3)
    for loop in product(LETTERS, repeat=length)
    if all(loop <= loop[turn:] + loop[:turn] for turn in range(length))
]
SPELLINGS = {"&": ["&", "&&"], "|": ["|", "||"], "->": ["->", "=>"], "<->": ["<->", "<=>"]}
BINDING = {"->": 1, "<->": 1, "|": 2, "xor": 3, "&": 4, "U": 5, "R": 5, "W": 5, "M": 5}
OPERATORS = {"task": "FFFUUM", "rule": "GGGRWW", "bounded": "X", "any": "FFGGURWM"}
OPPOSITE = {"task": "rule", "rule": "task"}


def random_formula(rng, kind, depth):
    """A `task` is co-safe, a `rule` safe, and a `bounded` one both."""
    if depth == 0 or rng.random() < 0.1:
        name = rng.choice(PROPOSITIONS)
        return rng.choices([name, ("!", name), True, False], [30, 15, 1, 1])[0]
    op = rng.choice([*OPERATORS[kind], *OPERATORS[kind][:3], "X", "&", "&", "|", "!", "->", "<->"])
    kinds = [kind] * (1 if op in ("F", "G", "X", "!") else 2)
    if op in ("!", "->"):
        kinds[0] = OPPOSITE.get(kind, kind)
    if op == "<->":
        op, kinds = rng.choice(["<->", "xor"]), ["any" if kind == "any" else "bounded"] * 2
    return (op, *(random_formula(rng, one, depth - rng.choice([1, 1, depth])) for one in kinds))


def to_text(formula, rng, context=0):
    """With as few brackets as Spot's precedence needs, and now and then more."""
    if not isinstance(formula, tuple):
        return str(formula).lower()
    op, *args = formula
    if len(args) == 1:
        operand = to_text(args[0], rng, 6)
        return op + (" " if op != "!" and rng.random() < 0.7 else "") + operand
    level = BINDING[op]
    left = to_text(args[0], rng, level + (level in (1, 5)))
    text = f"{left} {rng.choice(SPELLINGS.get(op, [op]))} {to_text(args[1], rng, level)}"
    return f"({text})" if level < context or rng.random() < 0.2 else text


def conjunction(formulas):
    return ("&", formulas[0], conjunction(formulas[1:])) if formulas[1:] else [*formulas, True][0]


@dataclass(frozen=True)
class Case:
    """The conjunction of tasks, rules, and `G` of each of `again`; or else any formula."""

    tasks: tuple = ()
    rules: tuple = ()
    again: tuple = ()
    other: tuple = ()

    @property
    def formula(self):
        again = [("G", one) for one in self.again]
        return conjunction([*self.tasks, *again, *self.rules, *self.other])


def random_case(rng):
    def rooted(kind, depth):
        op = rng.choice(OPERATORS[kind])
        return (op, *(random_formula(rng, kind, depth) for _ in range(1 if op in "FG" else 2)))

    def some(make, counts):
        return tuple(make() for _ in range(rng.choice(counts)))

    def task():
        formula = random_formula(rng, "task", 3)
        constant = "True" in str(formula) or "False" in str(formula)
        return rooted("task", 2) if constant or rng.random() < 0.5 else formula

    def rule():
        plain = ("G", ("|", ("!", rng.choice(PROPOSITIONS)), random_formula(rng, "rule", 0)))
        return plain if rng.random() < 0.4 else rooted("rule", 2)

    def recurring():
        formula = rooted("task", rng.choice([0, 1, 2]))
        return formula if rng.random() < 0.8 else ("->", rng.choice(PROPOSITIONS), formula)

    match rng.randrange(10):
        case 0 | 1:
            return Case(tasks=(random_formula(rng, "task", 5),))
        case 2 | 3:
            return Case(tasks=some(task, [2, 3]))
        case 4:
            return Case(rules=some(rule, [1, 2]))
        case 5 | 6:
            return Case(some(task, [1, 2, 3]), some(rule, [1, 2]))
        case 7 | 8:
            return Case(some(task, [0, 0, 0, 1]), some(rule, [0, 1]), some(recurring, [1, 2, 3]))
    return Case(other=(random_formula(rng, "any", 3),))


def random_word(rng, length=10):
    weights = rng.choice([[1] * 8, [6, 3, 3, 3, 1, 1, 1, 1], [rng.random() ** 3 for _ in LETTERS]])
    return rng.choices(LETTERS, weights, k=length)


class Meaning:
    """A *row* holds the truth of every subformula at one place in a word."""

    def __init__(self, *formulas):
        self.places = {}
        for formula in formulas:
            self._number(formula)
        self.before = cache(self._before)
        # The rows at which some endless word can begin.
        self.tails = {row for loop in LOOPS for row in self._looping(loop)}
        waiting = list(self.tails)
        while waiting:
            row = waiting.pop()
            found = {self.before(letter, row) for letter in LETTERS} - self.tails
            self.tails |= found
            waiting += found

    def _number(self, formula):
        if isinstance(formula, tuple):
            for operand in formula[1:]:
                self._number(operand)
        self.places.setdefault(formula, len(self.places))

    def _before(self, letter, later):
        row = []
        for formula, place in self.places.items():
            if not isinstance(formula, tuple):
                row.append(formula if isinstance(formula, bool) else formula in letter)
                continue
            op, first, last = formula[0], self.places[formula[1]], self.places[formula[-1]]
            p, q, onwards = row[first], row[last], later[place]
            row.append(
                {
                    "!": not p, "&": p and q, "|": p or q, "->": q or not p, "<->": p == q,
                    "xor": p != q, "X": later[first], "F": p or onwards, "G": p and onwards,
                    "U": q or (p and onwards), "W": q or (p and onwards),
                    "R": q and (p or onwards), "M": q and (p or onwards),
                }[op]
            )  # fmt: skip
        return tuple(row)

    def _looping(self, loop):
        """The rows along a loop. Each subformula is a fixed point, given those inside it."""
        row = [False] * len(self.places)
        for formula, place in self.places.items():
            row[place] = isinstance(formula, tuple) and formula[0] in ("G", "R", "W")
            lap = tuple(row)
            for letter in reversed(loop):
                lap = self.before(letter, lap)
            row[place] = lap[place]
        return self._rows(loop, tuple(row))

    def _rows(self, stem, tail):
        rows = [tail]
        for letter in reversed(stem):
            rows.append(self.before(letter, rows[-1]))
        return rows[::-1]

    def verdicts(self, prefix, formula, place=0):
        """The truth of a formula at a place in the prefix, for each way that the word can go on."""
        rows = self.tails
        for letter in reversed(prefix[place:]):
            rows = {self.before(letter, row) for row in rows}
        return {row[self.places[formula]] for row in rows}


def expected_steps(case, meaning, word):
    """Each step's reward and status. Of an `other` formula, only the ending can be told."""
    whole, task, again = case.formula, conjunction(case.tasks), conjunction(case.again)
    round_began = 0
    for length in range(1, len(word) + 1):
        prefix = word[:length]
        if True not in meaning.verdicts(prefix, whole):
            yield 0, "failed"
            return
        if case.again:
            owed = [(task, 0), *((again, place) for place in range(round_began + 1))]
            paid = all(meaning.verdicts(prefix, *one) == {True} for one in owed)
            round_began = length if paid else round_began
            yield int(paid), "running"
        elif meaning.verdicts(prefix, task if case.tasks else whole) == {True}:
            yield 1, "succeeded"
            return
        else:
            yield 0, "running"


def net_steps(net, word):
    progress = net.start()
    for letter in word:
        result = progress.step({one.name: one.fact in letter for one in net.space})
        yield result.reward, result.status
        if result.status != "running":
            return


def check_formula(seed, words=20):
    """Compares a random formula's spec with its meaning. Gives the steps, or None if refused."""
    rng = random.Random(seed)
    case, notes = random_case(rng), []
    text = to_text(case.formula, rng)
    try:
        spec = import_formula(text, tell=notes.append)
    except FormatError as error:
        assert case.other and "for ever" in str(error), f"{text}\n{error}"
        return None
    net, endings = parse_net(spec), set()
    meaning = Meaning(case.formula, conjunction(case.tasks), conjunction(case.again))
    # These end or pay by a part of the formula, which an `other` one does not name.
    partly = case.other and any("joined" in note or "round" in note for note in notes)
    for _ in range(words):
        word = random_word(rng)
        got, wanted = list(net_steps(net, word)), list(expected_steps(case, meaning, word))
        if partly:
            got, wanted = zip(
                *((a[1] == "failed", b[1] == "failed") for a, b in zip(got, wanted, strict=False)),
                strict=True,
            )
        assert got == wanted, f"seed {seed}: {text} on {word}\n{got}\n{wanted}\n{spec}"
        endings |= set() if partly else set(got)
    return endings


# The LetterWorld and FlatWorld tasks of DeepLTL (Jackermeier and Abate, 2025).
PUBLISHED = [
    "F(a & (!b U c)) & F d",
    "F d & (!f U (d & F b))",
    "F((a | c | j) & F b) & F(c & F d) & F k",
    "!a U (b & (!c U (d & (!e U f))))",
    "((a | b | c | d) => F(e & F(f & F g))) U (h & F i)",
    "F((red & magenta) & F((blue & green) & F yellow))",
    "F(orange & (!red U magenta))",
    "(!red U (green & blue & aqua)) & F(orange & F(red & magenta))",
    "((!yellow & !orange) U (green & blue)) & (!green U magenta)",
    "(blue => F magenta) U (yellow | ((green & blue) & F orange))",
]
