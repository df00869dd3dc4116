"""The terms on which generated code runs, and the ways in which it fails."""

from dataclasses import dataclass
from typing import Literal

FailureKind = Literal["refused", "crashed", "timeout", "memory", "bad_result", "no_sandbox"]


@dataclass(frozen=True)
class Policy:
    timeout_seconds: float
    # On top of what the interpreter, its libraries and the inputs take.
    memory_mb: int
    # Matters only where there is no sandbox: one that exists is always used.
    allow_unsandboxed: bool = False
    check: bool = True
    # Keep cell values out of error messages.
    private: bool = False


class GeneratedCodeError(Exception):
    """The message is written for the model that wrote the code."""

    def __init__(self, kind: FailureKind, message: str) -> None:
        super().__init__(kind, message)
        self.kind = kind
        self.message = message

    def __str__(self) -> str:
        return self.message
