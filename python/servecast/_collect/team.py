"""Measuring in other processes, so that a case that hangs or crashes costs only itself."""

import multiprocessing
import signal
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from multiprocessing.connection import Connection, wait
from pathlib import Path
from typing import Any, Protocol

from servecast._collect.plan import Case
from servecast._parts import Failure

# Importing PyTorch from a network file system can take minutes.
_START_SECONDS = 600


@dataclass(frozen=True)
class Machine:
    version: str  # of PyTorch
    device: str
    devices: int


@dataclass(frozen=True)
class Outcome:
    latency_ms: float = 0
    kernel: str = ""
    error: str = ""


@dataclass(frozen=True)
class Seat:
    """A process's place in its team."""

    rank: int
    ranks: int
    rendezvous: Path  # a file that does not exist yet, the same for all


class UnmeasurableError(Exception):
    """The case cannot be measured here, and the device is none the worse for the attempt."""


class Bench(Protocol):
    machine: Machine

    def measure(self, case: Case) -> Outcome: ...


OpenBench = Callable[[Seat], Bench]


def first_line(error: BaseException) -> str:
    return (str(error).strip() or type(error).__name__).splitlines()[0][:300]


def _serve(open_bench: OpenBench, seat: Seat, pipe: Connection, others: list[Connection]) -> None:
    """Answers each case. Any error but an `UnmeasurableError` may have spoilt the device."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    for other in others:  # or this would never learn that the collector is gone
        other.close()
    try:
        bench = open_bench(seat)
        pipe.send(bench.machine)
        while True:
            case = pipe.recv()
            try:
                pipe.send(bench.measure(case))
            except UnmeasurableError as error:
                pipe.send(Outcome(error=first_line(error)))
    except (EOFError, ConnectionError):
        pass
    except ModuleNotFoundError as error:
        pipe.send(f"this needs {error.name}; run: pip install 'servecast[collect]'")
    except Exception as error:
        pipe.send(first_line(error))


class _LostError(Exception):
    """The team is of no more use."""


class Team:
    """As many processes as a case has ranks. They start when needed, and again after a failure.

    They are forked, which CUDA allows because this process never loads PyTorch.
    """

    def __init__(self, open_bench: OpenBench) -> None:
        self._open_bench = open_bench
        self._members: list[tuple[Any, Connection]] = []
        self._scratch: tempfile.TemporaryDirectory[str] | None = None

    def start(self, ranks: int = 1) -> Machine:
        self.stop()
        self._scratch = tempfile.TemporaryDirectory(prefix="servecast-collect-")
        context = multiprocessing.get_context("fork")
        for rank in range(ranks):
            ours, theirs = context.Pipe()
            seat = Seat(rank, ranks, Path(self._scratch.name) / "rendezvous")
            others = [ours, *(pipe for _, pipe in self._members)]
            process = context.Process(target=_serve, args=(self._open_bench, seat, theirs, others))
            process.start()
            theirs.close()
            self._members.append((process, ours))
        try:
            machine: Machine = self._gather(_START_SECONDS)[0]
        except _LostError as lost:
            self.stop()
            raise Failure(f"cannot start measuring: {lost}") from None
        return machine

    def measure(self, case: Case, timeout_seconds: float) -> Outcome:
        """A collective is as slow as its slowest rank."""
        if len(self._members) != case.ranks:
            self.start(case.ranks)
        try:
            for _, pipe in self._members:
                pipe.send(case)
            outcomes: list[Outcome] = self._gather(timeout_seconds)
        except (_LostError, ConnectionError) as lost:
            self.stop()
            return Outcome(error=first_line(lost))
        return max(outcomes, key=lambda outcome: (outcome.error, outcome.latency_ms))

    def stop(self) -> None:
        for process, _ in self._members:
            process.kill()
        for process, pipe in self._members:
            process.join()
            pipe.close()
        self._members.clear()
        if self._scratch:
            self._scratch.cleanup()

    def _gather(self, seconds: float) -> list[Any]:
        deadline = time.monotonic() + seconds
        waiting = {pipe: process for process, pipe in self._members}
        answers = []
        while waiting:
            ready = wait(list(waiting), max(deadline - time.monotonic(), 0))
            if not ready:
                raise _LostError(f"timed out after {seconds:g} s")
            pipe = next(pipe for pipe in waiting if pipe in ready)
            process = waiting.pop(pipe)
            try:
                answer = pipe.recv()
            except (EOFError, ConnectionError):
                process.join(1)
                raise _LostError(f"its process died with status {process.exitcode}") from None
            if isinstance(answer, str):
                raise _LostError(answer)
            answers.append(answer)
        return answers
