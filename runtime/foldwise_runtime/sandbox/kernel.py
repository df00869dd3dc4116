"""Calls into the C library, for the requests to Linux that Python does not wrap."""

import ctypes
import os

_libc = ctypes.CDLL(None, use_errno=True)

PR_SET_PDEATHSIG = 1
PR_SET_SECCOMP = 22
PR_SET_NO_NEW_PRIVS = 38


def call(function: str, *arguments: int | bytes) -> int:
    """Calls a C library function, passing bytes by address, and raises its errno."""
    words = (ctypes.c_long(argument) if isinstance(argument, int) else argument for argument in arguments)
    result: int = getattr(_libc, function)(*words)
    if result < 0:
        number = ctypes.get_errno()
        raise OSError(number, os.strerror(number))
    return result


def prctl(option: int, first: int, second: int | bytes = 0) -> None:
    # Some options are refused unless the arguments that they do not use are zero.
    call("prctl", option, first, second, 0, 0)
