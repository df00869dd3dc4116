"""Passes jobs to a Ray cluster, one JSON line each way on descriptor 3, many at a time.

Nodes share no disk with this machine or with each other. A data file goes through Ray's object store, so each node
fetches it once; what a job adds to the node's own cache comes back with its answer.
"""

import json
import os
import shutil
import sys
import tempfile
import threading
import time
import uuid
from pathlib import Path
from typing import Any

import ray
from ray.exceptions import RayError, TaskCancelledError
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

import foldwise_runtime
from foldwise_runtime.cache import write_atomically
from foldwise_runtime.harness import SHARED
from foldwise_runtime.worker import CHANNEL, answer, die_with, prepare_process

RETRIES = 3
# For a node's first imports, and for waiting behind other people's tasks.
GRACE_SECONDS = 3
WATCH_SECONDS = 0.5
Reply = tuple[str, dict[str, bytes]]


def _on_node(run: str, job: dict[str, Any], files: dict[str, Any]) -> Reply:
    prepare_process()
    root = Path(tempfile.gettempdir()) / f"foldwise-{run}"
    data, cache = root / Path(job["data"]).name, root / "nodes"
    for name, reference in files.items():
        if not (data / name).exists():
            write_atomically(data / name, ray.get(reference))
    reply = answer({**job, "data": str(data), "cache": str(cache), "threads": 1})
    if job["kind"] != "fit":
        return reply, {}
    *features, model = job["nodes"]
    made = list((cache / model["key"]).glob(f"{job['part']}.*"))
    states = [cache / node["key"] / f"{job['fold'] if node['perFold'] else SHARED}.state" for node in features]
    returned = {str(path.relative_to(cache)): path.read_bytes() for path in [*states, *made] if path.exists()}
    for path in made:
        path.unlink()
    return reply, returned


def _tidy(run: str) -> None:
    shutil.rmtree(Path(tempfile.gettempdir()) / f"foldwise-{run}", ignore_errors=True)


def _cpus() -> int:
    return int(ray.cluster_resources().get("CPU", 0))


class Driver:
    def __init__(self, replies: Any) -> None:
        self._replies, self._turn = replies, threading.Lock()
        self._run = uuid.uuid4().hex
        self._files: dict[Path, Any] = {}
        self._task = ray.remote(num_cpus=1, max_retries=RETRIES)(_on_node)

    def say(self, message: dict[str, Any]) -> None:
        with self._turn:
            print(json.dumps({**message, "slots": _cpus()}), file=self._replies)

    def start(self, number: int, job: dict[str, Any]) -> None:
        paths = list(Path(job["data"]).iterdir())
        self._files |= {path: ray.put(path.read_bytes()) for path in paths if path not in self._files}
        pending = self._task.remote(self._run, job, {path.name: self._files[path] for path in paths})
        threading.Thread(target=self._finish, args=(number, job, pending), daemon=True).start()

    def _finish(self, number: int, job: dict[str, Any], pending: Any) -> None:
        try:
            deadline = time.monotonic() + job["seconds"] + GRACE_SECONDS
            while not ray.wait([pending], timeout=WATCH_SECONDS)[0]:
                # With no worker left it would wait for ever. The answer's count of slots tells TypeScript why.
                if time.monotonic() > deadline or _cpus() == 0:
                    ray.cancel(pending, force=True)
                    raise TaskCancelledError
            text, files = ray.get(pending)
            # The record of a finished fit goes last, so that it never stands without the fit.
            for name in sorted(files, key=lambda name: name.endswith(".json")):
                write_atomically(Path(job["cache"]) / name, files[name])
            reply = json.loads(text)
        except TaskCancelledError:
            reply = {"ok": False, "cause": "timeout", "message": "It ran out of time."}
        except (RayError, OSError) as error:
            reply = {
                "ok": False,
                "cause": "crash",
                "message": f"The cluster could not run it: {str(error).strip()[-300:]}",
            }
        self.say({"number": number, "reply": reply})

    def tidy(self) -> None:
        places = [NodeAffinitySchedulingStrategy(node["NodeID"], soft=True) for node in ray.nodes() if node["Alive"]]
        tasks = [ray.remote(num_cpus=0, scheduling_strategy=place)(_tidy).remote(self._run) for place in places]
        ray.wait(tasks, num_returns=len(tasks), timeout=GRACE_SECONDS)


def main() -> None:
    parent, address = sys.argv[1:]
    threading.Thread(target=die_with, args=(int(parent),), daemon=True).start()
    with open(CHANNEL, "rb", closefd=False) as requests, open(CHANNEL, "w", 1, closefd=False) as replies:
        os.environ["RAY_USAGE_STATS_ENABLED"] = "0"
        ray.init(address, runtime_env={"py_modules": [foldwise_runtime]}, log_to_driver=False, logging_level="error")
        driver = Driver(replies)
        driver.say({})
        for line in requests:
            driver.start(**json.loads(line))
        driver.tidy()


if __name__ == "__main__":
    main()
