"""Landlock: which files a process may open."""

import os
import struct
from collections.abc import Iterable

from . import kernel

# The same on every architecture.
CREATE_RULESET, ADD_RULE, RESTRICT_SELF = 444, 445, 446
_ASK_VERSION = 1
_PATH_BENEATH = 1

_WRITE_FILE, _READ_FILE, _READ_DIR, _REMOVE_DIR, _REMOVE_FILE = (1 << bit for bit in range(1, 6))
_MAKE_DIR, _MAKE_FILE, _TRUNCATE = 1 << 7, 1 << 8, 1 << 14
_FILE_RIGHTS = _WRITE_FILE | _READ_FILE | _TRUNCATE
_READ = _READ_FILE | _READ_DIR
# Plain files and folders only: no links, pipes, sockets or devices.
_WRITE = _READ | _FILE_RIGHTS | _REMOVE_DIR | _REMOVE_FILE | _MAKE_DIR | _MAKE_FILE


def restrict_files(readable: Iterable[str], writable: Iterable[str]) -> None:
    """Denies this process everything but these files and what is beneath these folders. Absent ones are skipped."""
    version = kernel.call("syscall", CREATE_RULESET, 0, 0, _ASK_VERSION)
    # A kernel refuses to hear of rights that are newer than it is.
    handled = (1 << {1: 13, 2: 14, 3: 15, 4: 15}.get(version, 16)) - 1
    ruleset = kernel.call("syscall", CREATE_RULESET, struct.pack("=Q", handled), 8, 0)
    for paths, rights in ((readable, _READ), (writable, _WRITE)):
        for path in filter(os.path.exists, paths):
            granted = rights & handled if os.path.isdir(path) else rights & handled & _FILE_RIGHTS
            # Left open: /proc forgets an entry that nothing holds, and the rule with it.
            descriptor = os.open(path, os.O_PATH)
            kernel.call("syscall", ADD_RULE, ruleset, _PATH_BENEATH, struct.pack("=Qi", granted, descriptor), 0)
    kernel.call("syscall", RESTRICT_SELF, ruleset, 0)
    os.close(ruleset)
