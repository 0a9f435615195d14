"""What each eviction policy keeps, on a cache of 24 blocks and requests that run one at a time."""

import json
import random

import pytest

BLOCK = 16
HOT = [1, 2, 3, 4]
ALL = len(HOT) * BLOCK
POLICIES = ["lru", "lfu", "multi_lru", "priority", "belady"]
HYBRID = {"state_cache": {"bytes_per_request": 1024}, "bytes_per_token": 64}

pytestmark = pytest.mark.parametrize("backend", ["vllm", "sglang", "trtllm"])


def row(blocks, **more):
    """A prompt of these whole blocks and one token more, so that all of them can be hit."""
    lengths = {"input_length": len(blocks) * BLOCK + 1, "output_length": 1}
    return {**lengths, "hash_ids": [*blocks, 0], **more}


def scan(prompts=20, first=100):
    return [row(range(first + 4 * i, first + 4 * i + 4)) for i in range(prompts)]


@pytest.fixture
def reuse(servecast, backend):
    """The tokens that each row hits. Rows come a second apart."""

    def run(policy, rows, replicas=1, **kv_cache):
        lines = [json.dumps({"timestamp": 1000 * i, **fields}) for i, fields in enumerate(rows)]
        (servecast.folder / "trace.jsonl").write_text("\n".join(lines))
        kv_cache |= {"block_size": BLOCK, "eviction_policy": policy}
        worker = {
            "kv_cache": {**kv_cache, "capacity": {"type": "fixed", "blocks": 24}},
            "parallelism": {"replicas": replicas},
        }
        document = {
            "engine": {
                "model": "meta-llama/Meta-Llama-3.1-8B",
                "hardware": "h200_sxm",
                "backend": backend,
                "context_length": 256,
                "workers": {"aggregated": worker},
            },
            "traffic": {
                "source": {"type": "trace", "paths": ["trace.jsonl"], "block_size": BLOCK},
                "load": {"type": "trace_timestamps"},
            },
        }
        (servecast.folder / "in.yaml").write_text(json.dumps(document))
        done = servecast(
            "predict", "-c", "in.yaml", "--output-dir=out", "--overwrite", "--capture-per-request"
        )
        assert done.returncode == 0, done.stderr
        text = (servecast.folder / "out" / "requests.jsonl").read_text()
        results = [json.loads(line) for line in text.splitlines()]
        assert [result["output_length"] for result in results] == [1] * len(rows)
        return [result["reused_input_tokens"] for result in results]

    return run


@pytest.mark.parametrize("kv_cache", [{}, HYBRID], ids=["attention", "with-states"])
def test_a_hot_prefix_survives_a_scan_under_multi_lru_and_not_under_lru(reuse, kv_cache):
    rows = [row(HOT)] * 20 + scan() + [row(HOT)]
    kept = {policy: reuse(policy, rows, **kv_cache)[-1] for policy in POLICIES}
    assert kept == {"lru": 0, "lfu": ALL, "multi_lru": ALL, "priority": 0, "belady": ALL}


def test_multi_lru_takes_three_uses_to_warm_a_block_and_lfu_two(reuse):
    rows = [row(HOT)] * 2 + scan() + [row(HOT)]
    assert (reuse("multi_lru", rows)[-1], reuse("lfu", rows)[-1]) == (0, ALL)


def test_multi_lru_remembers_evicted_blocks_and_lfu_does_not(reuse):
    rows = [each for i in range(1, 4) for each in [row(HOT), *scan(first=100 * i)]] + [row(HOT)]
    assert (reuse("multi_lru", rows)[-1], reuse("lfu", rows)[-1]) == (ALL, 0)


def test_a_block_keeps_the_highest_priority_that_used_it(reuse):
    rows = [row(HOT[:2], priority=5), row(HOT, priority=-1), *scan(), row(HOT)]
    assert reuse("priority", rows)[-1] == 2 * BLOCK


@pytest.mark.parametrize(("ttl_ms", "kept"), [(30_000, ALL), (10_000, 0)])
def test_a_pin_keeps_a_prompt_until_it_expires(reuse, ttl_ms, kept):
    assert reuse("priority", [row(HOT, cache_ttl_ms=ttl_ms), *scan(), row(HOT)])[-1] == kept


def test_pins_give_way_when_nothing_else_can(reuse):
    rows = [{**each, "cache_ttl_ms": 3_600_000} for each in scan()]
    assert reuse("priority", [*rows, rows[-1], rows[0]])[-2:] == [ALL, 0]


@pytest.mark.parametrize("replicas", [1, 3])
def test_belady_reuses_more_than_every_other_policy(reuse, replicas):
    dice = random.Random(1)
    rows = [row([dice.randrange(6), *(dice.randrange(2) for _ in range(3))]) for _ in range(300)]
    totals = {policy: sum(reuse(policy, rows, replicas)) for policy in POLICIES}
    assert totals.pop("belady") > max(totals.values())
