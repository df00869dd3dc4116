"""Works out what an expression stands for, from its syntax tree alone."""

import ast
import json
import math
import re
from collections import ChainMap
from dataclasses import dataclass, replace
from typing import Any

from foldwise_runtime.notebooks import methods
from foldwise_runtime.notebooks.strings import crossed, matches, part_of, sliced
from foldwise_runtime.notebooks.values import (
    Block,
    Frame,
    Function,
    Grouped,
    Parts,
    Series,
    Unreadable,
    chosen,
    column,
    equals,
    formula,
    joined,
)

MODULES = ("np", "numpy", "pd", "pandas", "math", "re")
BUILTINS = ("int", "float", "str", "bool", "len", "abs", "round", "min", "max", "object", "isinstance")
CONSTANTS = {"nan": math.nan, "NaN": math.nan, "NA": math.nan, "inf": math.inf, "pi": math.pi}
ARITHMETIC: dict[type, str] = {
    **{ast.Add: "{} + {}", ast.Sub: "{} - {}", ast.Mult: "{} * {}", ast.Div: "{} / {}", ast.Pow: "{} ** {}"},
    **{ast.Mod: "{} % {}", ast.FloorDiv: "floor({} / {})", ast.BitAnd: "{} && {}", ast.BitOr: "{} || {}"},
    **{ast.Lt: "{} < {}", ast.LtE: "{} <= {}", ast.Gt: "{} > {}", ast.GtE: "{} >= {}"},
}
# What a notebook that is odd or wrong raises in here.
FAULTS = (Unreadable, TypeError, ValueError, LookupError, OverflowError, RecursionError, StopIteration)
# Stands for whatever was worked out in a way that cannot be read.
UNKNOWN = Frame()
MOST_EXPRESSIONS = 200_000


@dataclass
class Effort:
    """Calls and loops within each other could take for ever."""

    left: int = MOST_EXPRESSIONS


@dataclass(frozen=True)
class Scope:
    names: ChainMap[str, Any]
    # What each column that was assigned to now holds; None where that cannot be read.
    columns: dict[str, Series | None]
    effort: Effort

    def within(self, names: dict[str, Any]) -> "Scope":
        return replace(self, names=self.names.new_child(names))

    def column(self, name: Any) -> Series:
        found = self.columns.get(name, column(name)) if isinstance(name, str) else name
        if not isinstance(found, Series):
            raise Unreadable
        return found

    def attempt(self, node: ast.expr) -> Any:
        try:
            return self.value(node)
        except FAULTS:
            return UNKNOWN

    def value(self, node: ast.expr | None) -> Any:
        self.effort.left -= 1
        if self.effort.left < 0:
            raise Unreadable
        match node:
            case None:
                return None
            case ast.Constant(value=value):
                return value
            case ast.Name(id=name):
                return self.names.get(name, name if name in BUILTINS else Frame())
            case ast.List(elts=items) | ast.Set(elts=items) | ast.Tuple(elts=items):
                return (tuple if isinstance(node, ast.Tuple) else list)(self.value(item) for item in items)
            case ast.Dict(keys=keys, values=values):
                return {self.value(key): self.value(value) for key, value in zip(keys, values, strict=True)}
            case ast.JoinedStr(values=pieces):
                return "".join(self._text(piece) for piece in pieces)
            case ast.Slice(lower=lower, upper=upper, step=step):
                return slice(self.value(lower), self.value(upper), self.value(step))
            case ast.ListComp(elt=item, generators=[ast.comprehension(target=ast.Name(id=name), iter=given)]):
                return [self.within({name: each}).value(item) for each in self.items(given)]
            case ast.Lambda():
                return Function(node)
            case ast.UnaryOp(op=ast.USub(), operand=operand):
                given = self.value(operand)
                return -given if isinstance(given, int | float) else formula("-{}", given)
            case ast.UnaryOp(op=ast.Not() | ast.Invert(), operand=operand):
                return formula("!{}", self.value(operand))
            case ast.BinOp(left=left, op=operator, right=right):
                return operated(self.value(left), operator, self.value(right))
            case ast.BoolOp(op=operator, values=operands):
                return joined(" && " if isinstance(operator, ast.And) else " || ", map(self.value, operands))
            case ast.Compare(left=first, ops=operators, comparators=others):
                sides = [self.value(side) for side in (first, *others)]
                tests = [operated(*each) for each in zip(sides, operators, sides[1:], strict=False)]
                return tests[0] if len(tests) == 1 else joined(" && ", tests)
            case ast.IfExp(test=test, body=then, orelse=otherwise):
                return _either(self.attempt(test), self.value(then), self.value(otherwise))
            case ast.Attribute(value=ast.Name(id=module), attr=name) if module in MODULES:
                return CONSTANTS.get(name, name)
            case ast.Attribute(value=ast.Name(id="self")):
                return Frame()
            case ast.Attribute(value=owner, attr=name):
                return self._attribute(self.value(owner), name)
            case ast.Subscript(value=ast.Attribute(value=owner, attr="loc"), slice=ast.Tuple(elts=[_, wanted])):
                return self._item(self.value(owner), self.value(wanted))
            case ast.Subscript(value=owner, slice=wanted):
                return self._item(self.value(owner), self.value(wanted))
            case ast.Call():
                return self._call(node)
        raise Unreadable

    def items(self, node: ast.expr) -> list[Any]:
        given = self.value(node)
        if not isinstance(given, list | tuple | dict):
            raise Unreadable
        return list(given)

    def _text(self, piece: ast.expr) -> str:
        given = self.value(piece.value if isinstance(piece, ast.FormattedValue) else piece)
        if not isinstance(given, str | int):
            raise Unreadable
        return str(given)

    def _attribute(self, owner: Any, name: str) -> Any:
        if isinstance(owner, Frame):
            return self.column(name)
        if name in ("str", "dt", "values", "cat", "codes"):
            return owner
        return methods.date_part(self.column(owner), name)

    def _item(self, owner: Any, wanted: Any) -> Any:
        match owner, wanted:
            case Frame(), list():
                return Block(tuple(map(self.column, wanted)))
            case Frame(), str():
                return self.column(wanted)
            case Grouped(), str():
                return replace(owner, value=self.column(wanted))
            case Parts(), _:
                return part_of(owner, wanted)
            case Series(), _:
                return sliced(owner, wanted)
            case dict(), Series():
                return methods.mapped(wanted, owner, None)
            case list() | tuple() | dict(), _:
                return owner[wanted]
        raise Unreadable

    def _call(self, call: ast.Call) -> Any:
        args = [self.attempt(arg) for arg in call.args]
        keywords = {keyword.arg: self.attempt(keyword.value) for keyword in call.keywords if keyword.arg}
        match call.func:
            case ast.Name(id=name):
                return self._applied(self.names.get(name, name), args)
            case ast.Attribute(value=ast.Name(id=module), attr=name) if module in MODULES:
                return methods.function(name, args, keywords)
            case ast.Attribute(attr="fit_transform"):
                return methods.function("fit_transform", args, keywords)
            case ast.Attribute(value=owner, attr=name):
                return self._method(self.value(owner), name, args, keywords)
        raise Unreadable

    def _method(self, owner: Any, name: str, args: list[Any], keywords: dict[str, Any]) -> Any:
        match name, args:
            case "apply" | "map", [Function() | str() as function]:
                return self._applied(function, [Frame() if isinstance(owner, Block) else owner])
            case "groupby", [keys] if isinstance(owner, Frame):
                return Grouped(tuple(map(self.column, keys if isinstance(keys, list) else [keys])))
            case "groupby", [Series() as key] if isinstance(owner, Series):
                return Grouped((key,), owner)
        return methods.method(owner, name, args, keywords)

    def _applied(self, function: Any, args: list[Any]) -> Any:
        if not isinstance(function, Function):
            return methods.function(str(function), args, {})
        definition = function.definition
        inner = self.within({each.arg: value for each, value in zip(definition.args.args, args, strict=False)})
        return inner.value(definition.body) if isinstance(definition, ast.Lambda) else inner._result(definition.body)

    def _result(self, body: list[ast.stmt]) -> Any:
        """What a function of one cell or one row returns."""
        for place, statement in enumerate(body):
            match statement:
                case ast.Return(value=value):
                    return self.value(value)
                case ast.Assign(targets=[ast.Name(id=name)], value=value):
                    self.names[name] = self.value(value)
                case ast.If(test=test, body=then, orelse=otherwise):
                    branches = [self.within({})._result([*each, *body[place + 1 :]]) for each in (then, otherwise)]
                    return _either(self.attempt(test), *branches)
                case ast.Expr(value=ast.Constant()):
                    continue
                case _:
                    raise Unreadable
        return None


def _either(test: Any, then: Any, otherwise: Any) -> Series:
    """A string's part or else a stand-in such as "Unknown" is that part, with a gap for the stand-in."""
    is_guard = isinstance(test, Parts) or (isinstance(test, Series) and "isMissing(" in test.formula[:14])
    for kept, other in ((then, otherwise), (otherwise, then)):
        is_stand_in = isinstance(other, str) and isinstance(test, Series) and f"== {json.dumps(other)}" in test.formula
        if (is_guard or is_stand_in) and isinstance(kept, Series) and kept.name and isinstance(other, str | None):
            return kept
    return chosen([(test, then)], otherwise)


def _is_text(value: Any) -> bool:
    return isinstance(value, str) or (isinstance(value, Series) and (value.is_text or value.labels is not None))


def operated(left: Any, operator: ast.AST, right: Any) -> Any:
    if isinstance(left, Block):
        return Block(tuple(operated(each, operator, right) for each in left.columns))
    match operator, left, right:
        case (ast.Add(), str(), str()) | (ast.Add(), list(), list()):
            return (left + right)[:1000]
        case ast.Add(), _, _ if _is_text(left) or _is_text(right):
            keys = [side for side in (left, right) if not isinstance(side, str)]
            return replace(crossed(*keys) if len(keys) == 2 else keys[0], is_text=True)
        case ast.Eq() | ast.Is(), Series(), _:
            return equals(left, right)
        case ast.In(), Series(), _:
            return methods.is_in(left, right)
        case ast.In(), str(), Series():
            return matches(right, re.escape(left))
        case ast.NotEq() | ast.IsNot() | ast.NotIn(), _, _:
            return formula("!{}", operated(left, ast.In() if isinstance(operator, ast.NotIn) else ast.Eq(), right))
    return formula(ARITHMETIC[type(operator)], left, right)
