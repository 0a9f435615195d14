"""Timing an operator: by CUDA graph on a GPU, and by the clock on a CPU."""

import functools
import itertools
import math
import os
import statistics
import time

import torch
import torch.distributed

from servecast._collect.operators import Call, operator_of
from servecast._collect.plan import Case
from servecast._collect.team import Machine, Outcome, Seat, UnmeasurableError, first_line

_WARM_UPS = 3
_SAMPLES = 7
_LEAST_CALLS = 10
_MOST_COPIES = 128
_MOST_CPU_RANKS = 8


@functools.cache
def _side_stream() -> torch.cuda.Stream:
    """One for warming up and for capturing, as cuBLAS keeps a workspace for each stream."""
    return torch.cuda.Stream()


def _capture(calls: list[Call]) -> tuple[torch.cuda.CUDAGraph, torch.Tensor | None]:
    """Also gives the last call's output, which each replay writes again."""
    graph = torch.cuda.CUDAGraph()
    # NCCL's watchdog thread polls CUDA events, which a global capture would forbid.
    with torch.cuda.graph(graph, stream=_side_stream(), capture_error_mode="thread_local"):
        for call in calls[:-1]:
            call()
        output = calls[-1]()
    return graph, output


def graph_ms(calls: list[Call]) -> float:
    """Of one call. Only a replayed graph is ever timed, so a failed capture fails the case."""
    try:
        graph, output = _capture(calls)
    except RuntimeError as error:
        raise RuntimeError(f"cannot be captured in a CUDA graph: {first_line(error)}") from error
    # Work that went to another stream ran once during the capture, and is not in the graph.
    if output is not None:
        output.fill_(math.nan)
    for _ in range(_WARM_UPS):
        graph.replay()
    # The replays are queued behind those, so the GPU never waits for the host between two marks.
    marks = [torch.cuda.Event(enable_timing=True) for _ in range(_SAMPLES + 1)]
    marks[0].record()
    for mark in marks[1:]:
        graph.replay()
        mark.record()
    torch.cuda.synchronize()
    if output is not None and output.isnan().any():
        raise RuntimeError("its CUDA graph does not compute the result")
    samples = [float(start.elapsed_time(end)) for start, end in itertools.pairwise(marks)]
    return statistics.median(samples) / len(calls)


def _warm_up_gpu(calls: list[Call]) -> None:
    """Libraries load kernels and make workspaces at their first call, which a capture forbids."""
    side = _side_stream()
    side.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(side):
        for call in calls[:1] * _WARM_UPS + calls[1:]:
            call()
    torch.cuda.current_stream().wait_stream(side)
    torch.cuda.synchronize()


def _clock_ms(call: Call) -> float:
    samples = []
    for _ in range(1 + _WARM_UPS):
        start = time.perf_counter()
        call()
        samples.append(1000 * (time.perf_counter() - start))
    return statistics.median(samples[1:])


class TorchBench:
    def __init__(self, kind: str, seat: Seat) -> None:
        version = str(torch.__version__).partition("+")[0]
        self._is_alone = seat.ranks == 1
        if kind == "cpu":
            self._device = torch.device("cpu")
            self.machine = Machine(version, "cpu", _MOST_CPU_RANKS)
        elif torch.cuda.is_available():
            self._device = torch.device("cuda", seat.rank)
            torch.cuda.set_device(self._device)
            self.machine = Machine(version, torch.cuda.get_device_name(), torch.cuda.device_count())
        else:
            raise RuntimeError("PyTorch finds no GPU; --device cpu tries the collector without one")
        if seat.ranks > 1:
            for variable in ("NCCL_SOCKET_IFNAME", "GLOO_SOCKET_IFNAME"):
                os.environ.setdefault(variable, "lo")  # all ranks are on this machine
            torch.distributed.init_process_group(
                "gloo" if kind == "cpu" else "nccl",
                init_method=f"file://{seat.rendezvous}",
                rank=seat.rank,
                world_size=seat.ranks,
            )

    def measure(self, case: Case) -> Outcome:
        torch.manual_seed(0)
        with torch.no_grad():
            if self._device.type == "cpu":
                return self._measure_on_cpu(case)
            try:
                return self._measure_on_gpu(case)
            finally:
                torch.cuda.empty_cache()

    def _measure_on_cpu(self, case: Case) -> Outcome:
        try:
            operator = operator_of(case, self._device)
            return Outcome(_clock_ms(operator.make_call()), "torch_eager_cpu")
        except (RuntimeError, ValueError) as error:
            raise self._refusal(error) from error

    def _measure_on_gpu(self, case: Case) -> Outcome:
        try:
            operator = operator_of(case, self._device)
            # Each layer of a model has weights of its own, so none are in the L2 cache.
            cache_bytes = torch.cuda.get_device_properties(self._device).L2_cache_size
            copies = (
                min(1 + 2 * cache_bytes // operator.cold_bytes, _MOST_COPIES)
                if operator.cold_bytes
                else 1
            )
            calls = [operator.make_call() for _ in range(copies)]
            _warm_up_gpu(calls)
        except (RuntimeError, ValueError) as error:
            torch.cuda.synchronize()  # raises if the error has spoilt the device
            raise self._refusal(error) from error
        return Outcome(graph_ms(calls * math.ceil(_LEAST_CALLS / copies)), operator.kernel)

    def _refusal(self, error: Exception) -> Exception:
        """After one rank fails in a collective, the others are out of step with it."""
        return (UnmeasurableError if self._is_alone else RuntimeError)(first_line(error))
