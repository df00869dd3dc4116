"""What a child gives up, for good, before it runs generated code."""

import os
import resource
import signal
import struct
import sys
import sysconfig
from pathlib import Path

from . import kernel, landlock, seccomp

MEGABYTE = 1 << 20
SCRATCH_BYTES = 512 * MEGABYTE
_OPEN_FILES = 128

_SYSTEM_LIBRARIES = ("/lib", "/lib64", "/usr/lib", "/usr/lib64", "/etc/ld.so.cache")
_MACHINE_FACTS = ("/proc/self", "/proc/cpuinfo", "/proc/meminfo", "/sys/devices/system/cpu", "/sys/fs/cgroup")
_CLOCKS_AND_DICE = ("/usr/share/zoneinfo", "/etc/localtime", "/dev/urandom")


class NoSandboxError(Exception):
    """This machine cannot confine a process. The message says why."""


def limit_resources(memory_bytes: int) -> None:
    """Needs no sandbox. `memory_bytes` is on top of what the process has now."""
    _lower(resource.RLIMIT_CORE, 0)
    _lower(resource.RLIMIT_FSIZE, SCRATCH_BYTES)
    _lower(resource.RLIMIT_NOFILE, _OPEN_FILES)
    # macOS enforces no limit on the address space, and has no signal for a parent's death.
    if sys.platform == "linux":
        pages = int(Path("/proc/self/statm").read_text().split()[0])
        _lower(resource.RLIMIT_AS, pages * resource.getpagesize() + memory_bytes)
        kernel.prctl(kernel.PR_SET_PDEATHSIG, signal.SIGKILL)


def confine(scratch: str) -> None:
    """Call it while the process has one thread: the kernel confines only the caller and the threads it starts."""
    system = os.uname()
    if system.sysname != "Linux" or system.machine not in seccomp.ARCHITECTURES or sys.maxsize < 1 << 32:
        raise NoSandboxError(f"it needs 64-bit Linux on x86-64 or aarch64, not {system.sysname} on {system.machine}")
    try:
        kernel.prctl(kernel.PR_SET_NO_NEW_PRIVS, 1)
        landlock.restrict_files(_readable_paths(), [scratch, os.devnull])
    except OSError as error:
        raise NoSandboxError(f"Landlock, which came with Linux 5.13, is absent or off ({error.strerror})") from error
    try:
        _drop_capabilities()
        seccomp.restrict_system_calls()
    except OSError as error:
        raise NoSandboxError(f"the kernel would not restrict system calls ({error.strerror})") from error


def _readable_paths() -> list[str]:
    # Neither sys.prefix nor all of sys.path: either can be a project's folder, with its data and its .env.
    packages = [path for path in sys.path if Path(path).name in ("site-packages", "dist-packages", "lib-dynload")]
    interpreter = [sysconfig.get_path("stdlib"), os.path.join(sys.base_prefix, "lib")]
    return [*packages, *interpreter, *_SYSTEM_LIBRARIES, *_MACHINE_FACTS, *_CLOCKS_AND_DICE]


def _lower(limit: int, value: int) -> None:
    hard = resource.getrlimit(limit)[1]
    lowest = value if hard == resource.RLIM_INFINITY else min(value, hard)
    resource.setrlimit(limit, (lowest, lowest))


def _drop_capabilities() -> None:
    """Root could otherwise raise its own limits again."""
    version_3, this_process, empty_sets = 0x20080522, 0, bytes(24)
    kernel.call("capset", struct.pack("=Ii", version_3, this_process), empty_sets)
