"""The life of one forked child: confine itself, read its task, run it, report."""

import os
import pickle
import random
import sys
import tempfile
import traceback
from dataclasses import dataclass
from typing import NamedTuple, NoReturn

import numpy as np

from .confinement import MEGABYTE, NoSandboxError, confine, limit_resources
from .tasks import FILENAME, TASKS, BadResultError
from .wire import Header, pack

# The exit code of a child that had too little memory left even to report.
OUT_OF_MEMORY = 3
_REQUEST, _RESULT = 3, 4


@dataclass(frozen=True)
class Order:
    """All that the warm parent learns of a call. The code and the data go straight to the child."""

    libraries: list[str]
    timeout_seconds: float
    memory_mb: int
    confined: bool


class Channels(NamedTuple):
    request: int
    output: int
    result: int


def live(order: Order, channels: Channels, scratch: str) -> NoReturn:
    exit_code = 1
    try:
        _settle_in(channels, scratch)
        report = _work(order, scratch)
        sys.stdout.flush()
        with open(_RESULT, "wb") as result:
            result.write(report)
        exit_code = 0
    except MemoryError:
        exit_code = OUT_OF_MEMORY
    finally:
        # Never back into the parent's loop, nor through its exit handlers.
        os._exit(exit_code)


def _settle_in(channels: Channels, scratch: str) -> None:
    os.setpgid(0, 0)
    # The parent's own sockets hold the lowest numbers, so no channel is overwritten before it is copied.
    os.dup2(channels.output, 1)
    os.dup2(channels.output, 2)
    os.dup2(channels.request, _REQUEST)
    os.dup2(channels.result, _RESULT)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.closerange(_RESULT + 1, max(map(int, os.listdir("/dev/fd"))) + 1)
    os.chdir(scratch)
    tempfile.tempdir = os.environ["TMPDIR"] = os.environ["HOME"] = scratch
    # A replay must give the same result even if the code forgets to seed.
    random.seed(0)
    np.random.seed(0)


def _work(order: Order, scratch: str) -> bytes:
    try:
        limit_resources(order.memory_mb * MEGABYTE + os.fstat(_REQUEST).st_size)
        if order.confined:
            confine(scratch)
        with open(_REQUEST, "rb") as request:
            task, arguments = pickle.load(request)
        return pack(*TASKS[task](*arguments))
    except NoSandboxError as error:
        return pack({"noSandbox": str(error)})
    except BadResultError as error:
        return pack({"problem": error.problem, "detail": error.detail})
    except BaseException as error:
        # Frees what the code was holding, in case that was all the memory.
        traceback.clear_frames(error.__traceback__)
        return pack(_crash_report(error))


def _crash_report(error: BaseException) -> Header:
    lines = [line for frame, line in traceback.walk_tb(error.__traceback__) if frame.f_code.co_filename == FILENAME]
    if isinstance(error, SyntaxError) and error.filename == FILENAME and error.lineno:
        lines.append(error.lineno)
    return {"raised": [kind.__name__ for kind in type(error).__mro__], "detail": str(error), "lines": lines}
