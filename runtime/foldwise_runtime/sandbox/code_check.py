"""Refuses, before any run, code that plainly reaches for files, programs or the interpreter's insides.

It exists to give a model a quick and exact reason. It is not the boundary: Python cannot be made safe by reading it.
"""

import ast
import re
from collections.abc import Iterator
from dataclasses import dataclass


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


ALLOWED_MODULES = _words(
    "numpy pandas scipy sklearn lightgbm xgboost catboost __future__ abc bisect calendar collections copy dataclasses"
    " datetime decimal difflib enum fractions functools hashlib heapq itertools json math numbers operator pprint"
    " random re statistics string textwrap time typing unicodedata warnings zlib"
)
LONGEST_CODE = 100_000

_DYNAMIC_BUILTINS = _words("eval exec compile open input breakpoint globals locals vars help")
_ATTRIBUTE_BUILTINS = _words("getattr setattr delattr")
_PLAIN_DUNDERS = _words("__init__ __post_init__ __call__ __len__ __getitem__ __name__ __version__ __sklearn_tags__")
_FRAME_ATTRIBUTES = _words("gi_frame cr_frame ag_frame tb_frame f_back f_globals f_locals f_builtins")
# Refused only inside a library, because `df.os` and `df.load` may be columns.
_LIBRARY_ESCAPES = _words(
    "os sys subprocess builtins bltns importlib inspect ctypes ctypeslib pickle joblib shutil socket pathlib io codecs"
    " datasets f2py testing attrgetter methodcaller eval load loadtxt genfromtxt fromfile fromregex save savez"
    " savez_compressed savetxt memmap open_memmap load_npz save_npz DataSource HDFStore ExcelFile ExcelWriter"
)
_FILE_METHODS = _words(
    "to_pickle to_parquet to_feather to_hdf to_excel to_sql to_stata to_orc to_clipboard tofile dump savefig"
    " save_model load_model save_binary"
)
# These return text unless they are given a path.
_TEXT_METHODS = _words("to_csv to_json to_html to_xml to_latex to_markdown to_string")
_PATH_KEYWORDS = _words("path_or_buf path_or_buffer buf path")
_DUNDER = re.compile(r"__\w+__")

_NO_FILES = "The data is already in memory: read and write no files."


@dataclass(frozen=True, order=True)
class Refusal:
    line: int
    reason: str


def check_code(code: str) -> list[Refusal]:
    """Every reason not to run `code`, in order of line."""
    if len(code) > LONGEST_CODE:
        return [Refusal(1, f"The code is longer than {LONGEST_CODE} characters.")]
    try:
        nodes = list(ast.walk(ast.parse(code)))
    except SyntaxError as error:
        return [Refusal(error.lineno or 1, f"This is not valid Python: {error.msg}.")]
    except (ValueError, RecursionError, MemoryError):
        return [Refusal(1, "Python cannot parse this: it is nested too deeply, or is not text.")]
    names = _Names(nodes)
    return sorted({Refusal(getattr(node, "lineno", 1), reason) for node in nodes for reason in _reasons(node, names)})


class _Names:
    """What the code's names stand for, with no regard to scope."""

    def __init__(self, nodes: list[ast.AST]) -> None:
        self.imported = {"np", "pd"}
        self.assigned: set[str] = set()
        self.called = {node.func for node in nodes if isinstance(node, ast.Call)}
        for node in nodes:
            match node:
                case ast.alias(name=name, asname=alias):
                    self.imported.add(alias or name.partition(".")[0])
                case ast.Name(id=name, ctx=ast.Store()) | ast.arg(arg=name):
                    self.assigned.add(name)

    def is_in_library(self, node: ast.expr) -> bool:
        while isinstance(node, ast.Attribute):
            node = node.value
        return isinstance(node, ast.Name) and node.id in self.imported


def _reasons(node: ast.AST, names: _Names) -> Iterator[str]:
    match node:
        case ast.Import(names=aliases):
            for alias in aliases:
                yield from _import_reasons(alias.name)
        case ast.ImportFrom(module=module, names=aliases, level=level):
            for alias in aliases:
                yield from _import_reasons(f"{'.' * level}{module or ''}.{alias.name}")
        case ast.Name(id=name, ctx=ast.Load()):
            yield from _name_reasons(name, called=node in names.called, assigned=name in names.assigned)
        case ast.Attribute(value=owner, attr=name):
            yield from _attribute_reasons(name, in_library=names.is_in_library(owner))
        case ast.Call():
            yield from _call_reasons(node, names)


def _import_reasons(path: str) -> Iterator[str]:
    module, *parts = path.split(".")
    if module not in ALLOWED_MODULES:
        allowed = "numpy, pandas, scipy, sklearn, lightgbm, xgboost, catboost and plain modules such as math and re"
        yield f"`{module or path}` may not be imported. Use {allowed}."
    elif "*" in parts:
        yield "`import *` is not allowed. Name what you import."
    else:
        for part in parts:
            yield from _attribute_reasons(part, in_library=True)


def _name_reasons(name: str, *, called: bool, assigned: bool) -> Iterator[str]:
    # A variable may well be called `open` or `input`.
    if name in _DYNAMIC_BUILTINS and (called or not assigned):
        yield f"`{name}` is not allowed. {_NO_FILES if name == 'open' else 'Write out the code that you mean.'}"
    elif name in _ATTRIBUTE_BUILTINS and not called:
        yield f"`{name}` may only be called, with the attribute's name written out."
    elif _DUNDER.fullmatch(name) and name != "__name__":
        yield f"`{name}` reaches into the interpreter and is not allowed."


def _attribute_reasons(name: str, *, in_library: bool) -> Iterator[str]:
    if name in _PLAIN_DUNDERS:
        return
    if _DUNDER.fullmatch(name) or name in _FRAME_ATTRIBUTES:
        hint = " Use type(x)." if name == "__class__" else ""
        yield f"`{name}` reaches into the interpreter and is not allowed.{hint}"
    elif in_library and (name in _LIBRARY_ESCAPES or name.startswith(("read_", "fetch_", "_"))):
        yield f"`{name}` reaches files, the system or a library's insides. {_NO_FILES}"


def _call_reasons(call: ast.Call, names: _Names) -> Iterator[str]:
    match call.func, call.args:
        case ast.Name(id=function), [owner, ast.Constant(value=str(name)), *_] if function in _ATTRIBUTE_BUILTINS:
            yield from _attribute_reasons(name, in_library=names.is_in_library(owner))
        case ast.Name(id=function), _ if function in _ATTRIBUTE_BUILTINS:
            yield f"`{function}` needs the attribute's name written out as a string."
        case ast.Attribute(attr="eval" | "query"), [ast.Constant(value=str(text)), *_] if _DUNDER.search(text):
            yield "An expression with a double-underscore name reaches into the interpreter and is not allowed."
        case ast.Attribute(attr=method), arguments:
            has_path = bool(arguments) or any(keyword.arg in _PATH_KEYWORDS for keyword in call.keywords)
            if method in _FILE_METHODS or (method in _TEXT_METHODS and has_path):
                yield f"`{method}` uses a file. {_NO_FILES}"
