"""Runs generated Python where it can do no harm. docs/security.md says what is allowed and denied.

A call goes from the worker (`calls`, `launcher`) to a process that has only imported libraries (`warm_parent`), which
forks a `child` that confines itself (`confinement`) before it reads its task (`tasks`).
"""

from .calls import SandboxStatus, build_features, fit_model, predict_model, run_script, sandbox_status
from .code_check import ALLOWED_MODULES, Refusal, check_code
from .policy import GeneratedCodeError, Policy

__all__ = [
    "ALLOWED_MODULES",
    "GeneratedCodeError",
    "Policy",
    "Refusal",
    "SandboxStatus",
    "build_features",
    "check_code",
    "fit_model",
    "predict_model",
    "run_script",
    "sandbox_status",
]
