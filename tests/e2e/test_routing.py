"""Routers as a user meets them: keys, hints in trace rows, and what the results say."""

import json

import pytest

BLOCK = 16
KV = {"policy": "kv_router"}
ONE_AT_A_TIME = {**KV, "prefill_busy_threshold_frac": 0}


def row(ms, blocks, **more):
    """A prompt of these whole blocks and one token more, so that all of them can be hit."""
    lengths = {"input_length": len(blocks) * BLOCK + 1, "output_length": 2}
    return {"timestamp": ms, **lengths, "hash_ids": [*blocks, 0], **more}


@pytest.fixture
def predict(servecast):
    def run(router, rows, *flags, replicas=2, engine=None, sections=None, **kv_cache):
        (servecast.folder / "trace.jsonl").write_text("\n".join(map(json.dumps, rows)))
        worker = {
            "parallelism": {"replicas": replicas},
            "timing": {"type": "fixed", "prefill_ms": 40, "decode_ms": 10},
            "kv_cache": {
                "block_size": BLOCK,
                "capacity": {"type": "fixed", "blocks": 24},
                **kv_cache,
            },
        }
        engine = engine or {}
        roles = ["prefill", "decode"] if "mode" in engine else ["aggregated"]
        document = {
            "engine": {
                "model": "meta-llama/Meta-Llama-3.1-8B",
                "hardware": "h200_sxm",
                "workers": dict.fromkeys(roles, worker),
                **engine,
            },
            "traffic": {
                "source": {"type": "trace", "paths": ["trace.jsonl"], "block_size": BLOCK},
                "load": {"type": "trace_timestamps"},
            },
            "router": router,
            **(sections or {}),
        }
        (servecast.folder / "run.yaml").write_text(json.dumps(document))
        saving = ["--output-dir", "out", "--overwrite", "--capture-per-request"]
        done = servecast("predict", "-c", "run.yaml", *saving, *flags)
        if done.returncode == 0:
            done.report = json.loads((servecast.folder / "out/prediction.json").read_text())
            done.rows = done.report["per_request"]
        return done

    return run


def column(done, key):
    assert done.returncode == 0, done.stderr
    return [row[key] for row in done.rows]


def routes(done, key):
    return [history[0][key] for history in column(done, "routing_history")]


def test_the_flag_chooses_a_policy_and_the_saved_run_repeats(predict, servecast):
    rows = [row(100 * i, [i % 3 + 1] * 4) for i in range(12)]
    done = predict({}, rows, "--router", "kv_router", replicas=4)
    assert column(done, "reused_input_tokens") == [0] * 3 + [64] * 9
    assert routes(done, "selected_overlap_blocks") == [0] * 3 + [4] * 9
    assert done.report["router"]["selected_overlap_ratio"] == pytest.approx(9 * 64 / (12 * 65))
    assert sum(done.report["router"]["requests_by_worker"]["aggregated"]) == 12
    assert "kv_router" in done.stdout
    flags = ["--format", "json", "--capture-per-request", "--output-dir", "again"]
    again = servecast("predict", "-c", "out/resolved.yaml", *flags)
    assert json.loads(again.stdout)["per_request"] == done.rows


def test_round_robin_reports_as_before(predict):
    done = predict({"policy": "round_robin"}, [row(0, [1]), row(100, [1])])
    assert routes(done, "selected_overlap_blocks") == [None, None]
    assert "router" not in done.report


def test_the_dynamo_stack_nests_the_report(predict, servecast):
    done = predict(KV, [row(0, [1])], "--stack", "dynamo")
    assert done.report["summary"]["completed_requests"] == 1
    assert done.report["planner"] is None
    assert done.report["coverage"] == {
        "capture_per_request": True,
        "capture_planner_details": False,
        "per_request_records": 1,
    }
    assert servecast("report", "out").returncode == 0


@pytest.mark.parametrize(("lag", "seen"), [(0, [0, 0, 4]), (5, [0, 0, 4]), (6, [0, 0, 0])])
def test_a_store_is_seen_when_its_pass_has_ended_and_the_lag_is_over(predict, lag, seen):
    rows = [row(ms, [1, 2, 3, 4]) for ms in (0, 39, 45)]
    done = predict({**KV, "kv_event_lag_ms": lag}, rows)
    assert routes(done, "best_available_overlap_blocks") == seen


def test_the_index_hears_of_what_decoding_evicts(predict):
    rows = [row(0, range(1, 11)), row(100, [20], output_length=340), row(3000, range(1, 11))]
    done = predict(KV, rows, replicas=1)
    # By then it has generated 286 tokens, and holds 19 of the 24 blocks.
    assert routes(done, "selected_overlap_blocks")[-1] == 5


def test_each_pool_has_a_router(predict):
    rows = [row(0, [1, 2]), row(500, [1, 2])]
    done = predict(KV, rows, engine={"mode": "disaggregated"})
    assert column(done, "prefill_route_overlap_tokens") == [0, 32]
    assert column(done, "decode_route_overlap_tokens") == [0, 0]


def test_a_queue_orders_sheds_and_reports_by_class(predict):
    classes = [
        {"name": "gold", "quantum": 100},
        {"name": "bulk", "quantum": 1, "request_queue_limit_per_worker": 1},
    ]
    names = ["bulk", "bulk", "bulk", "gold"]
    rows = [row(i, [i + 1], policy_class=name) for i, name in enumerate(names)]
    done = predict({**ONE_AT_A_TIME, "policy_classes": classes}, rows, replicas=1)
    assert column(done, "rejection_reason") == [None, None, "router_queue_full", None]
    assert done.rows[2]["routing_history"] == []
    route = done.rows[3]["routing_history"][0]
    assert (route["outcome"], route["queue_entered_at_ms"]) == ("queued", 3)
    assert (route["released_at_ms"], route["queue_wait_ms"]) == (40, 37)
    by_class = {entry["name"]: entry["router"] for entry in done.report["classes"]}
    assert (by_class["bulk"]["shed_requests"], by_class["gold"]["max_queue_wait_ms"]) == (1, 37)
    assert "shed" in done.stdout


def test_edf_takes_its_deadline_from_the_sla(predict):
    router = {**ONE_AT_A_TIME, "queue_policy": "edf", "controlled_delay": True}
    sections = {"evaluation": {"sla": {"ttft_ms": 25}}}
    done = predict(router, [row(0, [1]), row(1, [2])], replicas=1, sections=sections)
    assert column(done, "rejection_reason") == [None, "router_deadline"]
    assert done.rows[1]["terminal_time_ms"] == 26


@pytest.mark.parametrize(
    "urgent",
    [
        {"priority": 5},
        {"latency_sensitivity": 5},
        {"agent_hints": {"strict_priority": 1}},
        {"nvext": {"agent_hints": {"priority": 5}}},
        {"nvext": {"annotations": ["latency_sensitivity:5", "latency_sensitivity:0"]}},
        {"agent_hints": {"prefix_id": "a", "latency_sensitivity": 5, "priority": 995}},
    ],
)
def test_urgency_in_any_form_jumps_the_queue(predict, urgent):
    calm = {"agent_hints": {"prefix_id": "b", "latency_sensitivity": 1, "priority": 999}}
    rows = [row(0, [1]), row(1, [2], **calm), row(2, [3], **urgent)]
    first_tokens = column(predict(ONE_AT_A_TIME, rows, replicas=1), "first_token_ms")
    assert first_tokens[2] < first_tokens[1]


def test_hints_in_nvext_pin_a_prompt(predict):
    def reuse(**hint):
        scan = [row(100 * i, range(10 * i, 10 * i + 8)) for i in range(1, 6)]
        rows = [row(0, [1, 2], **hint), *scan, row(900, [1, 2])]
        done = predict({}, rows, replicas=1, eviction_policy="priority")
        return column(done, "reused_input_tokens")[-1]

    assert (reuse(), reuse(nvext={"cache_control": {"ttl": "3s"}})) == (0, 32)


def test_a_prefix_id_is_a_session_to_affinity(predict):
    rows = [row(100 * i, [i + 1], prefix_id=name) for i, name in enumerate("aabba")]
    done = predict({"session_affinity": {"ttl_seconds": 60}}, rows, replicas=4)
    assert routes(done, "logical_worker_id") == [0, 0, 1, 1, 0]


def test_the_bandit_traces_the_hints_that_it_could_read(predict, servecast):
    hints = {"prefix_id": "a", "total_requests": 3, "osl": "High", "iat": 50}
    bad = {"prefix_id": "a", "total_requests": -1, "osl": "huge"}
    rows = [row(0, [1], agent_hints=hints), row(100, [1], agent_hints=bad), row(200, [1], nvext=7)]
    router = {"policy": "thompson_nat", "thompson_nat": {"debug": {"traces_enabled": True}}}
    done = predict(router, rows)
    assert done.report["router"]["malformed_hints"] == 3
    assert "3 of the trace's hints" in done.stdout
    text = (servecast.folder / "out/router_traces.jsonl").read_text()
    lines = [json.loads(line) for line in text.splitlines()]
    assert [line["kind"] for line in lines] == ["decision", "feedback"] * 3
    seen = [line["workers"]["0"] for line in lines[0:4:2]]
    keys = ["decode_cost", "iat_factor", "reuse_after"]
    assert [[worker[key] for key in keys] for worker in seen] == [[3, 1.5, 2], [2, 1, 0]]


@pytest.mark.parametrize("backend", ["vllm", "sglang"])
def test_kvcr_pulls_a_prefix_from_a_busy_peer(predict, backend):
    prompt = [1, 2, 3, 4]
    busy = row(100, [*prompt, *range(30, 40)], output_length=100)
    rows = [row(0, prompt), busy, row(505, prompt)]
    tiers = {"host_offload": {"num_host_blocks": 100}, "bytes_per_token": 62_500}
    done = predict(KV, rows, engine={"backend": backend}, kvcr={"bandwidth_gbps": 1}, **tiers)
    assert routes(done, "overlap_regret_blocks") == [0, 0, 4]
    assert done.rows[-1]["first_admission_host_reused_input_tokens"] == 64
    kvcr = done.report["kvcr"]
    assert (kvcr["pulls"], kvcr["blocks"]) == ({"success": 1, "partial": 0}, 4)
    assert (kvcr["loaded_blocks"], kvcr["bytes"]) == (4, 4e6)
    assert 0 < kvcr["source_wait_ms"] < 10
    assert kvcr["remote_deliver_ms"] == pytest.approx(kvcr["source_wait_ms"] + 1 + 4)
    alone = predict(KV, rows, engine={"backend": backend}, **tiers)
    assert column(alone, "reused_input_tokens")[-1] == 0


@pytest.mark.parametrize(
    ("router", "message"),
    [
        ({"policy": "kv_ruoter"}, "did you mean kv_router?"),
        ({"temperature": 0.5}, "applies only to policy kv_router"),
        ({**KV, "prefill_load_scale": -1}, "must be a number from 0 to"),
        ({**KV, "host_cache_hit_weight": 2}, "from 0 to 1,"),
        ({**KV, "use_kv_events": False, "kv_event_lag_ms": 5}, "hears KV events"),
        ({"queue_policy": "wspt"}, "prefill_busy_threshold_frac"),
        ({**ONE_AT_A_TIME, "controlled_delay": True}, "needs queue_policy edf"),
        ({**ONE_AT_A_TIME, "queue_policy": "edf"}, "no request has a deadline"),
        ({"policy_classes": [{"name": "a", "quantum": 1}]}, "requests queue only once"),
        ({**ONE_AT_A_TIME, "policy_classes": [{"name": "gold"}]}, "quantum is required"),
        ({**ONE_AT_A_TIME, "policy_classes": [{"name": "a", "quantum": 1}]}, "lacks gold"),
        ({**ONE_AT_A_TIME, "policy_classes": [{"name": "gold", "quantum": 1}] * 2}, "repeats"),
        ({"policy": "thompson_nat", "thompson_nat": {"lints": {"forget_rate": 2}}}, "at most 1"),
    ],
)
def test_a_bad_key_is_refused_with_its_cause(predict, router, message):
    done = predict(router, [row(0, [1], policy_class="gold")])
    assert done.returncode == 2
    assert message in done.stderr
    assert "run.yaml:1: router" in done.stderr


def test_a_misspelt_hint_is_counted(predict):
    hints = {"latency_sensitivty": 3, "speculative_prefill": True, "osl": 5}
    done = predict({"policy": "thompson"}, [row(0, [1], agent_hints=hints)])
    assert done.report["router"]["malformed_hints"] == 1


@pytest.mark.parametrize("folder", ["traces", "./out/"])
def test_the_bandit_traces_to_the_folder_that_it_is_given(predict, servecast, folder):
    debug = {"traces_enabled": True, "trace_dir": folder, "buffer_size": 4}
    rows = [row(100 * i, [1]) for i in range(3)]
    predict({"policy": "thompson_nat", "thompson_nat": {"debug": debug}}, rows)
    (written,) = servecast.folder.glob("*/router_traces.jsonl")
    assert written.parent == servecast.folder / folder
    assert len(written.read_text().splitlines()) == 6
