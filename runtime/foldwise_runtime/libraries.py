"""The versions of the libraries whose objects a saved model holds."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from importlib.metadata import PackageNotFoundError, version

# Each module, with the distributions that may provide it.
LIBRARIES = {
    "numpy": ["numpy"],
    "pandas": ["pandas"],
    "scipy": ["scipy"],
    "sklearn": ["scikit-learn"],
    "lightgbm": ["lightgbm"],
    "xgboost": ["xgboost", "xgboost-cpu"],
    "catboost": ["catboost"],
    "torch": ["torch"],
    "tabicl": ["tabicl"],
}


def installed() -> dict[str, str]:
    found = {}
    for module, distributions in LIBRARIES.items():
        for name in distributions:
            with suppress(PackageNotFoundError):
                found[module] = version(name).partition("+")[0]
    return found


def mismatch(saved: dict[str, str]) -> str | None:
    """Of the libraries that are in use by now, those at another version than a model was saved with."""
    others = [
        f"{LIBRARIES[module][0]} {saved[module]} (this is {here})"
        for module, here in installed().items()
        if module in sys.modules and saved.get(module, here) != here
    ]
    return f"The model was saved with {', '.join(others)}" if others else None


@contextmanager
def blamed(saved: dict[str, str]) -> Iterator[None]:
    """Adds to an error the likeliest cause, which the libraries' own messages never name."""
    try:
        yield
    except Exception as error:
        if cause := mismatch(saved):
            raise RuntimeError(f"{error}. {cause}: install those versions.") from error
        raise
