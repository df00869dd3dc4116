"""The methods and functions of pandas and NumPy that operators can stand in for."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from foldwise_runtime.notebooks.strings import as_number, crossed, part_of, string_method
from foldwise_runtime.notebooks.values import (
    Block,
    Grouped,
    Lookup,
    Parts,
    Series,
    Unreadable,
    as_column,
    as_key,
    chosen,
    equals,
    formula,
    joined,
    made,
    named,
    series,
)

Keywords = Mapping[str, Any]

DATE_PARTS = {
    **{part: part for part in ("year", "month", "week", "day", "weekday", "hour", "minute", "date")},
    **{"dayofweek": "weekday", "day_of_week": "weekday", "dayofyear": "day_of_year", "day_of_year": "day_of_year"},
}
UNARY = ("log1p", "log", "sqrt", "abs", "exp", "floor", "ceil", "sin", "cos")
TEMPLATES = {
    **{name: f"{name}({{}})" for name in UNARY},
    **{"log10": "log({}) / log(10)", "log2": "log({}) / log(2)", "square": "{} ** 2", "absolute": "abs({})"},
    **dict.fromkeys(("isnull", "isna", "isnan"), "isMissing({})"),
    **dict.fromkeys(("notnull", "notna"), "!isMissing({})"),
    **dict.fromkeys(("pow", "power"), "{} ** {}"),
    **{"add": "{} + {}", "sub": "{} - {}", "mul": "{} * {}", "div": "{} / {}", "divide": "{} / {}"},
    **{"gt": "{} > {}", "ge": "{} >= {}", "lt": "{} < {}", "le": "{} <= {}"},
    **{"minimum": "min({}, {})", "maximum": "max({}, {})", "between": "{0} >= {1} && {0} <= {2}"},
}
UNCHANGED = ("copy", "to_numpy", "squeeze", "to_datetime", "Categorical", "Series", "tolist", "to_dict")
WHOLE_TABLE = series(1)


def date_part(value: Series, name: str) -> Series:
    if name == "days":
        return formula("floor({} / 86400)", value)
    if name == "quarter":
        return formula("ceil({} / 3)", date_part(value, "month"))
    if name not in DATE_PARTS:
        raise Unreadable
    part = DATE_PARTS[name]
    return made(f"{part}({named(value)})", "date_parts", {"column": value.name, "parts": [part]}, value)


def is_in(value: Series, options: Any) -> Series:
    if not isinstance(options, list | tuple | dict):
        raise Unreadable
    return joined(" || ", [equals(value, option) for option in options])


def statistic(group: Grouped, name: Any) -> Series:
    keys, value = [as_key(key) for key in group.keys], group.value
    if name in ("count", "size", "len"):
        return joined(", ", keys, "groupCount({})")
    if value is not None and name in ("mean", "std", "min", "max"):
        return joined(", ", [value, *keys], f"group{name.title()}({{}})")
    if value is not None and name == "sum":
        filled = Grouped(group.keys, formula("{} ?? 0", value))
        return formula("{} * {}", statistic(filled, "mean"), statistic(group, "size"))
    if value is not None and name == "nunique":
        of, by = as_column(as_key(value)), as_column(keys[0]) if len(keys) == 1 else crossed(*keys)
        aggregate = {"value": of.name, "by": by.name, "stat": "distinct"}
        return made(f"distinct({of.name} by {by.name})", "group_stats", {"aggregates": [aggregate]}, of, by)
    raise Unreadable


def mapped(value: Series, mapping: Any, otherwise: Any) -> Series:
    if isinstance(mapping, Lookup) and [key.formula for key in mapping.keys] == [value.formula]:
        return mapping.statistic
    if not isinstance(mapping, dict):
        raise Unreadable
    sources: dict[Any, list[Any]] = {}
    for old, new in mapping.items():
        sources.setdefault(new, []).append(old)
    return chosen([(is_in(value, olds), new) for new, olds in sources.items()], otherwise)


def _replaced(value: Series, mapping: dict[Any, Any]) -> Series:
    # Merging some of a column's own strings has no operator, and leaves it much as it was.
    if value.labels is None and all(isinstance(new, str) for new in mapping.values()):
        return value
    return mapped(value, mapping, None if value.labels is None and isinstance(next(iter(mapping)), str) else value)


def _binned(value: Series, bins: Any, keywords: Keywords, is_quantile: bool) -> Series:
    if is_quantile and isinstance(bins, int):
        found = formula("floor(groupRank({}, 1) * {})", value, bins)
    elif isinstance(bins, int):
        low, high = (statistic(Grouped((WHOLE_TABLE,), value), end) for end in ("min", "max"))
        found = formula("min({3} - 1, floor(({0} - {1}) / ({2} - {1}) * {3}))", value, low, high, bins)
    elif isinstance(bins, list | tuple) and not is_quantile:
        test = "{} > {}" if keywords.get("right", True) else "{} >= {}"
        passed = joined(" + ", [formula(test, value, edge) for edge in bins[1:-1]])
        found = formula("isMissing({}) ? NaN : {}", value, passed)
    else:
        raise Unreadable
    labels = keywords.get("labels")
    return replace(found, labels=tuple(labels)) if isinstance(labels, list) and isinstance(labels[0], str) else found


def _filled(value: Series, filler: Any) -> Series:
    """A filler that cannot be read leaves the gaps, which the models handle anyway."""
    if isinstance(filler, str) and value.labels is not None:
        return chosen([(formula("isMissing({})", as_key(value)), filler)], value)
    is_number = isinstance(filler, int | float) and not isinstance(filler, bool)
    return formula("{} ?? {}", value, filler) if is_number and value.labels is None else value


def _of_series(value: Series, name: str, args: list[Any], keywords: Keywords) -> Any:
    match name, args:
        case _ if name in UNCHANGED:
            return value
        case ("str", []) | ("astype", ["str" | "string" | "object" | "category"]):
            return replace(value, is_text=True)
        case "astype" | "to_numeric" | "int" | "float", _:
            return as_number(value)
        case "factorize" | "fit_transform" | "lower" | "upper", _:
            return [value] if name == "factorize" else value
        case "bool", _:
            return formula("!!{}", value)
        case "round", _:
            return formula("round({0} * {1}) / {1}", value, 10.0 ** min(9, args[0] if args else 0))
        case "fillna", _:
            return _filled(value, args[0] if args else keywords.get("value"))
        case "eq" | "ne", [other]:
            return formula("{}" if name == "eq" else "!{}", equals(value, other))
        case "isin", [options]:
            return is_in(value, options)
        case "map", [mapping]:
            return mapped(value, mapping, None)
        case "replace", [dict(mapping)]:
            return _replaced(value, mapping)
        case "replace", [old, new]:
            return _replaced(value, dict.fromkeys(old if isinstance(old, list) else [old], new))
        case "clip", _:
            low, high = (*args, None, None)[:2] if args else (keywords.get("lower"), keywords.get("upper"))
            above = value if low is None else formula("max({}, {})", value, low)
            return above if high is None else formula("min({}, {})", above, high)
        case "cut" | "qcut", _:
            return _binned(
                value, args[0] if args else keywords.get("bins", keywords.get("q")), keywords, name == "qcut"
            )
        case "value_counts", []:
            return Lookup((value,), statistic(Grouped((value,)), "size"))
        case "mean" | "std" | "min" | "max", []:
            return statistic(Grouped((WHOLE_TABLE,), value), name)
        case "total_seconds", []:
            return value
        case _ if name in TEMPLATES:
            return formula(TEMPLATES[name], as_key(value) if "Missing" in TEMPLATES[name] else value, *args)
    return string_method(value, name, args, dict(keywords))


def _of_block(block: Block, name: str, args: list[Any], keywords: Keywords) -> Any:
    columns = block.columns
    if keywords.get("axis", args[0] if args else None) not in (1, "columns") or name in (*TEMPLATES, "fillna", "eq"):
        return Block(tuple(series(_of_series(each, name, args, keywords)) for each in columns))
    if name in ("any", "all"):
        return joined(" || " if name == "any" else " && ", columns, "!!({})")
    if name in ("min", "max"):
        return joined(", ", columns, f"{name}({{}})")
    total = joined(" + ", [formula("{} ?? 0", each) for each in columns])
    if name == "mean":
        return formula("{} / {}", total, joined(" + ", [formula("!isMissing({})", each) for each in columns]))
    if name == "sum":
        return total
    raise Unreadable


def method(owner: Any, name: str, args: list[Any], keywords: Keywords) -> Any:
    """`owner.name(...)`, and also `np.name(owner, ...)`."""
    match owner, name, args:
        case Series(), _, _:
            return _of_series(owner, name, args, keywords)
        case Block(), _, _:
            return _of_block(owner, name, args, keywords)
        case Parts(), "get", [index]:
            return part_of(owner, index)
        case Parts(), "group", [int(number)]:
            return part_of(owner, number - 1)
        case Grouped(), "transform", [wanted]:
            return statistic(owner, wanted)
        case Grouped(), _, []:
            return Lookup(owner.keys, statistic(owner, name))
        case Lookup() | Parts(), _, _ if name in UNCHANGED:
            return owner
        case dict(), "get", [Series() as key, *rest]:
            return mapped(key, owner, rest[0] if rest else None)
        case dict(), "items", []:
            return list(owner.items())
    raise Unreadable


def function(name: str, args: list[Any], keywords: Keywords) -> Any:
    """One of NumPy's, pandas' or Python's own."""
    match name, args:
        case "where", [test, then, otherwise]:
            return chosen([(test, then)], otherwise)
        case "select", [list(tests), list(values), *rest]:
            return chosen(list(zip(tests, values, strict=True)), rest[0] if rest else keywords.get("default", 0))
        case "min" | "max", [_, _, *_]:
            return joined(", ", args, f"{name}({{}})")
        case "search", [str(pattern), Series() as value]:
            return Parts(value, pattern=pattern)
        case "float", ["inf" | "-inf" | "nan" as text]:
            return float(text)
        case "isinstance", [Series() as value, "str"]:
            return formula("!isMissing({})", value)
        case _, [first, *rest]:
            return method(first, name, rest, keywords)
    raise Unreadable
