"""Agent runs, from the configuration to the results. A prefill takes 40 ms and a decode 10."""

import json

import pytest

HEADER = {
    "schema": "dynamo.agentic_mooncake",
    "version": 2,
    "block_size": 16,
    "hash_id_scope": "local",
    "source": {"format": "test", "digest": "none"},
}
WORKER = {
    "timing": {"type": "fixed", "prefill_ms": 40, "decode_ms": 10},
    "kv_cache": {"block_size": 16, "capacity": {"type": "fixed", "blocks": 500}},
}


def node(name, at=0, after=None, blocks=2, out=3, session="main", relation="sequence", **more):
    """The first letter of `name` is its play. `after` maps what it waits for to a delay."""
    edges = [
        {"request_id": other, "trigger": "completion", "delay_ms": delay, "relation": relation}
        for other, delay in (after or {}).items()
    ]
    return {
        "request_id": name,
        "play_id": name[0],
        "session_id": session,
        "model": "m",
        "input_length": 16 * blocks,
        "output_length": out,
        "hash_ids": list(range(blocks)),
        "not_before_ms": at,
        "recorded_api_time_ms": 100,
        "dependencies": edges,
        **more,
    }


def cut(at, play="p"):
    selections = [{"source_play_id": play, "t_star_ms": at}]
    snapshot = {"seed": 1, "initial_selections": selections, "corpus_cursor": 1}
    return {"agentic_lanes": 1, "agentic_snapshot": snapshot}


CHAIN = [
    node("p0"),
    node("p1", 1000, {"p0": 900}, blocks=3),
    node("p2", 2000, {"p1": 900}, blocks=4),
]


@pytest.fixture
def run(servecast):
    def finished(nodes, load=None, *flags, header=(HEADER,), **engine):
        lines = [json.dumps(row) for row in [*header, *nodes]]
        (servecast.folder / "trace.jsonl").write_text("\n".join(lines))
        engine = {"model": "Qwen/Qwen3-8B", "hardware": "h200_sxm", **engine}
        document = {
            "engine": {"workers": {"aggregated": WORKER}, **engine},
            "traffic": {"source": {"paths": ["trace.jsonl"]}, "load": load or {}},
        }
        (servecast.folder / "in.yaml").write_text(json.dumps(document))
        saving = ["--output-dir=out", "--overwrite", "--capture-per-request"]
        return servecast("predict", "-c", "in.yaml", *saving, *flags)

    return finished


@pytest.fixture
def predict(servecast, run):
    def report_of(*args, status=0, **engine):
        result = run(*args, **engine)
        assert result.returncode == status, result.stderr
        report = json.loads((servecast.folder / "out" / "prediction.json").read_text())
        return {**report, "answer": " ".join(result.stdout.split())}

    return report_of


def column(report, key):
    return [row[key] for row in report["per_request"]]


def test_rows_are_in_order_of_request_id_and_name_their_lineage(predict):
    kid = node("pa", after={"pz": 5}, session="kid", relation="spawn", metadata={"k": [1]})
    first, second = predict([node("pz"), kid])["per_request"]
    assert (first["arrival_time_ms"], second["arrival_time_ms"]) == (65, 0)
    assert first["metadata"] == {"k": [1]}
    assert first["agentic"]["parent_id"] == first["agentic"]["root_id"] == "pz"
    assert first["agentic"]["lineage"]["parent_conversation_id"] == "main"
    assert "parent_conversation_id" not in second["agentic"]["lineage"]


def test_keys_of_rows_are_sorted(servecast, predict):
    tags = {"priority": 2, "strict_priority": 1, "policy_class": "x", "metadata": {"a": 1}}
    predict([node("p0", **tags)], {**cut(0), "agentic_warmup": True})
    row = json.loads((servecast.folder / "out" / "requests.jsonl").read_text())
    assert tags.items() <= row.items()
    assert list(row) == sorted(row)
    assert list(row["agentic"]) == sorted(row["agentic"])


def test_concurrency_is_a_number_of_lanes(predict):
    report = predict([node("p0"), node("q0"), node("r0")], {"concurrency": 2})
    assert report["agentic_lanes"] == 2
    assert column(report, "arrival_time_ms") == [0, 0, 60]


def test_speedup_divides_floors_and_waits(predict):
    assert column(predict(CHAIN, {"speedup": 10}), "arrival_time_ms") == [0, 150, 300]


def test_a_time_cap_leaves_plays_incomplete(predict):
    cap = ["--set", "traffic.stop.max_virtual_time_seconds=1.02"]
    report = predict([*CHAIN, node("q0")], None, *cap)
    assert [play["status"] for play in report["agentic_play_outcomes"]] == [
        "incomplete",
        "completed",
    ]
    assert "1 of 2 plays completed" in report["answer"]


def test_a_time_cap_counts_from_the_barrier(predict):
    cap = ["--set", "traffic.stop.max_virtual_time_seconds=0.2"]
    report = predict(CHAIN, {**cut(950), "agentic_warmup": True}, *cap)
    assert report["agentic_phases"]["profile_start_ms"] == 440
    assert column(report, "terminal_time_ms") == [110]
    assert report["decode_worker_seconds"] == pytest.approx(0.2)


def test_the_answer_says_why_a_play_failed(predict):
    report = predict(CHAIN, context_length=48)
    assert report["agentic_play_outcomes"][0]["failure_request_id"] == "p1"
    assert "1 of 1 play failed at a rejected request, so 1 request" in report["answer"]
    assert "engine.context_length=67" in report["answer"]  # for p2, which was never sent


def test_copies_of_a_play_share_no_tokens(predict):
    report = predict(CHAIN[:1], {**cut(0), "agentic_profile": {"duration_seconds": 0.15}})
    assert column(report, "reused_input_tokens") == [0, 0, 0]
    assert len(set(column(report, "session_id"))) == 3


def test_seeded_cuts_lie_in_the_middle_half(predict):
    def cuts(seed):
        report = predict(CHAIN, {"agentic_lanes": 20, "agentic_snapshot": {"seed": seed}})
        return [snapshot["t_star_ms"] for snapshot in report["agentic_snapshots"]]

    first = cuts(1)
    assert len(set(first)) == 20
    assert all(500 <= at <= 1500 for at in first)
    assert cuts(1) == first != cuts(2)


@pytest.mark.parametrize("backend", ["vllm", "sglang", "trtllm"])
@pytest.mark.parametrize("mode", ["aggregated", "disaggregated"])
def test_a_warmup_fills_the_cache_and_is_not_measured(predict, backend, mode):
    roles = ["aggregated"] if mode == "aggregated" else ["prefill", "decode"]
    engine = {"backend": backend, "mode": mode, "workers": dict.fromkeys(roles, WORKER)}
    report = predict(CHAIN, {**cut(1400), "agentic_warmup": True}, **engine)
    phases = report["agentic_phases"]
    assert [row["phase"] for row in phases["requests"]] == ["primer"] + 10 * ["warmup"]
    assert phases["profile_start_ms"] >= phases["requests"][-1]["quiescent_at_ms"] > 0
    assert (report["num_requests"], report["committed_prefill_tokens"]) == (1, 16)
    assert column(report, "arrival_time_ms") == column(report, "first_admit_ms") == [600]
    assert column(report, "first_admission_reused_input_tokens") == [48]


def test_a_rejected_primer_aborts_the_run(predict):
    report = predict(CHAIN, {**cut(1400), "agentic_warmup": True}, context_length=40, status=1)
    assert report["agentic_phases"]["phase"] == "aborted"
    assert report["agentic_phases"]["profile_start_ms"] is None
    assert "preparation aborted" in report["diagnostic"]
    assert "engine.context_length=67" in report["diagnostic"]


def test_a_profile_cancels_what_outlasts_its_grace(predict):
    nodes = [node("p0"), node("p1", after={"p0": 0}, out=500), node("p2", after={"p1": 0})]
    profile = {"duration_seconds": 1, "response_grace_seconds": 0.055}
    report = predict(nodes, {**cut(0), "agentic_profile": profile})
    assert column(report, "terminal_status") == ["completed", "canceled"]
    assert column(report, "terminal_time_ms") == [60, 1055]
    assert column(report, "output_length") == [3, 96]
    assert report["agentic_profile"]["never_issued_requests"] == 1
    assert report["decode_worker_seconds"] == pytest.approx(1.055)
    assert "1 request still in flight" in report["answer"]


def test_a_plays_idle_cap_pulls_its_next_request_forward(predict):
    profile = {"duration_seconds": 0.55, "tree_idle_cap_seconds": 0.2}
    report = predict(CHAIN, {**cut(0), "agentic_profile": profile})
    assert column(report, "arrival_time_ms") == [0, 260, 520]
    assert [shift["shifted_by_ms"] for shift in report["agentic_profile"]["idle_shifts"]] == [
        700
    ] * 2


def test_in_a_profile_only_a_request_that_waits_for_history_keeps_its_floor(predict):
    nodes = [
        node("p0"),
        node("p1", 200, {"p0": 0}),
        node("p2", 900, {"p0": 0, "p1": 0}),
        node("p3", 5000, {"p2": 10}),
    ]
    report = predict(nodes, {**cut(150), "agentic_profile": {"duration_seconds": 0.83}})
    assert column(report, "arrival_time_ms") == [50, 750, 820]


def test_resolved_yaml_repeats_the_run(servecast, predict):
    load = {**cut(1400), "agentic_warmup": True, "agentic_profile": {"duration_seconds": 5}}
    report = predict(CHAIN, load)
    again = servecast("predict", "-c", "out/resolved.yaml", "--output-dir=again", "--format=json")
    assert (
        json.loads(again.stdout)["agentic_lifecycle_digest"] == report["agentic_lifecycle_digest"]
    )


def test_an_empty_profile_lasts_an_hour(predict):
    report = predict(CHAIN, {**cut(0), "agentic_profile": {}})
    assert report["agentic_profile"]["admission_cutoff_ms"] == 3_600_000


def test_a_profile_that_cannot_advance_is_an_error(run):
    result = run(CHAIN, {**cut(0), "agentic_profile": {}}, context_length=20)
    assert result.returncode == 1
    assert "every play ends as it starts" in result.stderr


@pytest.mark.parametrize(
    ("load", "words"),
    [
        ({"agentic_snapshot": {"seed": 1}}, "needs traffic.load.agentic_lanes"),
        ({"agentic_lanes": 1, "agentic_snapshot": {}}, "seed is required"),
        ({"agentic_lanes": 1, "agentic_warmup": True}, "only to an agentic_snapshot"),
        ({"agentic_lanes": 1, "agentic_profile": {}}, "needs an agentic_snapshot"),
        ({**cut(0), "agentic_lanes": 2}, "an entry for each lane"),
        (cut(0, play="x"), "no play with the source_play_id x"),
        (cut(2001), "start from 0 to 2000 ms"),
    ],
)
def test_keys_that_disagree_are_refused(run, load, words):
    result = run(CHAIN, load)
    assert result.returncode == 2
    assert words in result.stderr


def test_lanes_need_a_trace_of_agents(run):
    rows = [{"timestamp": 0, "input_length": 16, "output_length": 2, "hash_ids": [1]}]
    result = run(rows, {"agentic_lanes": 2}, header=())
    assert result.returncode == 2
    assert "agentic_lanes needs a trace of agents" in result.stderr


TIERED = {
    "timing": WORKER["timing"],
    "kv_cache": {
        "block_size": 16,
        "capacity": {"type": "fixed", "blocks": 12},
        "host_offload": {"num_host_blocks": 100, "scope": "cluster_shared"},
    },
}


def test_a_play_that_was_evicted_comes_back_from_the_host(predict):
    other = node("q0", 500, blocks=11, hash_ids=list(range(50, 61)))
    nodes = [node("p0", blocks=8), other, node("p1", 1000, {"p0": 0}, blocks=9)]
    report = predict(nodes, workers={"aggregated": TIERED})
    assert column(report, "first_admission_host_reused_input_tokens") == [0, 128, 0]
    assert column(report, "first_admission_g1_reused_input_tokens") == [0, 0, 0]
    assert report["kv_efficiency_score"] == pytest.approx(0.75 * 8 / 28)
    assert report["g2_domains"] == [
        {"capacity_blocks": 100, "resident_blocks": 20, "used_blocks": 20}
    ]


def test_classes_of_a_trace_have_their_own_results(predict):
    nodes = [node("p0", policy_class="chat"), node("q0", 500, out=30, policy_class="batch")]
    classes = json.dumps([{"name": "batch", "sla": {"e2e_ms": 100}}])
    report = predict(nodes, None, "--set", f"traffic.classes={classes}")
    batch, chat = report["classes"]
    assert (batch["name"], batch["goodput_completed_requests"]) == ("batch", 0)
    assert (chat["name"], chat["mean_e2e_latency_ms"]) == ("chat", 60)


def test_kv_events_count_from_the_start_of_the_warmup(servecast, predict):
    report = predict(CHAIN, {**cut(1400), "agentic_warmup": True}, "--capture-kv-events")
    events = (servecast.folder / "out" / "kv-events.jsonl").read_text().splitlines()
    barrier_ms = report["agentic_phases"]["profile_start_ms"]
    first_token_ms = report["per_request"][0]["first_token_ms"]
    assert [json.loads(event)["at_ms"] for event in events] == [40, barrier_ms + first_token_ms]
