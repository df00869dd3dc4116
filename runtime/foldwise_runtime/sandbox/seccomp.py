"""seccomp: which system calls a process may make. Whatever is not listed fails with EPERM."""

import ctypes
import errno
import os
import struct
import termios
from dataclasses import dataclass

from . import kernel
from .syscalls import ALLOWED, CONDITIONAL

# A machine's audit code, and its place in the tables of numbers.
ARCHITECTURES = {"x86_64": (0xC000003E, 0), "aarch64": (0xC00000B7, 1)}

# Classic BPF. An instruction is (operation, skip if true, skip if false, operand).
Instruction = tuple[int, int, int, int]
LOAD, AND, IF_EQUAL, RETURN = 0x20, 0x54, 0x15, 0x06
ALLOW, FAIL, KILL = 0x7FFF0000, 0x00050000, 0x80000000
_NUMBER_OFFSET, _ARCHITECTURE_OFFSET, _ARGUMENTS_OFFSET = 0, 4, 16

_FILTER_MODE = 2
_CLONE3 = 435
_CLONE_THREAD = 0x10000
_MAP_SHARED, _MAP_ANONYMOUS = 0x01, 0x20
_PLAIN_FCNTLS = (0, 1, 2, 3, 4, 1030)  # Duplicate a descriptor, or get or set its flags.
_PR_SET_NAME, _PR_GET_NAME = 15, 16


@dataclass(frozen=True)
class _Condition:
    """The low half of one argument, masked, must be one of `values`."""

    argument: int
    values: tuple[int, ...]
    mask: int = 0xFFFFFFFF


def restrict_system_calls() -> None:
    install(filter_program(os.uname().machine, os.getpid()))


def install(program: list[Instruction]) -> None:
    code = ctypes.create_string_buffer(b"".join(struct.pack("=HBBI", *instruction) for instruction in program))
    kernel.prctl(kernel.PR_SET_SECCOMP, _FILTER_MODE, struct.pack("@HP", len(program), ctypes.addressof(code)))


def filter_program(machine: str, pid: int) -> list[Instruction]:
    audit_code, place = ARCHITECTURES[machine]
    conditions = _conditions(pid)
    program = [
        # The numbers mean other calls in a 32-bit mode.
        (LOAD, 0, 0, _ARCHITECTURE_OFFSET),
        (IF_EQUAL, 1, 0, audit_code),
        _verdict(KILL),
        (LOAD, 0, 0, _NUMBER_OFFSET),
        # A filter cannot see clone3's flags. Told that it does not exist, the C library uses clone.
        *_on_call(_CLONE3, [_verdict(FAIL | errno.ENOSYS)]),
    ]
    for numbers in ALLOWED.values():
        program += _on_call(numbers[place], [_verdict(ALLOW)])
    for name, numbers in CONDITIONAL.items():
        program += _on_call(numbers[place], _allow_if(conditions[name]))
    return [*program, _verdict(FAIL | errno.EPERM)]


def _conditions(pid: int) -> dict[str, _Condition]:
    # Before Linux 6.2 Landlock overlooks truncation, so it is allowed only together with writing.
    open_modes = (os.O_RDONLY, os.O_WRONLY, os.O_RDWR, os.O_WRONLY | os.O_TRUNC, os.O_RDWR | os.O_TRUNC)
    return {
        "open": _Condition(1, open_modes, os.O_ACCMODE | os.O_TRUNC),
        "openat": _Condition(2, open_modes, os.O_ACCMODE | os.O_TRUNC),
        # Shared anonymous memory stays allocated while any page of it is mapped, which would slip the memory cap.
        "mmap": _Condition(3, (0, _MAP_SHARED, _MAP_ANONYMOUS), _MAP_SHARED | _MAP_ANONYMOUS),
        "clone": _Condition(0, (_CLONE_THREAD,), _CLONE_THREAD),
        "kill": _Condition(0, (pid,)),
        "tgkill": _Condition(0, (pid,)),
        "prlimit64": _Condition(0, (0,)),
        "ioctl": _Condition(1, (termios.TCGETS, termios.TIOCGWINSZ, termios.FIOCLEX, termios.FIONCLEX)),
        "fcntl": _Condition(1, _PLAIN_FCNTLS),
        "prctl": _Condition(0, (_PR_SET_NAME, _PR_GET_NAME)),
    }


def _verdict(action: int) -> Instruction:
    return (RETURN, 0, 0, action)


def _on_call(number: int | None, decision: list[Instruction]) -> list[Instruction]:
    return [] if number is None else [(IF_EQUAL, 0, len(decision), number), *decision]


def _allow_if(condition: _Condition) -> list[Instruction]:
    count = len(condition.values)
    return [
        (LOAD, 0, 0, _ARGUMENTS_OFFSET + 8 * condition.argument),
        (AND, 0, 0, condition.mask),
        *((IF_EQUAL, count - index, 0, value) for index, value in enumerate(condition.values)),
        _verdict(FAIL | errno.EPERM),
        _verdict(ALLOW),
    ]
