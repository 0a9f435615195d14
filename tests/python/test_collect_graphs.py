"""What can be checked of the GPU path without a GPU. It needs PyTorch, of any build."""

import contextlib

import pytest

torch = pytest.importorskip("torch")

from servecast._collect import bench  # noqa: E402
from servecast._collect.operators import operator_of  # noqa: E402
from servecast._collect.plan import make_plan  # noqa: E402

EXPERTS = {"hidden_size": 128, "inter_size": 256, "topk": 2, "num_experts": 8, "matrices": 3}
SHAPES = [
    {"op": "gemm", "n": 256, "k": 384, "gemm_dtype": "bfloat16"},
    {"op": "moe", "moe_tp_size": 2, "moe_ep_size": 2, "moe_dtype": "bfloat16", **EXPERTS},
]


def test_operators_have_valid_shapes_and_read_nothing_on_the_host():
    """Meta tensors hold no values, so a read that would break a capture fails here too."""
    request = {"shapes": SHAPES, "max_tokens": 3, "dtypes": ["bfloat16", "fp8", "fp8_block"]}
    for case in make_plan(request).cases:
        output = operator_of(case, torch.device("meta")).make_call()()
        assert output.dtype == torch.bfloat16
        assert output.shape[1] == case.columns.get("n", 128)


class StandInCuda:
    """Its graph's replay takes 6 ms, and runs `replayed`."""

    def __init__(self, monkeypatch, replayed):
        self.now, self.replayed = 0, replayed
        cuda = self

        class Event:
            def __init__(self, enable_timing):
                assert enable_timing

            def record(self):
                self.at = cuda.now

            def elapsed_time(self, end):
                return end.at - self.at

        monkeypatch.setattr(bench, "_side_stream", lambda: None)
        monkeypatch.setattr(torch.cuda, "CUDAGraph", lambda: self)
        monkeypatch.setattr(torch.cuda, "graph", lambda *_, **__: contextlib.nullcontext())
        monkeypatch.setattr(torch.cuda, "Event", Event)
        monkeypatch.setattr(torch.cuda, "synchronize", lambda: None)

    def replay(self):
        self.now += 6
        self.replayed()


def test_a_replay_is_shared_among_its_calls(monkeypatch):
    output = torch.zeros(1)
    StandInCuda(monkeypatch, output.zero_)
    assert bench.graph_ms([lambda: output] * 3) == 2


def test_a_graph_that_is_empty_or_cannot_be_captured_fails(monkeypatch):
    def reads_on_the_host():
        raise RuntimeError("operation not permitted when stream is capturing")

    StandInCuda(monkeypatch, lambda: None)
    with pytest.raises(RuntimeError, match="does not compute the result"):
        bench.graph_ms([lambda: torch.zeros(1)])
    with pytest.raises(RuntimeError, match="cannot be captured in a CUDA graph"):
        bench.graph_ms([reads_on_the_host])
