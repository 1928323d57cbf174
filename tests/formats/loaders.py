"""How other tools read their files, modelled apart from the code under test."""

import ast
import re
import runpy
import shlex

from click.testing import CliRunner

from gndsl.cli import main
from gndsl_compiler.formats import export
from gndsl_compiler.lint import lint_text
from gndsl_compiler.model import parse_net
from gndsl_compiler.targets import compile_net


def gndsl(*arguments):
    return CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)


def exported(text, format_name):
    return export(compile_net(parse_net(text), "qrm"), format_name)


def lint_errors(text):
    return [str(one) for one in lint_text(text) if one.severity == "error"]


def load_module(source, folder):
    (folder / "machine.py").write_text(source, encoding="utf-8")
    return runpy.run_path(str(folder / "machine.py"))


def matches(formula, letters):
    def holds(word):
        if word.startswith("!"):
            return not holds(word[1:])
        return word == "True" or (word != "False" and word in letters)

    return any(all(map(holds, term.split("&"))) for term in formula.split("|"))


class TextMachine:
    """The loader of Toro Icarte et al., with its quirks.

    Every line must be a Python expression, all terminals become one state, a later line replaces
    an earlier one for the same two states, and a step that matches nothing goes to the terminal
    and is paid as any other step there would be.
    """

    TERMINAL = -1

    def __init__(self, text):
        first, second, *rest = (ast.parse(line, mode="eval").body for line in text.splitlines())
        self.start, terminals = ast.literal_eval(first), ast.literal_eval(second)
        self.table = {}
        for line in rest:
            *fields, call = line.elts
            source, to, formula = map(ast.literal_eval, fields)
            assert call.func.id == "ConstantRewardFunction"
            if source not in terminals:
                to = self.TERMINAL if to in terminals else to
                self.table.setdefault(source, {})[to] = formula, ast.literal_eval(call.args[0])

    def options(self, state):
        """What their hierarchical wrapper offers: the transitions that are not self-loops."""
        return [to for to in self.table[state] if to != state]

    def run(self, trace):
        """Each step's reward, and whether it ends the episode."""
        state = self.start
        for letters in trace:
            assert self.options(state), f"the wrapper has no option in state {state}"
            row = self.table[state]
            matching = (to for to, (formula, _) in row.items() if matches(formula, letters))
            state = next(matching, self.TERMINAL)
            yield (row[state][1] if state in row else 0), state == self.TERMINAL
            if state == self.TERMINAL:
                return


class HoaAutomaton:
    """A deterministic, complete Büchi automaton with one labelled edge on each line."""

    def __init__(self, text):
        head, body = text.split("--BODY--")
        self.names = shlex.split(re.search(r"(?m)^AP: \d+(.*)", head)[1])
        self.start = int(re.search(r"Start: (\d+)", head)[1])
        self.states = {}
        for block in body.split("State: ")[1:]:
            number, name, mark = re.match(r'(\d+) "(.*)"( \{0\})?', block).groups()
            self.states[int(number)] = name, mark, re.findall(r"\n\[(.*)\] (\d+)( \{0\})?", block)

    def run(self, trace):
        """Whether each step accepts, and the name of the sink that it enters, if any."""
        state = self.start
        for step in trace:
            words = {"!": " not ", "&": " and ", "|": " or ", "t": "True", "f": "False"}
            words |= {str(index): str(step[name]) for index, name in enumerate(self.names)}
            ((state, mark),) = (
                (int(to), mark)
                for label, to, mark in self.states[state][2]
                if eval("".join(words.get(one, one) for one in re.findall(r"\d+|.", label)))
            )
            name, own_mark, _ = self.states[state]
            yield bool(mark or own_mark), name in ("succeeded", "failed") and name
