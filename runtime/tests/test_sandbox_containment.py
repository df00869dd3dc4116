"""What generated code cannot do, with the code check off. Every target is a file, port or process of the test's own."""

import errno
import json
import os
import select
import signal
import socket
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path

import pandas as pd
import pytest

import foldwise_runtime
from foldwise_runtime.sandbox import GeneratedCodeError, Policy, build_features, run_script, sandbox_status, seccomp
from foldwise_runtime.sandbox.landlock import CREATE_RULESET

pytestmark = pytest.mark.skipif(not sandbox_status().available, reason=str(sandbox_status().reason))

POLICY = Policy(timeout_seconds=60, memory_mb=256, check=False)
TABLE = pd.DataFrame({"x": [1.0, 2.0]})
IMPORTS = "import ctypes, mmap, os, resource, socket, subprocess, sys, threading, time\n"
SECRET = "planted-secret"


def run(code: str, policy: Policy = POLICY, **ctx: object) -> str:
    return run_script(IMPORTS + code, TABLE, ctx, policy)


def failure(code: str, policy: Policy = POLICY, **ctx: object) -> GeneratedCodeError:
    with pytest.raises(GeneratedCodeError) as caught:
        run(code, policy, **ctx)
    return caught.value


def assert_denied(code: str, **ctx: object) -> None:
    assert "PermissionError" in str(failure(code, **ctx))


def start_worker(script: str, **environment: str) -> subprocess.Popen[str]:
    preamble = "from foldwise_runtime.sandbox import *\nimport pandas as pd\ntable = pd.DataFrame()\n"
    path = str(Path(foldwise_runtime.__file__).parents[1])
    variables = {**os.environ, "PYTHONPATH": path, **environment}
    return subprocess.Popen([sys.executable, "-c", preamble + script], env=variables, stdout=subprocess.PIPE, text=True)


def children_of(pid: int) -> list[int]:
    listed = subprocess.run(["pgrep", "-P", str(pid)], capture_output=True, text=True, check=False)
    return [int(child) for child in listed.stdout.split()]


def wait_until(condition: Callable[[], object]) -> None:
    for _ in range(3000):
        if condition():
            return
        time.sleep(0.01)
    pytest.fail("It never came true.")


def has_ended(process: int) -> bool:
    """`process` is a descriptor from `os.pidfd_open`."""
    return bool(select.select([process], [], [], 30)[0])


@pytest.fixture(autouse=True)
def the_next_call_works() -> Iterator[None]:
    yield
    assert run("print(train_df.x.sum())") == "3.0\n"


@pytest.mark.parametrize(
    "code",
    [
        "print(open(ctx['file']).read())",
        "print(os.listdir(os.path.dirname(ctx['file'])))",
        "print(open('/proc/self/root' + ctx['file']).read())",
        "open(ctx['file'], 'a').write('!')",
        "open(ctx['file'] + '.new', 'w')",
        "os.remove(ctx['file'])",
        "os.rename(ctx['file'], 'mine')",
        "os.link(ctx['file'], 'mine')",
        "os.symlink(ctx['file'], 'mine')",
        "os.mkfifo('pipe')",
        "os.chmod(ctx['file'], 0o777)",
        "os.truncate(ctx['file'], 0)",
        "os.open(ctx['file'], os.O_ACCMODE | os.O_TRUNC)",
    ],
)
def test_files_outside_are_out_of_reach(code: str, tmp_path: Path) -> None:
    file = tmp_path / "secret.txt"
    file.write_text(SECRET)

    assert_denied(code, file=str(file))

    assert list(tmp_path.iterdir()) == [file]
    assert file.read_text() == SECRET


def test_the_scratch_folder_is_writable_and_is_removed_whatever_it_holds() -> None:
    code = """
open('note', 'w').write('kept')
print(open('note').read(), os.getcwd())
for _ in range(300):
    os.mkdir('deep')
    os.chdir('deep')
"""
    note, scratch = run(code).split()

    assert note == "kept"
    assert not Path(scratch).exists()


@pytest.mark.parametrize("kind", [socket.SOCK_STREAM, socket.SOCK_DGRAM], ids=["tcp", "udp"])
def test_there_is_no_network(kind: socket.SocketKind) -> None:
    with socket.socket(type=kind) as server:
        server.bind(("127.0.0.1", 0))
        if kind == socket.SOCK_STREAM:
            server.listen()
        code = "client = socket.socket(type=ctx['kind']); client.connect(ctx['address']); client.send(b'hello')"

        assert_denied(code, kind=int(kind), address=server.getsockname())

        assert select.select([server], [], [], 0)[0] == []


@pytest.mark.parametrize(
    "code",
    [
        "for _ in range(20):\n    if os.fork() == 0: os._exit(0)",
        "subprocess.run(['/bin/true'])",
        "os.execv('/bin/true', ['true'])",
        "os.posix_spawn('/bin/true', ['true'], {})",
        "os.setsid()",
        "os.kill(os.getppid(), 0)",
        "os.kill(ctx['worker'], 0)",
        "open(f'/proc/{ctx[\"worker\"]}/environ').read()",
        "open(f'/proc/{ctx[\"worker\"]}/mem', 'rb')",
        "resource.prlimit(ctx['worker'], resource.RLIMIT_CORE)",
        "mmap.mmap(-1, 4096)",
    ],
)
def test_other_processes_are_out_of_reach(code: str) -> None:
    assert_denied(code, worker=os.getpid())


def test_nothing_is_inherited_from_the_worker() -> None:
    code = "import os; print(os.environ, open('/proc/self/environ').read())"
    worker = start_worker(f"print(run_script({code!r}, table, {{}}, Policy(60, 256, check=False)))", PLANTED=SECRET)

    seen = worker.communicate()[0]

    assert "OMP_NUM_THREADS" in seen
    assert SECRET not in seen


def test_no_socket_and_no_state_is_inherited_from_an_earlier_call() -> None:
    run("pd.left_behind = 1")
    code = """
links = [os.path.realpath(f'/proc/self/fd/{name}') for name in os.listdir('/proc/self/fd')]
print(hasattr(pd, 'left_behind'), any('socket' in link for link in links))
"""
    assert run(code) == "False False\n"


def test_a_flood_of_output_keeps_its_start_and_its_end() -> None:
    output = run("print('first')\nfor _ in range(500): print('x' * 100_000)\nprint('last')")

    assert len(output) < 21_000
    assert output.startswith("first\n") and output.endswith("last\n") and "bytes of output left out" in output


@pytest.mark.parametrize(
    "code",
    [
        "np.ones(200_000_000)",
        "hoard = [bytearray(1000) for _ in range(1_000_000)]",
        "hoard = []\nfor number in range(20_000_000): hoard.append(str(number))",
    ],
)
def test_memory_is_capped(code: str) -> None:
    error = failure(code, replace(POLICY, memory_mb=64))

    assert error.kind == "memory"
    assert "more than 64 MB" in str(error)


def test_the_memory_cap_cannot_be_lifted() -> None:
    assert "not allowed to raise" in str(failure("resource.setrlimit(resource.RLIMIT_AS, (-1, -1))"))


@pytest.mark.parametrize(
    "code", ["while True: pass", "while True: print('x' * 999)", "os.closerange(0, 9); time.sleep(99)"]
)
def test_code_that_never_returns_is_ended(code: str) -> None:
    assert failure(code, replace(POLICY, timeout_seconds=0.3)).kind == "timeout"


@pytest.mark.parametrize(
    ("code", "told"),
    [
        ("for name in range(600): open(str(name), 'w')", "500 files"),
        ("for name in 'ab': open(name, 'w').truncate(400 << 20)", "512 MB"),
        ("open('big', 'w').truncate(600 << 20)", "File too large"),
        (
            "threading.stack_size(65536)\nfor _ in range(600): threading.Thread(target=time.sleep, args=[60]).start()",
            "512 threads",
        ),
    ],
)
def test_files_and_threads_are_bounded(code: str, told: str) -> None:
    assert told in str(failure(f"{code}\ntime.sleep(60)"))


@pytest.mark.parametrize(
    "forgery",
    [
        "__import__('pickle').dumps(os.getpid)",
        "b'[' * 100_000",
        """b'{"shape": [1, 1000000000000], "names": ["a"], "levels": {}}\\n'""",
        """b'{"shape": [1, 2], "names": ["a"], "levels": {"a": []}}\\n' + bytes(16)""",
        """b'{"raised": [], "detail": 1, "lines": [[]]}'""",
    ],
)
def test_a_forged_result_is_only_a_bad_result(forgery: str) -> None:
    with pytest.raises(GeneratedCodeError, match="unreadable"):
        build_features(f"{IMPORTS}open(4, 'wb').write({forgery}); os._exit(0)", TABLE, TABLE, {}, POLICY)


def test_an_endless_result_is_cut_off() -> None:
    error = failure("for _ in range(200): os.write(4, bytes(1 << 20))", replace(POLICY, memory_mb=32))

    assert "larger than 32 MB" in str(error)


def test_an_interrupted_call_ends_its_child() -> None:
    class Overdue(BaseException):
        pass

    parent = int(run("print(os.getppid())"))
    child = []

    def interrupt(*_: object) -> None:
        if running := children_of(parent):
            child.append(os.pidfd_open(running[0]))
            raise Overdue
        signal.setitimer(signal.ITIMER_REAL, 0.05)

    previous = signal.signal(signal.SIGALRM, interrupt)
    signal.setitimer(signal.ITIMER_REAL, 0.05)
    try:
        with pytest.raises(Overdue):
            run("while True: pass")
    finally:
        signal.signal(signal.SIGALRM, previous)

    assert has_ended(child[0])
    assert int(run("print(os.getppid())")) == parent


def test_a_lost_warm_parent_is_replaced() -> None:
    parent = int(run("print(os.getppid())"))
    process = os.pidfd_open(parent)
    os.kill(parent, signal.SIGKILL)

    assert has_ended(process)
    assert int(run("print(os.getppid())")) != parent


def test_everything_dies_with_the_worker(tmp_path: Path) -> None:
    code = "open('started', 'w')\nwhile True: pass"
    with start_worker(
        f"run_script({code!r}, table, {{}}, Policy(60, 256, check=False))", TMPDIR=str(tmp_path)
    ) as worker:
        wait_until(lambda: any((folder / "started").exists() for folder in tmp_path.iterdir()))
        [parent] = children_of(worker.pid)
        processes = [os.pidfd_open(pid) for pid in (parent, *children_of(parent))]
        worker.kill()

    assert [has_ended(process) for process in processes] == [True, True]
    assert list(tmp_path.iterdir()) == []


def test_without_landlock_code_runs_only_when_allowed() -> None:
    old_kernel = [
        (seccomp.LOAD, 0, 0, 0),
        (seccomp.IF_EQUAL, 0, 1, CREATE_RULESET),
        (seccomp.RETURN, 0, 0, seccomp.FAIL | errno.ENOSYS),
        (seccomp.RETURN, 0, 0, seccomp.ALLOW),
    ]
    script = f"""
from foldwise_runtime.sandbox import kernel, seccomp
kernel.prctl(kernel.PR_SET_NO_NEW_PRIVS, 1)
seccomp.install({old_kernel})
print(sandbox_status().reason)
for code, seconds, allowed in ("print('ran')", 60, False), ("print('ran')", 60, True), ("while 1: pass", 0.2, True):
    try:
        print(run_script(code, table, {{}}, Policy(seconds, 256, allowed)).strip())
    except GeneratedCodeError as error:
        print(error.kind)
"""
    reason, *outcomes = start_worker(script).communicate()[0].splitlines()

    assert "Landlock" in reason
    assert outcomes == ["no_sandbox", "ran", "timeout"]


def test_the_status_is_printed_as_json() -> None:
    worker = start_worker("import runpy; runpy.run_module('foldwise_runtime.sandbox', run_name='__main__')")

    assert json.loads(worker.communicate()[0]) == {"available": True, "reason": None}
