"""Host and storage tiers as users set them: sizes, what they buy, and what is refused."""

import json

import pytest

POOL = "engine.workers.aggregated.kv_cache."
BACKENDS = ["vllm", "sglang", "trtllm"]
PROMPT_BLOCKS = 16
PROMPTS = 6
# Llama 3.1 8B keeps 128 KiB for a token.
MIB_PER_PROMPT = PROMPT_BLOCKS * 64 // 8


@pytest.fixture
def predict(servecast):
    """Six prompts, twice over, on GPU caches that hold two."""
    rows = [
        {
            "timestamp": 1000 * i,
            "input_length": 64 * PROMPT_BLOCKS + 1,
            "output_length": 2,
            "hash_ids": [100 * (i % PROMPTS) + k for k in range(PROMPT_BLOCKS + 1)],
        }
        for i in range(2 * PROMPTS)
    ]
    (servecast.folder / "trace.jsonl").write_text("\n".join(map(json.dumps, rows)))

    def run(backend, *flags, **kv_cache):
        kv_cache = {"block_size": 64, "capacity": {"type": "fixed", "blocks": 36}, **kv_cache}
        return servecast(
            *("predict", "--model", "meta-llama/Meta-Llama-3.1-8B", "--hardware", "h200_sxm"),
            *("--backend", backend, "--trace", "trace.jsonl", "--capture-per-request"),
            *("--output-dir", "run", "--overwrite", "--set", "traffic.source.block_size=64"),
            *(f"--set={POOL}{key}={json.dumps(value)}" for key, value in kv_cache.items()),
            *flags,
        )

    return run


@pytest.fixture
def second_round(servecast, predict):
    def run(*args, **kv_cache):
        result = predict(*args, **kv_cache)
        assert result.returncode == 0, result.stderr
        lines = (servecast.folder / "run/requests.jsonl").read_text().splitlines()
        return sorted(map(json.loads, lines), key=lambda row: row["arrival_time_ms"])[PROMPTS:]

    return run


def from_host(rows):
    return [row.get("first_admission_host_reused_input_tokens") or 0 for row in rows]


ALL = [64 * PROMPT_BLOCKS] * PROMPTS
NONE = [0] * PROMPTS


@pytest.mark.parametrize("backend", BACKENDS)
def test_a_host_tier_that_holds_the_prompts_shortens_ttft(second_round, backend):
    without = second_round(backend, "--host-cache", "0")
    with_host = second_round(backend, "--host-cache", f"{(PROMPTS + 1) * MIB_PER_PROMPT}MiB")
    assert from_host(without) == NONE
    assert from_host(with_host) == ALL
    assert all(a["ttft_ms"] < b["ttft_ms"] for a, b in zip(with_host, without, strict=True))
    assert from_host(second_round(backend, "--host-cache", f"{2 * MIB_PER_PROMPT}MiB")) == NONE


@pytest.mark.parametrize("backend", BACKENDS)
def test_storage_serves_what_the_host_has_lost(second_round, backend):
    host = {"num_host_blocks": 2 * PROMPT_BLOCKS + 4}
    rows = second_round(backend, host_offload=host, g3_offload={"size": "1TB"})
    assert from_host(rows) == ALL


@pytest.mark.parametrize(("scope", "expected"), [("dp_rank_local", NONE), ("cluster_shared", ALL)])
def test_only_a_shared_pool_serves_another_worker(second_round, scope, expected):
    host = {"size": "8GiB", "scope": scope}
    assert from_host(second_round("vllm", "--replicas", "4", host_offload=host)) == expected


@pytest.mark.parametrize(
    ("kv_cache", "message"),
    [
        ({"host_offload": {"size": "lots"}}, "a size such as 256GiB"),
        ({"host_offload": {"size": "256"}}, "give a unit"),
        ({"host_offload": {"size": "1GiB", "num_host_blocks": 9}}, "exactly one of"),
        ({"g3_offload": {"size": "1TiB"}}, "through the host"),
        ({"hicache": {"size": "1GiB"}}, "is SGLang's"),
        ({"host_offload": {"size": "1GiB"}, "prefix_caching": False}, "no effect"),
    ],
)
def test_a_tier_that_cannot_work_is_refused(predict, kv_cache, message):
    result = predict("vllm", **kv_cache)
    assert result.returncode == 2
    assert message in result.stderr
