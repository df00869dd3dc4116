"""String methods, as patterns of features.extract."""

import json
import re
from typing import Any

from foldwise_runtime.notebooks.values import (
    Parts,
    Series,
    Unreadable,
    as_column,
    as_key,
    column,
    formula,
    helper_name,
    joined,
    made,
    named,
)

MOST_REPEATS = 100
# An escape, a class, or the opening of a group that captures.
_TOKEN = re.compile(r"\\.|\[[^\]]*\]|(\((?:\?P<\w+>|(?!\?)))")


def extracted(value: Series, pattern: str, kind: str = "category") -> Series:
    name = helper_name(named(value), pattern, kind)
    part = {"name": name, "column": value.name, "pattern": pattern, "kind": kind}
    return made(name, "extract", {"parts": [part]}, value)


def as_number(value: Series) -> Series:
    """A part of a string is read as a number. Any other column is one already, or else is refused later."""
    last = value.steps[-1] if value.name and value.steps else None
    if last is None or last.type != "features.extract":
        return as_key(value)
    (part,) = json.loads(last.params)["parts"]
    return extracted(column(part["column"], value.steps[:-1]), part["pattern"], "number")


def _only_group(pattern: str, wanted: int) -> str:
    groups = [token for token in _TOKEN.finditer(pattern) if token[1]]
    # RE2 has no lookarounds and no back references.
    if not 0 <= wanted < len(groups) or re.search(r"\(\?<?[=!]|\\[1-9]", pattern):
        raise Unreadable
    kept = groups[wanted].start()
    return _TOKEN.sub(lambda token: token[0] if not token[1] else "(" if token.start() == kept else "(?:", pattern)


def part_of(parts: Parts, index: Any) -> Series:
    if not isinstance(index, int) or not -1 <= index <= MOST_REPEATS:
        raise Unreadable
    if parts.pattern is not None:
        return extracted(parts.of, _only_group(parts.pattern, index))
    cut = r"\s+" if parts.separator is None else re.escape(parts.separator).replace("\\ ", " ")
    if index == -1:
        return extracted(parts.of, f"^(?:.*{cut})?(.*)$")
    rest = "(.*)$" if index == parts.most_cuts else f"(.*?)(?:{cut}|$)"
    return extracted(parts.of, f"^(?:.*?{cut}){{{index}}}{rest}" if index else f"^{rest}")


def sliced(value: Series, where: Any) -> Series:
    """`text[where]`"""
    if isinstance(where, int):
        where = slice(where, where + 1 or None)
    if not isinstance(where, slice) or where.step is not None:
        raise Unreadable
    start, stop = where.start or 0, where.stop
    if not all(isinstance(end, int) and abs(end) <= MOST_REPEATS for end in (start, stop or 0)):
        raise Unreadable
    if start < 0 and stop is None:
        return extracted(value, f"(.{{1,{-start}}})$")
    if start < 0 or (stop is not None and 0 <= stop <= start):
        raise Unreadable
    if stop is None or stop < 0:
        return extracted(value, f"^.{{{start}}}(.*).{{{-(stop or 0)}}}$")
    return extracted(value, f"^.{{{start}}}(.{{1,{stop - start}}})")


def matches(value: Series, pattern: str) -> Series:
    return formula("!isMissing({})", extracted(value, _only_group(f"({pattern})", 0)))


def crossed(*values: Series) -> Series:
    """Strings that are put end to end."""
    keys = [as_column(as_key(value)) for value in values]
    names = [named(key) for key in keys]
    return made(f"key({', '.join(names)})", "cross", {"keys": [names]}, *keys)


def string_method(value: Series, name: str, args: list[Any], keywords: dict[str, Any]) -> Any:
    """A method of `.str`, or of one string."""
    match name, args or [keywords[key] for key in ("pat", "sep") if key in keywords]:
        case "split", [] | [None]:
            return Parts(value)
        case "split", [str(separator), *rest]:
            return Parts(value, separator, most_cuts=rest[0] if rest else keywords.get("n", -1))
        case "extract", [str(pattern), *_]:
            parts = Parts(value, pattern=pattern)
            return parts if sum(bool(token[1]) for token in _TOKEN.finditer(pattern)) > 1 else part_of(parts, 0)
        case "get", [index]:
            return sliced(value, index)
        case "slice", _:
            return sliced(value, slice(*args) if args else slice(keywords.get("start"), keywords.get("stop")))
        case "strip", []:
            return extracted(value, r"^\s*(.*?)\s*$")
        case "len", []:
            return formula("length({})", value)
        case "contains", [str(pattern), *_]:
            plain = pattern if keywords.get("regex", True) else re.escape(pattern)
            return matches(value, plain if keywords.get("case", True) else f"(?i:{plain})")
        case "startswith" | "endswith", [str() | tuple() as wanted, *_]:
            anchored = "^{}" if name == "startswith" else "{}$"
            texts = [wanted] if isinstance(wanted, str) else wanted
            return joined(" || ", [matches(value, anchored.format(re.escape(text))) for text in texts])
        case "isdigit" | "isnumeric", []:
            return matches(value, r"^\d+$")
    raise Unreadable
