"""The process that children are forked from, one at a time.

A child inherits all its memory, so it never reads a key, a table or a result. It runs no library code either, because
a fork after OpenMP has started its threads hangs.
"""

import contextlib
import importlib
import json
import os
import select
import signal
import socket
import subprocess
import sys
import tempfile
import time

from . import child
from .confinement import SCRATCH_BYTES

# Imported here once, the first time that some code names the library, rather than by every child.
LIBRARIES = {
    "scipy": ("scipy.stats", "scipy.sparse"),
    "sklearn": ("sklearn.ensemble", "sklearn.linear_model", "sklearn.pipeline", "sklearn.compose", "sklearn.impute"),
    "lightgbm": ("lightgbm",),
    "xgboost": ("xgboost",),
    "catboost": ("catboost",),
}
MOST_THREADS = 512
MOST_FILES = 500
_WATCH_SECONDS = 0.01


def serve() -> None:
    """Takes calls from the socket that is standard input, until the worker at its other end is gone."""
    control = socket.socket(fileno=os.dup(0))
    while descriptors := socket.recv_fds(control, 1, 4)[1]:
        # A worker that was interrupted has hung up, and needs no answer.
        with socket.socket(fileno=descriptors[0]) as line, contextlib.suppress(ConnectionError):
            channels = child.Channels(*descriptors[1:])
            try:
                order = child.Order(**json.loads(line.recv(4096)))
                _import(order.libraries)
                ending = _run(order, channels, line)
            finally:
                for descriptor in channels:
                    os.close(descriptor)
            line.sendall(json.dumps(ending).encode())


def _import(libraries: list[str]) -> None:
    for library in libraries:
        for module in LIBRARIES[library]:
            # The child meets the same error, at a line of the generated code.
            with contextlib.suppress(Exception):
                importlib.import_module(module)
    if "joblib" in sys.modules:
        # It finds this out by running a program, which a child cannot, and then remembers it.
        sys.modules["joblib"].cpu_count(only_physical_cores=True)


def _run(order: child.Order, channels: child.Channels, line: socket.socket) -> int | str:
    """The child's exit code, or why it was stopped."""
    scratch = tempfile.mkdtemp(prefix="foldwise-sandbox-")
    try:
        pid = os.fork()
        if pid == 0:
            child.live(order, channels, scratch)
        ending = _watch(pid, line, scratch, time.monotonic() + order.timeout_seconds)
        if isinstance(ending, str):
            os.kill(pid, signal.SIGKILL)
            os.waitpid(pid, 0)
        # Unconfined code may have started processes of its own.
        with contextlib.suppress(ProcessLookupError, PermissionError):
            os.killpg(pid, signal.SIGKILL)
        return ending
    finally:
        _remove(scratch)


def _watch(pid: int, line: socket.socket, scratch: str, deadline: float) -> int | str:
    while True:
        if select.select([line], [], [], _WATCH_SECONDS)[0]:
            return "cancelled"
        ended, status = os.waitpid(pid, os.WNOHANG)
        if ended:
            return os.waitstatus_to_exitcode(status)
        if time.monotonic() > deadline:
            return "timeout"
        if _thread_count(pid) > MOST_THREADS:
            return "threads"
        if _is_overfull(scratch):
            return "disk"


def _thread_count(pid: int) -> int:
    """No resource limit bounds the threads of one process, or any of root's."""
    try:
        return len(os.listdir(f"/proc/{pid}/task"))
    except OSError:
        return 0


def _is_overfull(scratch: str) -> bool:
    folders, files, size = [scratch], 0, 0
    while folders:
        try:
            for entry in list(os.scandir(folders.pop())):
                files += 1
                size += entry.stat(follow_symlinks=False).st_size
                if entry.is_dir(follow_symlinks=False):
                    folders.append(entry.path)
        except (FileNotFoundError, NotADirectoryError):
            continue
        except OSError:
            # A folder that cannot be measured could hide anything.
            return True
    return files > MOST_FILES or size > SCRATCH_BYTES


def _remove(scratch: str) -> None:
    try:
        os.rmdir(scratch)
    except OSError:
        # shutil.rmtree gives up on folders that are locked or nested very deep. Neither program follows links.
        subprocess.run(["chmod", "-R", "u+rwx", scratch], check=False, stderr=subprocess.DEVNULL)
        subprocess.run(["rm", "-rf", scratch], check=False)
