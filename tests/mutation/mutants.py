"""Mechanical mistakes in theory/, made with Cosmic Ray: signs, transposes, operand order, off-by-one, constants."""

import random
from pathlib import Path
from typing import NamedTuple

from cosmic_ray.ast import ast_nodes, get_ast
from cosmic_ray.mutating import mutate_code
from cosmic_ray.operators.operator import Operator
from cosmic_ray.plugins import get_operator


class MatrixOperator(Operator):
    """Cosmic Ray has no operators for matrices. These edit the children of a node at the `places` they name."""

    def mutation_positions(self, node):
        return [(node.start_pos, node.end_pos) for _ in self.places(getattr(node, "children", []))]

    def mutate(self, node, index):
        self.edit(node.children, self.places(node.children)[index])
        return node

    @classmethod
    def examples(cls):
        return ()


class DropTranspose(MatrixOperator):
    def places(self, children):
        return [i for i, child in enumerate(children) if child.get_code(False) in (".T", ".mT")]

    def edit(self, children, i):
        del children[i]


class SwapFactors(MatrixOperator):
    def places(self, children):
        return [i for i, child in enumerate(children) if child == "@" and i > 0]

    def edit(self, children, i):
        left, right = children[i - 1].get_first_leaf(), children[i + 1].get_first_leaf()
        left.prefix, right.prefix = right.prefix, left.prefix
        children[i - 1], children[i + 1] = children[i + 1], children[i - 1]


# Only replacements that keep the types: `+` to `<<` would be caught for nothing.
_REPLACEMENTS = ("Add_Sub", "Sub_Add", "Mul_Div", "Div_Mul")
OPERATORS = [
    *(get_operator(f"core/ReplaceBinaryOperator_{pair}")() for pair in _REPLACEMENTS),
    get_operator("core/ReplaceUnaryOperator_Delete_USub")(),
    get_operator("core/NumberReplacer")(),
    DropTranspose(),
    SwapFactors(),
]
# No claim was written with the survivors of these in view, so they show whether the score carries over.
_HELD_OUT = ("Add_Mul", "Mul_Add", "Sub_Mul", "Div_Add", "Div_Sub", "Pow_Mul")
HELD_OUT = [get_operator(f"core/ReplaceBinaryOperator_{pair}")() for pair in _HELD_OUT]


class Mutant(NamedTuple):
    path: Path
    line: int
    before: str
    after: str
    source: str

    def __str__(self):
        return f"{self.path.name}:{self.line}\n    - {self.before.strip()}\n    + {self.after.strip()}"


def in_random_order(paths, seed, operators):
    sources = {path: path.read_text("utf-8") for path in paths}
    sites = [
        (path, operator, occurrence)
        for path, nodes in ((path, list(ast_nodes(get_ast(source)))) for path, source in sources.items())
        for operator in operators
        for occurrence in range(sum(len(list(operator.mutation_positions(node))) for node in nodes))
    ]
    random.Random(seed).shuffle(sites)
    for path, operator, occurrence in sites:
        mutated = mutate_code(sources[path], operator, occurrence)
        lines = zip(sources[path].splitlines(), mutated.splitlines(), strict=False)
        changed = ((n, old, new) for n, (old, new) in enumerate(lines, 1) if old.split() != new.split())
        if change := next(changed, None):
            yield Mutant(path, *change, mutated)
