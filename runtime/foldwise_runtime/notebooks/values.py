"""What a notebook's expression stands for. Constants are plain Python values."""

import ast
import hashlib
import json
import math
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

# As the formula language has it.
LONGEST_FORMULA = 1000


class Unreadable(Exception):
    """No operator says what this expression does."""


@dataclass(frozen=True)
class Step:
    """A node that makes one column. Its params are JSON, so that equal steps are one."""

    type: str
    params: str


@dataclass(frozen=True)
class Series:
    """A column, as a formula over the table's columns and those that its steps make."""

    formula: str
    steps: tuple[Step, ...] = ()
    # Its name, if it is a column as it stands. Only such a one can hold strings or dates.
    name: str | None = None
    # Where the notebook has strings of its own choosing, the formula gives their places in this list.
    labels: tuple[str, ...] | None = None
    # Whether the notebook has shown it to hold strings, so that + joins them.
    is_text: bool = False

    def __post_init__(self) -> None:
        if len(self.formula) > LONGEST_FORMULA:
            raise Unreadable


@dataclass(frozen=True)
class Frame:
    """Any table. Train, test and their concatenation all have the same columns here."""


@dataclass(frozen=True)
class Block:
    """Some columns side by side."""

    columns: tuple[Series, ...]


@dataclass(frozen=True)
class Parts:
    """A column's strings, cut at a separator or into the groups of a pattern."""

    of: Series
    separator: str | None = None
    pattern: str | None = None
    most_cuts: int = -1


@dataclass(frozen=True)
class Grouped:
    keys: tuple[Series, ...]
    value: Series | None = None


@dataclass(frozen=True)
class Lookup:
    """A statistic for each value of some keys, such as `value_counts` gives."""

    keys: tuple[Series, ...]
    statistic: Series


@dataclass(frozen=True)
class Function:
    definition: ast.Lambda | ast.FunctionDef = field(compare=False)


def steps_of(values: Iterable[Series]) -> tuple[Step, ...]:
    return tuple(dict.fromkeys(step for value in values for step in value.steps))


def column(name: str, steps: tuple[Step, ...] = ()) -> Series:
    return Series(f"col({json.dumps(name)})", steps, name)


def named(value: Any) -> str:
    if not isinstance(value, Series) or value.name is None:
        raise Unreadable
    return value.name


def made(name: str, kind: str, params: dict[str, Any], *sources: Series) -> Series:
    return column(name, (*steps_of(sources), Step(f"features.{kind}", json.dumps(params))))


def helper_name(*identity: Any) -> str:
    return f"part_{hashlib.sha256(json.dumps(identity).encode()).hexdigest()[:8]}"


def as_column(value: Series) -> Series:
    if value.name is not None:
        return value
    name = helper_name(value.formula)
    return made(name, "formula", {"name": name, "expression": value.formula}, value)


def series(value: Any) -> Series:
    if isinstance(value, Series):
        return value
    if isinstance(value, str):
        return Series("0", labels=(value,))
    if value is None or (isinstance(value, float) and math.isnan(value)):
        return Series("NaN")
    if isinstance(value, int | float):
        return Series(f"({max(-1e300, min(1e300, +value))!r})")
    raise Unreadable


def formula(template: str, *operands: Any) -> Series:
    """Arithmetic, which strings have no part in."""
    given = [series(operand) for operand in operands]
    if any(each.labels for each in given):
        raise Unreadable
    return Series(f"({template.format(*(each.formula for each in given))})", steps_of(given))


def joined(separator: str, operands: Iterable[Any], template: str = "{}") -> Series:
    given = list(operands)
    if not given:
        raise Unreadable
    return formula(template.format(separator.join(["{}"] * len(given))), *given)


def as_key(value: Any) -> Series:
    given = series(value)
    return Series(given.formula, given.steps, given.name)


def equals(value: Series, other: Any) -> Series:
    if not isinstance(other, str):
        return formula("{} == {}", value, other)
    if value.labels is not None:
        return formula("{} == {}", as_key(value), value.labels.index(other) if other in value.labels else -1)
    return Series(f"({value.formula} == {json.dumps(other)})", value.steps)


def chosen(cases: list[tuple[Any, Any]], otherwise: Any) -> Series:
    """The value of the first case whose test holds."""
    values = [series(value) for value in (*(value for _, value in cases), otherwise)]
    labels = tuple(dict.fromkeys(label for value in values for label in value.labels or ()))

    def recoded(value: Series) -> Series:
        if not labels or value.formula == "NaN":
            return value
        if value.labels is None:
            raise Unreadable
        if len(value.labels) == 1:
            return series(labels.index(value.labels[0]))
        if value.labels == labels[: len(value.labels)]:
            return as_key(value)
        return chosen([(equals(value, label), labels.index(label)) for label in value.labels], None)

    # The last value's labels come first, so that a column which is set again and again keeps its codes.
    labels = tuple(dict.fromkeys((*(values[-1].labels or ()), *labels)))
    operands = [part for (test, _), value in zip(cases, values, strict=False) for part in (test, recoded(value))]
    found = formula("{} ? {} : " * len(cases) + "{}", *operands, recoded(values[-1]))
    return Series(found.formula, found.steps, labels=labels or None)
