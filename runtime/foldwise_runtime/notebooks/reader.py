"""Follows a notebook's statements, and gives the new columns as they stand at its end."""

import ast
import json
import re
from collections import ChainMap
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from foldwise_runtime.notebooks.expressions import FAULTS, Effort, Scope, operated
from foldwise_runtime.notebooks.strings import part_of
from foldwise_runtime.notebooks.values import Block, Frame, Function, Parts, Series, chosen, column, formula, series

# IPython's own lines, which are not Python.
MAGIC = re.compile(r"^(\s*)[%!].*$", re.MULTILINE)
MOST_TURNS = 100


@dataclass(frozen=True)
class Feature:
    name: str
    # Counted from 1, among all the notebook's cells.
    cell: int
    # The nodes that make it, in order. None where it could not be read.
    steps: list[dict[str, Any]] | None


@dataclass
class _Reader:
    scope: Scope = field(default_factory=lambda: Scope(ChainMap(), {}, Effort()))
    cell: int = 0
    # The cell in which each new column was first made, and the last form of it that could be read.
    made: dict[str, tuple[int, Series | None]] = field(default_factory=dict)
    # The columns that were read before any was set, and so are the table's own.
    given: set[str] = field(default_factory=set)

    def follow(self, body: list[ast.stmt]) -> None:
        for statement in body:
            with suppress(*FAULTS):
                self._statement(statement)

    def _statement(self, statement: ast.stmt) -> None:
        scope = self.scope
        match statement:
            case ast.Assign(targets=[target], value=value) | ast.AnnAssign(target=target, value=ast.expr() as value):
                self._keywords(value)
                self._assign(target, scope.attempt(value), value)
            case ast.AugAssign(target=target, op=operator, value=value):
                self._assign(target, operated(scope.value(target), operator, scope.value(value)), statement)
            case ast.Expr(value=value) | ast.Return(value=ast.expr() as value):
                self._keywords(value)
            case ast.For(target=target, iter=given, body=body):
                items = scope.attempt(given)
                turns = list(items)[:MOST_TURNS] if isinstance(items, list | tuple | dict) else [Frame()]
                # Train and test are one table here, and a second turn would do its work twice.
                for item in turns[:1] if all(isinstance(each, Frame) for each in turns) else turns:
                    self._assign(target, item, given)
                    self.follow(body)
            case ast.FunctionDef(name=name, args=ast.arguments(args=parameters, defaults=defaults), body=body):
                scope.names[name] = Function(statement)
                values = [Frame()] * (len(parameters) - len(defaults)) + [scope.attempt(each) for each in defaults]
                self.scope = scope.within({each.arg: value for each, value in zip(parameters, values, strict=True)})
                self.follow(body)
                self.scope = scope
            case ast.If(body=body) | ast.With(body=body) | ast.Try(body=body) | ast.ClassDef(body=body):
                self.follow(body)

    def _keywords(self, value: ast.expr) -> None:
        """`df.assign(name=...)`, anywhere in a chain."""
        if not (isinstance(value, ast.Call) and isinstance(value.func, ast.Attribute)):
            return
        self._keywords(value.func.value)
        for keyword in value.keywords if value.func.attr == "assign" else []:
            made = keyword.value.body if isinstance(keyword.value, ast.Lambda) else keyword.value
            self._set(keyword.arg, self.scope.attempt(made), made)

    def _assign(self, target: ast.expr, value: Any, source: ast.AST) -> None:
        scope = self.scope
        match target:
            case ast.Name(id=name):
                scope.names[name] = value
            case ast.Tuple(elts=targets):
                for index, each in enumerate(targets):
                    self._assign(each, _item(value, index), source)
            case ast.Subscript(value=ast.Attribute(attr="loc"), slice=ast.Tuple(elts=[rows, wanted])):
                self._set(scope.value(wanted), value, source, scope.attempt(rows))
            case ast.Subscript(value=ast.Attribute(value=ast.Subscript(slice=wanted), attr="loc"), slice=rows):
                self._set(scope.value(wanted), value, source, scope.attempt(rows))
            case ast.Subscript(value=ast.Subscript(slice=wanted), slice=rows):
                self._set(scope.value(wanted), value, source, scope.attempt(rows))
            case ast.Subscript(value=ast.Name() | ast.Attribute() as owner, slice=wanted) if isinstance(
                scope.value(owner), Frame | Block
            ):
                names = scope.value(wanted)
                for index, name in enumerate(names) if isinstance(names, list) else ():
                    self._set(name, _item(value, index), source)
                self._set(names, value, source)

    def _set(self, name: Any, value: Any, source: ast.AST, rows: Any = slice(None)) -> None:
        if not isinstance(name, str):
            return
        columns, is_partial = self.scope.columns, not isinstance(rows, slice)
        mentioned = {getattr(each, "attr", None) or getattr(each, "value", None) for each in _leaves(source)}
        reads_itself = name in mentioned or any(
            column(name).formula in getattr(each, "formula", "") for each in (value, rows)
        )
        # No new column begins as some rows that are picked, or filled, in a way that cannot be read.
        is_tidied = is_partial and any(isinstance(each, Frame) for each in (value, rows))
        if name not in columns and (reads_itself or is_tidied):
            self.given.add(name)
        before = columns.get(name, column(name) if name in self.given else series(None))
        found = None
        with suppress(*FAULTS):
            found = chosen([(formula("{}", rows), value)], before) if is_partial else series(value)
        # A column that is tidied in a way that cannot be read is much as it was.
        columns[name] = found or (before if is_partial or reads_itself else None)
        if name not in self.given:
            self.made[name] = self.made.get(name, (self.cell,))[0], columns[name]


def _leaves(source: ast.AST) -> list[ast.AST]:
    return [each for each in ast.walk(source) if isinstance(each, ast.Constant | ast.Attribute)]


def _item(value: Any, index: int) -> Any:
    with suppress(*FAULTS):
        if isinstance(value, Parts):
            return part_of(value, index)
        return (value.columns if isinstance(value, Block) else value)[index]
    return Frame()


def _steps(name: str, value: Series | None) -> list[dict[str, Any]] | None:
    """None too for a constant, and for a mere copy of one of the table's columns."""
    if value is None or "col(" not in value.formula or (value.name and not value.steps):
        return None
    steps = [{"type": step.type, "params": json.loads(step.params)} for step in value.steps]
    last = {"type": "features.formula", "params": {"name": name, "expression": value.formula}}
    return steps if value.name else [*steps, last]


def read_features(cells: list[str | None]) -> list[Feature]:
    """`cells` holds the code of each cell, or None for one that is not code."""
    reader = _Reader()
    for number, code in enumerate(cells, 1):
        reader.cell = number
        with suppress(SyntaxError, ValueError, RecursionError, MemoryError):
            reader.follow(ast.parse(MAGIC.sub(r"\1pass", code or "")).body)
    return [Feature(name, cell, _steps(name, value)) for name, (cell, value) in reader.made.items()]
