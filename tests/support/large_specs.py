"""Large correct specs of many shapes, for the linter's tests and its benchmark."""

import random
from collections.abc import Callable

# How goal number `i` is declared, given that the flags run from f0 to f(n - 1).
STYLES: dict[str, Callable[[int, int], str]] = {
    "flags": lambda i, n: f"when f{i}",
    "guards": lambda i, n: f"when f{i} avoid lava or h{i} keep power",
    "shared": lambda i, n: f"when f{i % 7} and not f{(i + 1) % 7} avoid lava",
    "cells": lambda i, n: f"when agent == ({i % 40}, {i // 40}) avoid steps > 5000",
    "near": lambda i, n: f"when near(agent, ({4 * i}, 0), 1.5) avoid near(agent, pit, 1)",
    "arrivals": lambda i, n: f"when f{i} and not prev(f{i})",
    "levels": lambda i, n: f"when level >= {2 * i} and level < {2 * i + 2} reward 0.5",
    "ordered": lambda i, n: f"when f{i}" + (f" keep not f{i + 1}" if i + 1 < n else ""),
}


def _each(pattern, n, size, joiner):
    """The pattern for each run of `size` goals."""
    runs = (range(first, first + size) for first in range(0, n, size))
    return joiner.join(pattern.format(*(f"G{i}" for i in run)) for run in runs)


def _nested(first, n):
    if n == 1:
        return f"G{first}"
    return f"({_nested(first, n // 2)} & {_nested(first + n // 2, n - n // 2)})"


FLOWS: dict[str, Callable[[int], str]] = {
    "chain": lambda n: f"start -> {_each('{}', n, 1, ' -> ')} -> end",
    "choice": lambda n: f"start -> {_each('{}', n, 1, ' | ')} -> end",
    "concurrent": lambda n: f"start -> {_each('{}', n, 1, ' & ')} -> end",
    "nested": lambda n: f"start -> {_nested(0, n)} -> end",
    "stages": lambda n: f"start -> {_each('{} & {} & {} & {} & {}', n, 5, ' -> ')} -> end",
    "forks": lambda n: f"start -> {_each('{} | {} | {} | {} | {}', n, 5, ' -> ')} -> end",
    "pairs": lambda n: f"start -> {_each('({} -> {})', n, 2, ' & ')} -> end",
    "options": lambda n: f"start -> {_each('({} | {})', n, 2, ' & ')} -> end",
    "setbacks": lambda n: (
        f"start -> {_each('{0}', n, 2, ' & ')} -> end\n" + _each("{0} -> {1} -> {0}", n, 2, "\n")
    ),
    "patrols": lambda n: (
        f"start -> {_each('{0}', n, 2, ' & ')}\n" + _each("{0} -> {1} -> {0}", n, 2, "\n")
    ),
    "composites": lambda n: f"start -> {_each('C{0}', n, 2, ' & ')} -> end",
}


def large_spec(flow, style, n, changes=None):
    """`n` goals. `changes` gives other clauses for some of them, by number."""
    clauses = {i: STYLES[style](i, n) for i in range(n)} | (changes or {})
    goals = [f"goal G{i} {clause}" for i, clause in clauses.items()]
    if flow == "composites":
        goals = [
            f"goal CG{i} avoid lava {{\n{goals[i]}\n{goals[i + 1]}\n"
            f"start -> G{i} & G{i + 1} -> end\n}}"
            for i in range(0, n, 2)
        ]
    return _with_space("\n".join([*goals, FLOWS[flow](n)]), n)


def _with_space(body, n):
    words = set(body.replace("(", " ").replace(")", " ").replace(",", " ").split())
    flags = ["lava", "power", *(f"{letter}{i}" for letter in "fh" for i in range(n))]
    types = {"agent": "pose", "pit": "point", "level": "int"} | dict.fromkeys(flags, "bool")
    space = "".join(f"  {name}: {kind}\n" for name, kind in types.items() if name in words)
    return f"net Large\nspace {{\n{space}}}\n{body}\n"


# The goals that goal number `i` comes after.
ORDERS: dict[str, Callable[[int, random.Random], list[int]]] = {
    "chain": lambda i, rng: [i - 1] if i else [],
    "tree": lambda i, rng: [(i - 1) // 2] if i else [],
    "random": lambda i, rng: rng.sample(range(i), min(i, rng.randint(1, 3))),
    "narrow": lambda i, rng: rng.sample(range(max(0, i - 8), i), min(i, 2)),
    "independent": lambda i, rng: [],
}


def prerequisite_spec(order, style, n, changes=None):
    """`n` goals with `after`. The end needs every other one of those that nothing comes after."""
    rng = random.Random(0)
    needs = [ORDERS[order](i, rng) for i in range(n)]
    lasts = sorted(set(range(n)).difference(*needs), reverse=True)[::2]
    lists = [", ".join(f"G{i}" for i in some) or "start" for some in (*needs, lasts)]
    clauses = {i: STYLES[style](i, n) for i in range(n)} | (changes or {})
    goals = [f"goal G{i} {clause} after {lists[i]}" for i, clause in clauses.items()]
    return _with_space("\n".join([*goals, f"end after {lists[-1]}"]), n)


# Crafter's 22 achievements (Hafner, 2022), each with what it needs first.
CRAFTER = {
    "collect_wood": "",
    "collect_drink": "",
    "collect_sapling": "",
    "eat_cow": "",
    "defeat_zombie": "",
    "defeat_skeleton": "",
    "wake_up": "",
    "place_plant": "collect_sapling",
    "eat_plant": "place_plant",
    "place_table": "collect_wood",
    "make_wood_pickaxe": "place_table",
    "make_wood_sword": "place_table",
    "collect_stone": "make_wood_pickaxe",
    "collect_coal": "make_wood_pickaxe",
    "place_stone": "collect_stone",
    "place_furnace": "collect_stone",
    "make_stone_pickaxe": "collect_stone",
    "make_stone_sword": "collect_stone",
    "collect_iron": "make_stone_pickaxe",
    "make_iron_pickaxe": "collect_iron, collect_coal, place_furnace",
    "make_iron_sword": "collect_iron, collect_coal, place_furnace",
    "collect_diamond": "make_iron_pickaxe",
}


def crafter_spec():
    space = "".join(f'  {name}: int from "info.achievements.{name}"\n' for name in CRAFTER)
    goals = "".join(
        f"goal {name.title()} when {name} > 0 after {needs.title() or 'start'} reward 1\n"
        for name, needs in CRAFTER.items()
    )
    head = f"net Crafter keep health > 0\nspace {{\n  health: int\n{space}}}\n"
    return f"{head}{goals}end after Collect_Diamond\n"
