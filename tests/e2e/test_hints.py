"""Hints that are learnt from a trace, known by an oracle, or withheld."""

import json

import pytest

BLOCK = 16
TRACED = {"policy": "thompson_nat", "thompson_nat": {"debug": {"traces_enabled": True}}}


def row(ms, blocks, output=2, **more):
    lengths = {"input_length": len(blocks) * BLOCK + 1, "output_length": output}
    return {"timestamp": ms, **lengths, "hash_ids": [*blocks, 0], **more}


# Three conversations behind one system prompt, of three calls, two and one.
CHATS = [
    row(0, [1, 2], 10),
    row(1000, [1], 30),
    row(2000, [1, 5], 20),
    row(3000, [1, 2, 3], 300),
    row(3050, [1, 2, 3, 4], 2),
    row(7000, [1, 5, 6], 100),
]


def save(servecast, name, rows):
    (servecast.folder / name).write_text("\n".join(map(json.dumps, rows)))


def learn(servecast, rows, name="hints.json"):
    save(servecast, "past.jsonl", rows)
    size = f"traffic.source.block_size={BLOCK}"
    return servecast("profile", "past.jsonl", "--set", size, "--hints-out", name)


def learnt(servecast):
    return json.loads((servecast.folder / "hints.json").read_text())


def predict(servecast, router, rows, traffic=None, **kv_cache):
    save(servecast, "trace.jsonl", rows)
    worker = {
        "timing": {"type": "fixed", "prefill_ms": 4, "decode_ms": 0.01},
        "kv_cache": {"block_size": BLOCK, "capacity": {"type": "fixed", "blocks": 24}, **kv_cache},
    }
    engine = {"model": "meta-llama/Meta-Llama-3.1-8B", "hardware": "h200_sxm"}
    source = {"type": "trace", "paths": ["trace.jsonl"], "block_size": BLOCK}
    document = {
        "engine": {**engine, "workers": {"aggregated": worker}},
        "traffic": traffic or {"source": source, "load": {"type": "trace_timestamps"}},
        "router": router,
    }
    (servecast.folder / "run.yaml").write_text(json.dumps(document))
    saving = ["--output-dir", "out", "--overwrite", "--capture-per-request"]
    return servecast("predict", "-c", "run.yaml", *saving)


def lines(servecast, name):
    return list(map(json.loads, (servecast.folder / "out" / name).read_text().splitlines()))


def seen(servecast, hints, rows, key, **more):
    """What the router was told, as its decision traces show it."""
    done = predict(servecast, {**TRACED, "hints": hints}, rows, **more)
    assert done.returncode == 0, done.stderr
    traces = lines(servecast, "router_traces.jsonl")
    return [line["workers"]["0"][key] for line in traces if line["kind"] == "decision"]


def test_a_trie_has_the_statistics_of_each_call_of_a_conversation(servecast):
    assert learn(servecast, CHATS).returncode == 0
    document = learnt(servecast)
    assert (document["version"], document["workflow_name"]) == ("1.0", "past")
    node = document["root"]["children"]["workflow"]["children"]["agent"]
    calls = node["predictions_by_call_index"]
    assert [calls[index]["remaining_calls"]["mean"] for index in calls] == [1, 0.5, 0]
    assert calls["1"]["output_tokens"] == pytest.approx(
        {"sample_count": 3, "mean": 20, "p50": 20, "p90": 28, "p95": 29}
    )
    assert [calls[index]["interarrival_ms"]["mean"] for index in calls] == [4000, 50, 0]
    assert [calls[index]["latency_sensitivity"] for index in calls] == [4, 1, 1]
    assert node["predictions_any_index"]["output_tokens"]["sample_count"] == 6


def test_sub_agents_have_a_node_of_their_own(servecast):
    def call(at, seconds, output):
        return {"t": at, "type": "s", "model": "m", "in": 64, "out": output} | {
            "api_time": seconds,
            "hash_ids": [output],
        }

    child = {"t": 2, "type": "subagent", "agent_id": "a", "subagent_type": "Explore"}
    child |= {"duration_ms": 3000, "status": "completed", "requests": [call(2, 3, 7)]}
    play = {"id": "p", "models": ["m"], "block_size": 64, "hash_id_scope": "local"}
    save(servecast, "play.json", [play | {"requests": [call(0, 1, 5), child, call(9, 1, 6)]}])
    done = servecast("profile", "play.json", "--hints-out", "hints.json")
    assert done.returncode == 0, done.stderr
    callers = learnt(servecast)["root"]["children"]
    spawned = callers["agent"]["children"]["subagent"]["predictions_by_call_index"]["1"]
    keys = ["output_tokens", "remaining_calls", "interarrival_ms"]
    assert [spawned[key]["mean"] for key in keys] == [7, 1, 4000]
    own = callers["workflow"]["children"]["agent"]["predictions_any_index"]
    assert own["output_tokens"]["mean"] == 5.5


def test_the_oracle_tells_the_truth(servecast):
    assert seen(servecast, "oracle", CHATS, "reuse_after") == [2, 0, 1, 1, 0, 0]
    assert seen(servecast, "oracle", CHATS, "decode_cost") == [1, 1, 1, 2, 1, 1]
    assert seen(servecast, "oracle", CHATS, "iat_factor") == [0.6, 1, 0.6, 1.5, 1, 1]


def test_the_oracle_knows_synthetic_chats(servecast):
    lengths = {"new_input_tokens_per_turn": 8, "output_tokens_per_turn": 2}
    source = {"type": "synthetic-session", **lengths, "session": {"turns": 3}}
    load = {"type": "concurrency", "concurrency": 1}
    traffic = {"source": source, "load": load, "stop": {"sessions": 2}}
    assert seen(servecast, "oracle", [], "reuse_after", traffic=traffic) == [2, 1, 0] * 2


def test_a_file_gives_what_is_usual_and_the_saved_run_finds_it(servecast):
    learn(servecast, CHATS)
    assert seen(servecast, "hints.json", CHATS, "reuse_after") == [1, 1, 1, 1, 0, 1]
    assert f"{servecast.folder}/hints.json" in (servecast.folder / "out/resolved.yaml").read_text()


def test_none_withholds_the_hints_of_rows(servecast):
    rows = [row(0, [1], agent_hints={"prefix_id": "a", "total_requests": 5})]
    assert seen(servecast, "trace", rows, "reuse_after") == [4]
    assert seen(servecast, "none", rows, "reuse_after") == [0]


@pytest.mark.parametrize(
    ("hints", "pin", "reused"), [("trace", 0, 0), ("oracle", 0, 32), ("none", 5000, 0)]
)
def test_hints_decide_what_is_pinned(servecast, hints, pin, reused):
    scan = [row(100 * i, range(10 * i, 10 * i + 8)) for i in range(1, 6)]
    rows = [row(0, [1, 2], cache_ttl_ms=pin), *scan, row(900, [1, 2, 3])]
    predict(servecast, {"hints": hints}, rows, eviction_policy="priority")
    assert lines(servecast, "requests.jsonl")[-1]["reused_input_tokens"] == reused


def test_hints_that_nothing_reads_are_pointed_out(servecast):
    assert "router.hints changes nothing" in predict(servecast, {"hints": "oracle"}, CHATS).stdout


def test_only_a_trie_is_replaced(servecast):
    assert [learn(servecast, CHATS).returncode for _ in range(2)] == [0, 0]
    done = learn(servecast, CHATS, "past.jsonl")
    assert (done.returncode, "is not replaced" in done.stderr) == (2, True)
    assert len((servecast.folder / "past.jsonl").read_text().splitlines()) == len(CHATS)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"1.0"', '"2.0"', 'version must be "1.0"'),
        (
            '"mean": 20.0',
            '"mean": -1',
            "by_call_index.1.output_tokens.mean must be a number from 0",
        ),
        ('"2": {', '"two": {', "keyed by whole numbers"),
        ('"root": {', '"root": {}, "other": {', "a node with predictions"),
        ('"root": {', '"root": ', "line 6"),
    ],
)
def test_a_damaged_trie_is_refused_with_the_place(servecast, old, new, message):
    learn(servecast, CHATS)
    file = servecast.folder / "hints.json"
    file.write_text(file.read_text().replace(old, new, 1))
    done = predict(servecast, {**TRACED, "hints": "hints.json"}, CHATS)
    assert done.returncode == 2
    assert message in done.stderr


def test_a_misspelt_source_is_refused(servecast):
    done = predict(servecast, {"hints": "orcale"}, CHATS)
    assert "router.hints must be trace, none, oracle or a file" in done.stderr
