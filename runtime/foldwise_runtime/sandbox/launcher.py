"""The worker's end of a call: it starts the warm parent when needed, hands it a task and collects what comes back."""

import contextlib
import json
import os
import pickle
import selectors
import site
import socket
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable
from dataclasses import asdict, dataclass, field
from pathlib import Path

from .child import Order
from .confinement import MEGABYTE

OUTPUT_HEAD_BYTES, OUTPUT_TAIL_BYTES = 16_000, 4_000
# The warm parent keeps the time. This much longer, for its imports, and it is itself taken to be stuck.
_GRACE_SECONDS = 120
_CANCEL_SECONDS = 2
_ONE_THREAD = ("OMP_NUM_THREADS", "OMP_THREAD_LIMIT", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "LOKY_MAX_CPU_COUNT")
# How libraries are found and which of their kernels suit the processor.
_INHERITED = ("LD_LIBRARY_PATH", "DYLD_LIBRARY_PATH", "OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE")


@dataclass
class Output:
    """The start and the end of what a child printed."""

    kept: bytearray = field(default_factory=bytearray)
    dropped: int = 0

    def add(self, chunk: bytes) -> None:
        self.kept += chunk
        excess = max(0, len(self.kept) - OUTPUT_HEAD_BYTES - OUTPUT_TAIL_BYTES)
        del self.kept[OUTPUT_HEAD_BYTES : OUTPUT_HEAD_BYTES + excess]
        self.dropped += excess

    def __str__(self) -> str:
        gap = f"\n[{self.dropped} bytes of output left out]\n".encode() if self.dropped else b""
        return (self.kept[:OUTPUT_HEAD_BYTES] + gap + self.kept[OUTPUT_HEAD_BYTES:]).decode(errors="replace")


@dataclass(frozen=True)
class Outcome:
    # The child's exit code; or "timeout", "threads", "disk" or "oversized"; or "lost" with its warm parent.
    ending: int | str
    output: Output
    result: bytes = b""


class Launcher:
    def __init__(self) -> None:
        self._turn = threading.Lock()
        self._parent: tuple[subprocess.Popen[bytes], socket.socket] | None = None

    def run(self, order: Order, task: str, *arguments: object) -> Outcome:
        """Every call has channels of its own, so one that is interrupted leaves nothing for the next to read."""
        with self._turn, contextlib.ExitStack() as ours:
            with contextlib.ExitStack() as theirs:
                request = theirs.enter_context(tempfile.TemporaryFile())
                pickle.dump((task, arguments), request, pickle.HIGHEST_PROTOCOL)
                request.seek(0)
                line, far_line = socket.socketpair()
                ours.callback(_hang_up, line)
                theirs.enter_context(far_line)
                (output, far_output), (result, far_result) = _pipe(ours, theirs), _pipe(ours, theirs)
                line.sendall(json.dumps(asdict(order)).encode())
                socket.send_fds(self._control(), [b"!"], [far_line.fileno(), request.fileno(), far_output, far_result])
            outcome = _collect(order, line, output, result)
            if outcome.ending == "lost":
                self._discard_parent()
            return outcome

    def _control(self) -> socket.socket:
        if self._parent is None or self._parent[0].poll() is not None:
            self._discard_parent()
            self._parent = _start_warm_parent()
        return self._parent[1]

    def _discard_parent(self) -> None:
        parent, self._parent = self._parent, None
        if parent is not None:
            process, control = parent
            control.close()
            process.kill()
            process.wait()


def _start_warm_parent() -> tuple[subprocess.Popen[bytes], socket.socket]:
    control, far_control = socket.socketpair()
    with far_control:
        process = subprocess.Popen(
            [sys.executable, "-P", "-u", "-X", "utf8", "-c", f"from {__package__}.warm_parent import serve; serve()"],
            stdin=far_control.fileno(),
            stdout=subprocess.DEVNULL,
            cwd="/",
            env=_clean_environment(),
            # A signal to the worker's group spares it, so that it can end its child and remove the scratch folder.
            start_new_session=True,
        )
    return process, control


def _clean_environment() -> dict[str, str]:
    return {
        **{name: os.environ[name] for name in _INHERITED if name in os.environ},
        **dict.fromkeys(_ONE_THREAD, "1"),
        "PATH": os.defpath,
        "TMPDIR": tempfile.gettempdir(),
        "PYTHONPATH": str(Path(__file__).parents[__name__.count(".")]),
        "PYTHONUSERBASE": site.getuserbase(),
        "PYTHONHASHSEED": "0",
        "PYTHONWARNINGS": "ignore",
        "JOBLIB_MULTIPROCESSING": "0",
        # The memory cap counts address space, which these allocators otherwise reserve by the gigabyte.
        "ARROW_DEFAULT_MEMORY_POOL": "system",
        "MALLOC_ARENA_MAX": "1",
        "MIMALLOC_ARENA_RESERVE": "0",
    }


def _pipe(ours: contextlib.ExitStack, theirs: contextlib.ExitStack) -> tuple[int, int]:
    reading, writing = os.pipe()
    ours.callback(os.close, reading)
    theirs.callback(os.close, writing)
    return reading, writing


def _hang_up(line: socket.socket) -> None:
    """Tells the warm parent to end the child, if it still lives, and gives it a moment to do so."""
    with line, contextlib.suppress(OSError):
        line.shutdown(socket.SHUT_WR)
        line.settimeout(_CANCEL_SECONDS)
        line.recv(1)


def _collect(order: Order, line: socket.socket, output_pipe: int, result_pipe: int) -> Outcome:
    ending, output, result = bytearray(), Output(), bytearray()
    sinks: dict[int, Callable[[bytes], None]] = {
        line.fileno(): ending.extend,
        output_pipe: output.add,
        result_pipe: result.extend,
    }
    deadline = time.monotonic() + order.timeout_seconds + _GRACE_SECONDS
    with selectors.DefaultSelector() as selector:
        for descriptor in sinks:
            selector.register(descriptor, selectors.EVENT_READ)
        # Once the ending is known, only what is already in the pipes is worth reading.
        while time.monotonic() < deadline and (ready := selector.select(0 if ending else deadline - time.monotonic())):
            for key, _ in ready:
                try:
                    chunk = os.read(key.fd, MEGABYTE)
                except ConnectionError:
                    chunk = b""
                if chunk:
                    sinks[key.fd](chunk)
                elif key.fd == line.fileno() and not ending:
                    return Outcome("lost", output)
                else:
                    selector.unregister(key.fd)
            if len(result) > order.memory_mb * MEGABYTE:
                return Outcome("oversized", output)
    return Outcome(json.loads(ending) if ending else "lost", output, bytes(result))
