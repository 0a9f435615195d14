"""Runs the jobs of `recommend` and `compare` on a Ray cluster.

A job is a task, so Ray repeats those of a node that is lost. Files go into the object store once,
and each worker process unpacks and reads them once.
"""

import contextlib
import json
import logging
import os
import select
import signal
import socket
import sys
import tempfile
import threading
import urllib.parse
import uuid
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, TextIO

from servecast import _core
from servecast._core import Error

_POLL_SECONDS = 0.1
_KNOCK_SECONDS = 10

Progress = Callable[[float], None]


class _Site:
    """What a worker process keeps between the jobs of one study."""

    def __init__(self, study: str, rows: str | None) -> None:
        self.study = study
        self.folder = tempfile.TemporaryDirectory(prefix="servecast-")
        self.planner = _core.Planner(rows)


_site: _Site | None = None


def _serve(study: str, version: str, job: str, files: dict[str, Any], rows: list[Any]) -> str:
    import ray

    global _site
    if version != _core.VERSION:
        raise Error(f"a Ray node has servecast {_core.VERSION}; install {version} there")
    if _site is None or _site.study != study:
        _site = _Site(study, ray.get(rows[0]) if rows else None)
    root = _site.folder.name
    for path, content in files.items():
        copy = Path(root + path)
        if not copy.exists():
            copy.parent.mkdir(parents=True, exist_ok=True)
            copy.write_bytes(ray.get(content))
    return _site.planner.serve_job(job.replace(_core.PARCEL_ROOT, root)).replace(root, "")


class Cluster:
    """The jobs of one study, on a Ray cluster that is connected."""

    def __init__(self, ray: Any, rows: str | None) -> None:
        self._ray = ray
        self._task = ray.remote(_serve)
        self._study = uuid.uuid4().hex
        self._files: dict[str, Any] = {}
        # In a list, so that Ray hands over the reference and not the rows.
        self._rows = [] if rows is None else [ray.put(rows)]

    def _submit(self, job: str) -> Any:
        packed, paths = _core.pack_job(job)
        for path in paths:
            if path not in self._files:
                self._files[path] = self._ray.put(Path(path).read_bytes())
        files = {path: self._files[path] for path in paths}
        return self._task.remote(self._study, _core.VERSION, packed, files, self._rows)

    def _answer(self, task: Any) -> str:
        """A job that kills its process, each time that Ray tries it, fails alone."""
        errors = self._ray.exceptions
        try:
            return str(self._ray.get(task))
        except (errors.WorkerCrashedError, errors.OutOfMemoryError) as error:
            return _core.lost_job(f"its Ray worker died ({type(error).__name__})")

    def run(self, jobs: list[str], progress: Progress = lambda _: None) -> list[str]:
        ray = self._ray
        tasks: list[Any] = []
        pending: list[Any] = []
        answers: dict[Any, str] = {}
        try:
            pending = tasks = [self._submit(job) for job in jobs]
            while pending:
                done, pending = ray.wait(pending, num_returns=len(pending), timeout=_POLL_SECONDS)
                answers |= {task: self._answer(task) for task in done}
                progress(1 - len(pending) / len(tasks))
            return [answers[task] for task in tasks]
        except (ray.exceptions.RayError, OSError) as error:
            cause = str(getattr(error, "cause", None) or error).strip().splitlines()[-1:]
            raise Error(f"Ray could not run a job: {''.join(cause)}") from error
        finally:
            for task in pending:
                ray.cancel(task)


def _knock(address: str) -> None:
    """Ray keeps trying, for minutes, an address at which nothing listens."""
    where = urllib.parse.urlsplit(address if "://" in address else f"//{address}")
    if where.port is not None:
        socket.create_connection((where.hostname, where.port), _KNOCK_SECONDS).close()


@contextlib.contextmanager
def connect(address: str, rows: str | None = None) -> Iterator[Cluster]:
    """Joins the cluster at `address`, unless this process has joined one already."""
    # Ray would start a cluster of its own for these.
    if address in ("", "local"):
        raise Error("Ray needs the address of a running cluster, or auto")
    try:
        import ray
    except ImportError as error:
        raise Error("Ray is not installed; run pip install 'servecast[ray]'") from error
    if ray.is_initialized():
        if address not in ("auto", joined := ray.get_runtime_context().gcs_address):
            raise Error(
                f"this process has joined the Ray cluster at {joined}, not {address}; "
                'give ray="auto", or call ray.shutdown() first'
            )
        yield Cluster(ray, rows)
        return
    try:
        _knock(address)
        ray.init(address, logging_level=logging.ERROR, log_to_driver=False)
    except (OSError, RuntimeError, ValueError) as error:
        raise Error(f"cannot join the Ray cluster at {address!r}: {error}") from error
    try:
        yield Cluster(ray, rows)
    finally:
        ray.shutdown()


def _answer_batches(address: str, replies: TextIO) -> None:
    def progress(share_done: float) -> None:
        print(json.dumps({"share_done": share_done}), file=replies)

    with connect(address) as cluster:
        for line in sys.stdin:
            print(json.dumps({"answers": cluster.run(json.loads(line), progress)}), file=replies)


def _end_with_the_command() -> None:
    """Ray drops the tasks of a driver that is gone."""
    hang_up = select.poll()
    hang_up.register(sys.stdin, select.POLLRDHUP)
    hang_up.poll()
    os._exit(0)


def main() -> None:
    """`servecast-ray ADDRESS`, which the command starts. Each line in is a list of jobs."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the command to act on
    threading.Thread(target=_end_with_the_command, daemon=True).start()
    # Whatever Ray prints must not get among the replies.
    replies = os.fdopen(os.dup(sys.stdout.fileno()), "w", buffering=1)
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())
    with contextlib.suppress(BrokenPipeError), replies:
        try:
            _answer_batches(sys.argv[1], replies)
        except Error as error:
            print(json.dumps({"error": str(error)}), file=replies)
