import collections
import json
from pathlib import Path

import pytest

EXAMPLES = Path(__file__).resolve().parents[2] / "examples"
BLOCK = 16
BACKENDS = ["vllm", "sglang", "trtllm"]
POOLS = [["aggregated"], ["prefill", "decode"]]


def row(at_ms, blocks, output_length=1, **more):
    lengths = {"input_length": len(blocks) * BLOCK + 1, "output_length": output_length}
    return {"timestamp": at_ms, **lengths, "hash_ids": [*blocks, 0], **more}


def read_events(folder):
    return [json.loads(line) for line in (folder / "kv-events.jsonl").read_text().splitlines()]


def stores(events, role):
    return [e["data"]["stored"] for e in events if e["role"] == role and "stored" in e["data"]]


@pytest.fixture
def capture(servecast):
    def run(rows, backend="vllm", roles=("aggregated",), replicas=1, **kv_cache):
        (servecast.folder / "trace.jsonl").write_text("\n".join(map(json.dumps, rows)))
        worker = {
            "kv_cache": {"block_size": BLOCK, "capacity": {"type": "fixed", "blocks": 12}}
            | kv_cache,
            "parallelism": {"replicas": replicas},
            "timing": {"type": "fixed", "prefill_ms": 20, "decode_ms": 10},
        }
        document = {
            "engine": {
                "model": "meta-llama/Meta-Llama-3.1-8B",
                "hardware": "h200_sxm",
                "backend": backend,
                "context_length": 160,
                "mode": "aggregated" if len(roles) == 1 else "disaggregated",
                "workers": dict.fromkeys(roles, worker),
            },
            "traffic": {
                "source": {"type": "trace", "paths": ["trace.jsonl"], "block_size": BLOCK},
                "load": {"type": "trace_timestamps"},
            },
        }
        (servecast.folder / "in.yaml").write_text(json.dumps(document))
        done = servecast(
            "predict", "-c", "in.yaml", "--output-dir=out", "--overwrite", "--capture-kv-events"
        )
        assert done.returncode == 0, done.stderr
        return read_events(servecast.folder / "out")

    return run


def test_a_pass_publishes_what_it_removed_and_stored_when_it_ends(capture):
    first, removal, second = capture([row(0, range(1, 9)), row(100, [1, *range(11, 16)])])
    blocks = first["data"]["stored"]["blocks"]
    assert [list(block) for block in blocks] == [["block_hash", "tokens_hash"]] * 8
    rank = {"role": "aggregated", "worker_id": 0, "dp_rank": 0}
    stored = {"parent_hash": None, "blocks": blocks}
    assert first == {"at_ms": 20, **rank, "event_id": 0, "data": {"stored": stored}}
    # The second needs 6 more blocks, and 4 are empty.
    removed = {"block_hashes": [blocks[7]["block_hash"], blocks[6]["block_hash"]]}
    assert removal == {"at_ms": 120, **rank, "event_id": 1, "data": {"removed": removed}}
    assert (second["at_ms"], second["event_id"]) == (120, 2)
    assert second["data"]["stored"]["parent_hash"] == blocks[0]["block_hash"]


def test_equal_prefixes_have_equal_hashes_on_all_workers_and_outputs_never(capture):
    events = capture([row(0, [1, 2], 20), row(0, [1, 2], 20)], replicas=2)
    prompts, outputs = [e["data"] for e in events[:2]], [e["data"] for e in events[2:]]
    assert [(e["worker_id"], e["event_id"]) for e in events] == [(0, 0), (1, 0), (0, 1), (1, 1)]
    assert prompts[0] == prompts[1]
    assert outputs[0] != outputs[1]


@pytest.mark.parametrize("roles", POOLS)
@pytest.mark.parametrize("backend", BACKENDS)
def test_each_stored_block_names_the_session_that_made_it_visible(capture, backend, roles):
    odd = 'b "\\é'
    rows = [
        row(0, [1, 2], 2, session_id=" a "),
        row(500, [1, 2, 3, 4, 5], 2, session_id=odd),
        row(1000, [1, 6], 2),
        row(1500, [7], 2, session_id="  "),
    ]
    events = capture(rows, backend, roles)
    for role in roles:
        sessions = [s.get("session_id") for s in stores(events, role) for _ in s["blocks"]]
        assert sessions == ["a", "a", odd, odd, odd, None, None], role
    assert stores(events, roles[0]) == stores(events, roles[-1])


@pytest.mark.parametrize("roles", POOLS)
@pytest.mark.parametrize("backend", BACKENDS)
def test_session_ids_change_no_hash_order_or_time(capture, backend, roles):
    rows = [row(15 * i, [i % 3, i % 5, i], 10 + i) for i in range(30)]
    named = [{**each, "session_id": f"s{-i}"} for i, each in enumerate(rows)]
    events = capture(named, backend, roles, replicas=2)
    assert any("removed" in event["data"] for event in events)
    for role in roles:
        assert all(stored.pop("session_id") for stored in stores(events, role))
    assert events == capture(rows, backend, roles, replicas=2)


@pytest.mark.parametrize("backend", BACKENDS)
def test_tiers_publish_the_same_blocks_without_sessions(capture, backend):
    rows = [row(500 * i, range(10 * i + 1, 10 * i + 9), session_id=f"s{i}") for i in range(8)]
    tiers = {"host_offload": {"num_host_blocks": 20}, "g3_offload": {"num_g3_blocks": 30}}
    held, ever = collections.defaultdict(set), collections.defaultdict(set)
    events = capture(rows, backend, **tiers)
    for event in events:
        tier = event.get("tier")
        if stored := event["data"].get("stored"):
            hashes = {block["block_hash"] for block in stored["blocks"]}
            assert ("session_id" in stored) == (tier is None)
            assert ("start_position" in stored) == (tier is not None)
            assert not hashes & held[tier]
            held[tier] |= hashes
            ever[tier] |= hashes
        else:
            assert set(event["data"]["removed"]["block_hashes"]) <= held[tier]
            held[tier] -= set(event["data"]["removed"]["block_hashes"])
        assert len(held["host_pinned"]) <= 20
        assert len(held["disk"]) <= 30
    assert [event["event_id"] for event in events] == list(range(len(events)))
    assert held["disk"] < ever["disk"] <= ever["host_pinned"] <= ever[None]
    assert held["host_pinned"] < ever["host_pinned"]


def test_a_run_that_caches_nothing_writes_an_empty_file(capture):
    assert capture([row(0, [1, 2])], prefix_caching=False) == []


@pytest.mark.parametrize("policy", ["lru", "belady"])
def test_capture_changes_no_result(servecast, policy):
    def results(folder, *flags):
        done = servecast(
            "predict",
            *("-c", EXAMPLES / "replay.yaml", "--output-dir", folder, "--capture-per-request"),
            *("--set", f"engine.workers.aggregated.kv_cache.eviction_policy={policy}"),
            *("--set", "engine.workers.aggregated.kv_cache.capacity={type: fixed, blocks: 900}"),
            *("--set", "engine.context_length=8192", *flags),
        )
        assert done.returncode == 0, done.stderr
        files = {path.name: path.read_text() for path in (servecast.folder / folder).iterdir()}
        lines = files["prediction.json"].splitlines()
        timed = ('"wall_time_ms"', '"processed_')
        files["prediction.json"] = [line for line in lines if not line.strip().startswith(timed)]
        return files

    captured = results("with", "--capture-kv-events")
    assert '"removed"' in captured.pop("kv-events.jsonl")
    assert captured == results("without")


def test_capture_needs_a_folder(servecast):
    done = servecast("predict", "--model=Qwen/Qwen3-32B", "--hardware=h200", "--capture-kv-events")
    assert done.returncode == 2
    assert "add --output-dir" in done.stderr
