"""Words a child's failure for the model that wrote the code.

All that a child says may come from the generated code. So a private message is made only of fixed text, numbers and
the code's own lines.
"""

import builtins
import re
import signal

from .child import OUT_OF_MEMORY
from .confinement import MEGABYTE, SCRATCH_BYTES
from .launcher import Outcome
from .policy import GeneratedCodeError, Policy
from .tasks import RESULT_PROBLEMS
from .warm_parent import MOST_FILES, MOST_THREADS
from .wire import Header

_DETAIL_LENGTH = 600
_LINES_SHOWN = 4
_KNOWN_EXCEPTIONS = {*dir(builtins), "LightGBMError", "XGBoostError", "CatBoostError", "NotFittedError", "MergeError"}
_ALLOCATION_FAILED = re.compile(r"bad_alloc|out of memory|memory allocation|allocate memory|failed to map segm", re.I)
_STOPPED = {
    "threads": f"The code started more than {MOST_THREADS} threads. Use one.",
    "disk": f"The code wrote more than {SCRATCH_BYTES // MEGABYTE} MB or {MOST_FILES} files. Write none.",
    "lost": "The sandbox ended while the code was running.",
}


def abrupt_ending(outcome: Outcome, policy: Policy) -> GeneratedCodeError:
    """For a child that did not live to report."""
    ending, last_words = outcome.ending, str(outcome.output)[-_DETAIL_LENGTH:].strip()
    if ending == "timeout":
        advice = "Make it cheaper: work on whole columns, not row by row, and fit smaller models."
        return GeneratedCodeError("timeout", f"The code did not finish within {policy.timeout_seconds:g} s. {advice}")
    if ending == "oversized":
        return GeneratedCodeError("bad_result", f"The result is larger than {policy.memory_mb} MB. Return less.")
    if isinstance(ending, str):
        return GeneratedCodeError("crashed", _STOPPED[ending])
    # A SIGKILL that the warm parent did not send is the kernel's, short of memory.
    if ending in (OUT_OF_MEMORY, -signal.SIGKILL) or _ALLOCATION_FAILED.search(last_words):
        return GeneratedCodeError("memory", _memory_advice(policy))
    cause = signal.strsignal(-ending) if ending < 0 else f"exit code {ending}"
    if ending == -signal.SIGSEGV:
        # LightGBM, for one, does not check all its allocations.
        cause = f"{cause}, perhaps for want of more than {policy.memory_mb} MB of memory"
    shown = f" Its last output:\n{last_words}" if last_words and not policy.private else ""
    return GeneratedCodeError("crashed", f"The code ended its process without a result ({cause}).{shown}")


def bad_result(report: Header, policy: Policy) -> GeneratedCodeError:
    detail = "" if policy.private else _shorten(report["detail"])
    return GeneratedCodeError("bad_result", f"{RESULT_PROBLEMS[report['problem']]} {detail}".strip())


def crash(report: Header, code: str, policy: Policy) -> GeneratedCodeError:
    source = re.split(r"\r\n?|\n", code)
    numbers = [number for number in dict.fromkeys(map(int, report["lines"])) if 1 <= number <= len(source)]
    lines = [f"line {number}: {source[number - 1].strip()[:200]}" for number in numbers[-_LINES_SHOWN:]]
    raised, detail = report["raised"], _shorten(report["detail"])
    if "MemoryError" in raised or _ALLOCATION_FAILED.search(detail):
        return GeneratedCodeError("memory", "\n".join([*lines, _memory_advice(policy)]))

    if policy.private:
        lines.append(next((name for name in raised if name in _KNOWN_EXCEPTIONS), "Exception"))
    else:
        lines.append(f"{_shorten(raised[0])}: {detail}")
    if "PermissionError" in raised:
        lines.append("The code has no network, programs or files. Use only the data that it is given.")
    return GeneratedCodeError("crashed", "\n".join(lines))


def _memory_advice(policy: Policy) -> str:
    return f"The code needed more than {policy.memory_mb} MB of memory. Avoid cross joins and dense wide matrices."


def _shorten(text: object) -> str:
    whole = str(text).strip()
    return whole if len(whole) <= _DETAIL_LENGTH else f"{whole[:_DETAIL_LENGTH]}..."
