"""A long-lived process that answers jobs, one JSON line each way on descriptor 3.

Standard output is left to the libraries, which print to it.
"""

import errno
import json
import os
import signal
import sys
import threading
import time
import traceback
import warnings
from collections.abc import Callable
from functools import lru_cache
from importlib import import_module
from pathlib import Path
from typing import Any

from foldwise_runtime.cache import DamagedFile, NodeCache
from foldwise_runtime.dataset import Dataset
from foldwise_runtime.harness import Harness
from foldwise_runtime.operators import Graph
from foldwise_runtime.rows import Context
from foldwise_runtime.sandbox import GeneratedCodeError

CHANNEL = 3
JOBS = {
    "fitting": ("build", "fit", "probe", "screen"),
    "scoring": ("score", "weigh"),
    "comparing": ("compare", "race", "retest"),
    "auditing": ("drift", "estimate"),
    "explaining": ("explain",),
    "outlook": ("coverage", "outlook"),
    "checking": ("shift", "agree", "check"),
    "delivery": ("submit", "share", "save", "tabulate"),
    "storing": ("adopt", "shelve", "versus"),
    "reading_code": ("notebooks", "outputs"),
    "cohorts": ("elsewhere", "entities"),
    "predicting": ("predict",),
    "tuning": ("suggest",),
    "exploring": ("script", "analyse", "slices", "rehearse", "confinement"),
}


class OutOfTime(BaseException):
    """Not an Exception, so that no library's handler swallows it."""


@lru_cache(maxsize=1)
def _open(data: str, cache: str) -> tuple[Dataset, NodeCache]:
    return Dataset(Path(data)), NodeCache(Path(cache))


def _prepare(job: dict[str, Any]) -> Callable[[], Any]:
    """Does every import that the job needs: one that the alarm cut short would stay broken."""
    module = next(name for name, kinds in JOBS.items() if job["kind"] in kinds)
    handler = getattr(import_module(f"foldwise_runtime.jobs.{module}"), job["kind"])
    if "nodes" not in job:
        return lambda: handler(job)
    data, cache = _open(job["data"], job["cache"])
    graph = Graph(job["nodes"])
    for node in graph.nodes.values():
        if node.inputs and (node is graph.last or not node.type.startswith("model.")):
            node.operator()
    context = Context(data.task, data.seed, job["threads"], sandbox=job["sandbox"], gpu_share=job.get("gpuShare", 0))
    return lambda: handler(Harness(data, cache, graph, context), job)


def answer(job: dict[str, Any]) -> str:
    deadline = time.monotonic() + job["seconds"]
    try:
        run = _prepare(job)
        try:
            signal.setitimer(signal.ITIMER_REAL, max(0.001, deadline - time.monotonic()))
            result = run()
        finally:
            signal.setitimer(signal.ITIMER_REAL, 0)
        return json.dumps({"ok": True, "result": result}, allow_nan=False)
    # CatBoost reports any signal as a KeyboardInterrupt.
    except (OutOfTime, KeyboardInterrupt):
        return json.dumps({"ok": False, "cause": "timeout", "message": "It ran out of time."})
    except DamagedFile as error:
        return json.dumps({"ok": False, "cause": "damaged", "message": str(error)})
    except GeneratedCodeError as error:
        return json.dumps({"ok": False, "cause": error.kind, "message": error.message})
    except Exception as error:
        traceback.print_exc()
        is_full = isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT)
        cause = "memory" if isinstance(error, MemoryError) else "disk" if is_full else "error"
        return json.dumps({"ok": False, "cause": cause, "message": f"{type(error).__name__}: {error}"})


def _interrupt(*_: object) -> None:
    raise OutOfTime


def prepare_process() -> None:
    signal.signal(signal.SIGALRM, _interrupt)
    warnings.simplefilter("ignore")


def die_with(parent: int) -> None:
    while os.getppid() == parent:
        time.sleep(0.2)
    os._exit(1)


def _import_first_model() -> None:
    """The first job is a LightGBM fit, and this overlaps with TypeScript reading the tables.

    LightGBM would spend most of its import on scikit-learn, for wrappers that no operator uses.
    """
    modules: dict[str, Any] = sys.modules
    modules["sklearn"] = None
    try:
        import_module("foldwise_runtime.models.lightgbm")
    finally:
        del modules["sklearn"]


def main() -> None:
    threading.Thread(target=die_with, args=(int(sys.argv[1]),), daemon=True).start()
    prepare_process()
    _import_first_model()
    with open(CHANNEL, "rb", closefd=False) as requests, open(CHANNEL, "w", 1, closefd=False) as replies:
        print(json.dumps({"ready": True}), file=replies)
        for line in requests:
            print(answer(json.loads(line)), file=replies)


if __name__ == "__main__":
    main()
