"""Each key of a search's own sections changes its rows. tests/combine has the other keys."""

import json

import pytest

SPACE = {
    "engine": {
        "model": "Qwen/Qwen3-8B",
        "hardware": "h100",
        "backend": "vllm",
        "workers": {
            "aggregated": {
                "parallelism": {"preset": False, "tensor": 1},
                "scheduler": {"max_sequences": {"choices": [1, 4]}, "max_batched_tokens": 8192},
            }
        },
    },
    "traffic": {
        "source": {"input_tokens": 1000, "output_tokens": 4},
        "load": {"type": "constant_rate", "requests_per_second": 45},
        "stop": {"requests": 30},
    },
    "evaluation": {"sla": {"ttft_ms": 100}},
    "optimization": {"target": "throughput", "constraints": {"max_candidate_gpus": 3}},
}
STRICT = ["optimization.strict_sla=true"]
WIDE = ["optimization.constraints.max_candidate_gpus=32"]
RANDOM = ["optimizer.algorithm=random", "optimizer.max_trials=2"]
LONG = ["traffic.stop.requests=5000", "optimization.constraints.max_candidate_gpus=1"]
METRICS = "optimization.constraints.metrics"


def bound(**changes):
    usual = {"metric": "request_latency.p99", "operator": "lte", "threshold": 70}
    return json.dumps([usual | changes])


@pytest.mark.parametrize(
    ("key", "one", "other", "settings"),
    [
        ("optimization.target", "throughput", "ttft", []),
        ("optimization.hardware", "h100", "b200", ["engine.hardware=auto"]),
        ("optimization.strict_sla", "false", "true", []),
        ("optimization.constraints.max_candidate_gpus", 2, 3, []),
        ("optimization.constraints.min_candidate_gpus", 1, 2, []),
        ("optimization.constraints.min_goodput_rps", 1, 44, ["optimization.target=min_gpus"]),
        (
            METRICS,
            bound(threshold=60),
            bound(threshold=60, metric="inter_token_latency.p99"),
            STRICT,
        ),
        (METRICS, bound(), bound(operator="gte"), STRICT),
        (METRICS, bound(threshold=1), bound(threshold=10_000), STRICT),
        ("optimizer.algorithm", "random", "exhaustive", RANDOM),
        ("optimizer.max_trials", 1, 2, RANDOM),
        ("optimizer.parallelism", 1, 16, WIDE),
        ("optimizer.candidate_timeout_seconds", 600, 1e-9, LONG),
        ("optimizer.seed", 1, 2, [*RANDOM, *WIDE]),
    ],
)
def test_a_key_alone_changes_the_search(servecast, tmp_path, key, one, other, settings):
    (tmp_path / "space.yaml").write_text(json.dumps(SPACE))

    def rows(value):
        flags = [f"--set={setting}" for setting in (*settings, f"{key}={value}")]
        done = servecast("recommend", "-c", "space.yaml", *flags, "--output-dir=out", "--overwrite")
        assert done.returncode in (0, 1), done.stderr
        saved = json.loads((tmp_path / "out" / "recommendation.json").read_text())
        return [(row["used_gpus"], row["status"], row["score"]) for row in saved["candidates"]]

    assert rows(one) != rows(other)
