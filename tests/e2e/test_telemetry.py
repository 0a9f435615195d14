"""Telemetry and the Chrome trace. A prefill takes 40 ms and a decode 10."""

import collections
import json
import re
import resource
from pathlib import Path

import pytest
from test_agents import CHAIN, HEADER, WORKER, cut, node

EXAMPLES = Path(__file__).resolve().parents[2] / "examples"
BACKENDS = ["vllm", "sglang", "trtllm"]
STREAMS = ["requests", "samples", "lifecycle"]
WARMED = {**cut(1400), "agentic_warmup": True}
SMALL = ["--model=Qwen/Qwen3-8B", "--hardware=h200", "--isl=100", "--osl=50", "--requests=40"]


def row(at_ms, blocks, out, **more):
    lengths = {"input_length": 16 * len(blocks), "output_length": out}
    return {"timestamp": at_ms, **lengths, "hash_ids": blocks, **more}


def worker(blocks=500, replicas=1, **kv_cache):
    capacity = {"capacity": {"type": "fixed", "blocks": blocks}}
    return {
        **WORKER,
        "kv_cache": {**WORKER["kv_cache"], **capacity, **kv_cache},
        "parallelism": {"replicas": replicas},
    }


def lines(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


class Run:
    def __init__(self, folder):
        self.report = json.loads((folder / "prediction.json").read_text())
        self.manifest = self.report["telemetry"]
        self.requests, self.samples, self.lifecycle = (
            lines(folder / self.manifest["artifacts"][name]) for name in STREAMS
        )
        self.events = json.loads((folder / "trace.json").read_text())["traceEvents"]
        counts = {name: len(getattr(self, name)) for name in STREAMS}
        assert self.manifest["record_counts"] == counts
        assert [s["sample_ordinal"] for s in self.samples] == list(range(len(self.samples)))
        self.passes, self.spans = slices(self.events)

    def traffic(self, key):
        return [sample["traffic"][key] for sample in self.samples]

    def gauge(self, key):
        return [sample["decode_scheduler_metrics"][0][key] for sample in self.samples]

    def instants(self):
        return [(s["kind"], s["phase"], s["sampled_at_ms"]) for s in self.samples]


def slices(events):
    """Passes and nested spans as (name, start in ms, end in ms, args), if they are well formed."""
    named = {(e["name"], e["pid"], e["tid"]) for e in events if e["ph"] == "M"}
    passes, spans = [], []
    free_at, stacks = collections.Counter(), collections.defaultdict(list)
    for e in sorted((e for e in events if e["ph"] != "M"), key=lambda e: e["ts"]):
        assert ("process_name", e["pid"], e["pid"]) in named
        if e["ph"] == "X":
            assert ("thread_name", e["pid"], e["tid"]) in named
            assert e["ts"] >= free_at[e["tid"]], "the slices of a thread overlap"
            free_at[e["tid"]] = e["ts"] + e["dur"]
            passes.append((e["name"], e["ts"] / 1000, free_at[e["tid"]] / 1000, e["args"]))
        elif e["ph"] == "b":
            stacks[e["pid"], e["cat"], e["id2"]["local"]].append(e)
        elif e["ph"] == "e":
            begin = stacks[e["pid"], e["cat"], e["id2"]["local"]].pop()
            assert begin["name"] == e["name"]
            spans.append((e["name"], begin["ts"] / 1000, e["ts"] / 1000, begin.get("args")))
    assert not any(stacks.values())
    return passes, spans


@pytest.fixture
def capture(servecast):
    def run(rows, load=None, every=25, stop=None, status=0, router=None, **engine):
        header = [HEADER] if "play_id" in rows[0] else []
        (servecast.folder / "trace.jsonl").write_text("\n".join(map(json.dumps, header + rows)))
        source = {"paths": ["trace.jsonl"], **({} if header else {"block_size": 16})}
        engine = {"model": "Qwen/Qwen3-8B", "hardware": "h200_sxm", **engine}
        document = {
            "engine": {"workers": {"aggregated": worker()}, **engine},
            "traffic": {"source": source, "load": load or {}, "stop": stop or {}},
        }
        if router:
            document["router"] = router
        (servecast.folder / "in.yaml").write_text(json.dumps(document))
        flags = ["--capture-telemetry", f"--telemetry-sample-interval-ms={every}", "--export-trace"]
        flags += ["--output-dir=out", "--overwrite", "--capture-per-request"]
        done = servecast("predict", "-c", "in.yaml", *flags)
        assert done.returncode == status, done.stderr
        return Run(servecast.folder / "out")

    return run


def test_one_request_sample_by_sample(capture):
    run = capture([row(0, [1, 2], 8)])  # tokens at 40, 50 ... 110
    assert run.instants() == [
        ("baseline", "profile", 0),
        *[("periodic", "profile", at) for at in (25, 50, 75, 100)],
        ("final", "profile", 110),
    ]
    assert run.traffic("duration_s") == [0, 0.025, 0.025, 0.025, 0.025, 0.01]
    assert run.traffic("arriving_requests") == [0, 1, 0, 0, 0, 0]
    assert run.traffic("committed_prefill_tokens") == [0, 0, 32, 0, 0, 0]
    assert run.traffic("delivered_output_tokens") == [0, 0, 2, 2, 3, 1]
    assert run.traffic("avg_accept_length") == [None, None, 1, 1, 1, 1]
    assert run.traffic("avg_ttft_ms") == [*5 * [None], 40]
    assert run.traffic("avg_itl_ms") == [*5 * [None], 10]
    assert run.gauge("running_requests") == [1, 1, 1, 1, 1, 0]
    assert run.gauge("active_blocks") == [2, 2, 3, 3, 3, 0]
    assert run.gauge("inactive_blocks") == [0, 0, 0, 0, 0, 2]
    assert run.samples[1]["decode_interval_metrics"] == {
        "native_prefix_cache_lookup": {"query_count": 1, "queried_tokens": 32, "matched_tokens": 0},
        "cache_hit_tokens": None,
        "cache_total_tokens": None,
        "preemptions": 0,
    }
    assert (run.samples[1]["host_caches"], run.lifecycle) == ([], [])
    assert run.manifest["phase_boundaries"] == [
        {"phase": "profile", "start_ms": 0, "end_ms": 110, "completion_status": "completed"}
    ]
    assert [(*p[:3], p[3].get("passes")) for p in run.passes] == [
        ("prefill", 0, 40, None),
        ("decode", 40, 110, 7),
    ]
    spans = [span[:3] for span in run.spans]
    assert spans == [("prefill", 0, 40), ("decode", 40, 110), ("request", 0, 110)]


def test_a_run_that_ends_on_the_grid_has_no_final_sample(capture):
    assert capture([row(0, [1], 2)]).instants()[-1] == ("periodic", "profile", 50)


def test_a_blocked_request_is_looked_up_in_every_pass(capture):
    rows = [row(0, [1, 2], 10), row(1, [3, 4, 5], 1)]
    run = capture(rows, every=1000, workers={"aggregated": worker(4)})
    # The first once; the second before each of the nine decodes, and when it is admitted.
    lookups = run.samples[-1]["decode_interval_metrics"]["native_prefix_cache_lookup"]
    assert lookups == {"query_count": 11, "queried_tokens": 32 + 10 * 48, "matched_tokens": 0}


def test_sglang_counts_cached_pages_as_active_and_measures_its_own_reuse(capture):
    run = capture([row(0, [1, 2], 1), row(100, [1, 2, 3], 1)], every=90, backend="sglang")
    metrics = [sample["decode_interval_metrics"] for sample in run.samples]
    reuse = [(m["cache_hit_tokens"], m["cache_total_tokens"]) for m in metrics]
    assert reuse == [(None, None), (0, 32), (32, 48)]
    assert not any(m["native_prefix_cache_lookup"] for m in metrics)
    assert (run.gauge("active_blocks")[-1], run.gauge("inactive_blocks")[-1]) == (3, 0)


def test_tokens_are_delivered_when_the_detokenizer_is_done(capture):
    run = capture([row(0, [1], 6)], every=50, detokenization={"base_ms": 20})  # 60, 80 ... 160
    assert run.traffic("delivered_output_tokens") == [0, 0, 3, 2, 1]
    assert run.passes[-1][:3] == ("decode", 40, 90)


def test_accept_length_counts_drafts_beyond_the_last_token(capture):
    speculation = {"kind": "ngram", "num_speculative_tokens": 3, "acceptance_rates": [1, 1, 1]}
    run = capture([row(0, [1], 7)], every=1000, speculation=speculation)
    assert run.traffic("avg_accept_length")[-1] == 4
    assert run.traffic("accept_length_forward_count")[-1] == 2
    assert run.traffic("delivered_output_tokens")[-1] == 7


def test_a_time_cap_keeps_the_tokens_of_unfinished_requests(capture):
    run = capture([row(0, [1], 1), row(0, [2], 500)], stop={"max_virtual_time_seconds": 0.205})
    assert run.manifest["completion_status"] == "time_limited"
    assert run.instants()[-1] == ("final", "profile", 205)
    assert sum(run.traffic("delivered_output_tokens")) == 1 + 17
    assert len(run.requests) == 1
    assert run.passes[-1][:3] == ("decode", 40, 200)
    assert run.spans[-1][3]["status"] == "unfinished"


@pytest.mark.parametrize("every", [100, 110])
def test_the_barrier_ends_a_phase_and_keeps_the_grid(capture, every):
    run = capture(CHAIN, WARMED, every=every)
    assert run.manifest["profile_start_ms"] == 440
    assert [i for i in run.instants() if i[0] != "periodic"][:3] == [
        ("baseline", "preparation", 0),
        ("final", "preparation", 440),
        ("baseline", "profile", 440),
    ]
    periodic = [at for kind, _, at in run.instants() if kind == "periodic"]
    assert periodic == list(range(every, 1101, every))
    phases = [(p["phase"], p["start_ms"], p["end_ms"]) for p in run.manifest["phase_boundaries"]]
    assert phases == [("preparation", 0, 440), ("profile", 440, 1100)]
    arrivals = collections.Counter()
    for sample in run.samples:
        arrivals[sample["phase"]] += sample["traffic"]["arriving_requests"]
    assert arrivals == {"preparation": 11, "profile": 1}

    assert [r["phase"] for r in run.requests] == ["primer", *10 * ["warmup"], "profile"]
    (measured,) = run.report["per_request"]
    times = ["arrival_time", "dispatched_at", "first_admit", "first_token", "last_token"]
    shifted = {f"{key}_ms": measured[f"{key}_ms"] + 440 for key in [*times, "terminal_time"]}
    history = [{**measured["admission_history"][0], "at_ms": 1040}]
    assert run.requests[-1] == measured | shifted | {
        "admission_history": history,
        "phase": "profile",
    }

    assert [event["ordinal"] for event in run.lifecycle] == list(range(37))
    last = [
        (e["event"], e["at_ms"], e.get("status"), e["request_uuid"]) for e in run.lifecycle[-4:]
    ]
    assert last == [
        ("dispatch", 1040, None, measured["uuid"]),
        ("causal_terminal", 1100, "completed", measured["uuid"]),
        ("quiescent", 1100, None, measured["uuid"]),
        ("play_quiescent", 1100, None, None),
    ]
    assert run.lifecycle[-2]["agentic"] == measured["agentic"]
    assert run.spans[-1][:3] == ("request", 1040, 1100)


def test_an_aborted_preparation_has_no_profile(capture):
    run = capture(CHAIN, WARMED, context_length=40, status=1)
    assert run.manifest["completion_status"] == "preparation_aborted"
    assert run.manifest["profile_start_ms"] is None
    (phase,) = run.manifest["phase_boundaries"]
    assert (phase["phase"], phase["completion_status"]) == ("preparation", "aborted")
    assert [(r["phase"], r["terminal_status"]) for r in run.requests] == [("primer", "rejected")]
    assert {sample["phase"] for sample in run.samples} == {"preparation"}
    assert sum(run.traffic("arriving_requests")) == 1
    assert sum(run.traffic("completed_requests")) == 0


def test_a_canceled_request_counts_its_tokens_and_no_completion(capture):
    nodes = [node("p0"), node("p1", after={"p0": 0}, out=500), node("p2", after={"p1": 0})]
    profile = {"duration_seconds": 1, "response_grace_seconds": 0.055}
    run = capture(nodes, {**cut(0), "agentic_profile": profile})
    assert run.manifest["completion_status"] == "server_unsettled"
    assert [r["terminal_status"] for r in run.requests] == ["completed", "canceled"]
    assert sum(run.traffic("delivered_output_tokens")) == 3 + 96
    assert sum(run.traffic("completed_requests")) == 1


@pytest.mark.parametrize("scope", ["dp_rank_local", "cluster_shared"])
def test_a_shared_host_pool_is_sampled_once(capture, scope):
    host = {"num_host_blocks": 50, "scope": scope, "latency_to_first_byte_ms": 30}
    workers = {"aggregated": worker(6, replicas=2, host_offload=host)}
    prompts = [
        [1, 2, 3, 4],
        [5, 6, 7, 8],
        [9, 10, 11, 12, 13],
        [9, 10, 11, 12, 13],
        [1, 2, 3, 4, 0],
    ]
    run = capture([row(200 * i, ids, 1) for i, ids in enumerate(prompts)], workers=workers)
    pools = run.samples[2]["host_caches"]  # at 50 ms, while the first prompt is being stored
    owners = [(pool["scope"], pool["role"], pool.get("worker_id")) for pool in pools]
    shared = scope == "cluster_shared"
    assert owners == ([(scope, None, None)] if shared else [(scope, "agg", 0), (scope, "agg", 1)])
    assert [pools[0][f"{key}_blocks"] for key in ("resident", "used", "capacity")] == [0, 4, 50]
    assert pools[0]["used_bytes"] == 4 * 16 * 147_456
    assert run.samples[3]["host_caches"][0]["resident_blocks"] == 4
    # The first prompt comes back; from a shared pool the second worker also gets the third.
    loaded = sum(source["host_reused_tokens"] for source in run.traffic("first_admission"))
    assert loaded == (48 + 64 if shared else 48)
    assert {"store to host", "load from host"} <= {span[0] for span in run.spans}


@pytest.mark.parametrize("backend", BACKENDS)
def test_separate_pools_have_their_own_rows(capture, backend):
    workers = {"prefill": worker(replicas=2), "decode": worker()}
    transfer = {"bytes_per_token": 1_000_000, "bandwidth_gb_per_second": 1}
    engine = {"backend": backend, "mode": "disaggregated", "kv_transfer": transfer}
    run = capture([row(0, [1, 2], 3)], workers=workers, **engine)
    first = run.samples[0]
    assert (first["active_prefill_ids"], first["active_decode_ids"]) == ([0, 1], [0])
    assert [rank["running_requests"] for rank in first["prefill_scheduler_metrics"]] == [1, 0]
    assert sum(source["requests"] for source in run.traffic("first_admission")) == 1
    assert ("send KV", 40, 72, {"request": 0, "bytes": 32_000_000}) in run.spans
    assert ("hand-off", 40, 72, None) in run.spans


def test_the_routers_queue_and_expected_hits_are_sampled(capture):
    router = {"policy": "kv_router", "prefill_busy_threshold_frac": 0}
    run = capture([row(0, [1, 2], 2), row(1, [3, 4], 2), row(200, [1, 2, 5, 6], 2)], router=router)
    assert [s["router_pending_decode_requests"] for s in run.samples[:3]] == [0, 1, 0]
    assert [rate for rate in run.traffic("avg_router_kv_hit_rate") if rate is not None] == [
        0,
        0,
        0.5,
    ]
    assert sum(run.traffic("router_kv_hit_rate_count")) == 3


def test_ids_stay_text(capture):
    name = 'a"},\n{"ph":"X"}\\'
    run = capture([node("p0", session=name)])
    assert run.spans[-1][3]["session_id"] == run.requests[0]["session_id"] == name
    assert run.lifecycle[0]["agentic"]["conversation_id"] == name


@pytest.mark.parametrize(
    "flags",
    [
        *(
            ["-c", EXAMPLES / f"{name}.yaml", "--set=traffic.stop={requests: 40}"]
            for name in ("attention-ffn", "image-encoders", "prefill-decode")
        ),
        [*SMALL, "--pp=2", "--backend=trtllm"],
    ],
)
def test_capture_changes_no_other_result(servecast, tmp_path, flags):
    capturing = ["--telemetry-sample-interval-ms=33.3", "--export-trace"]
    results = []
    for folder, more in ("plain", []), ("out", capturing):
        saving = ["--capture-per-request", "--format=json", "--output-dir", folder]
        done = servecast("predict", *flags, *more, *saving)
        assert done.returncode == 0, done.stderr
        report = json.loads((tmp_path / folder / "prediction.json").read_text())
        report.pop("telemetry", None)
        texts = [done.stdout, json.dumps(report)]
        texts += [(tmp_path / folder / n).read_text() for n in ("requests.jsonl", "resolved.yaml")]
        results.append(
            [re.sub(r'"(wall_time_ms|processed_\w+_per_s)":[^,]+', "", t) for t in texts]
        )
    assert results[0] == results[1]

    run = Run(tmp_path / "out")
    assert sum(run.traffic("delivered_output_tokens")) == run.report["total_output_tokens"]
    assert sum(run.traffic("committed_prefill_tokens")) == run.report["committed_prefill_tokens"]
    means = zip(run.traffic("avg_ttft_ms"), run.traffic("ttft_count"), strict=True)
    assert sum(mean * n for mean, n in means if n) / 40 == pytest.approx(run.report["mean_ttft_ms"])
    for record in (run.samples[-1], run.samples[-1]["traffic"], run.requests[0]):
        assert list(record) == sorted(record)


@pytest.mark.parametrize("interval", ["0", "-1", "nan", ".inf", "1e999", "soon", "1e-9", "0.00001"])
def test_a_bad_interval_is_refused(servecast, tmp_path, interval):
    flag = "--telemetry-sample-interval-ms"
    done = servecast("predict", *SMALL, f"{flag}={interval}", "--output-dir=out")
    assert done.returncode == 2
    assert flag in done.stderr
    assert not any(tmp_path.iterdir())


@pytest.mark.parametrize("flag", ["--capture-telemetry", "--export-trace"])
def test_a_failed_write_leaves_no_stream(servecast, tmp_path, flag):
    def limit_file_size():
        resource.setrlimit(resource.RLIMIT_FSIZE, (20_000, 20_000))

    assert "add --output-dir" in servecast("predict", *SMALL, flag).stderr
    done = servecast("predict", *SMALL, flag, "--output-dir=out", preexec_fn=limit_file_size)
    assert done.returncode == 1
    assert "cannot write" in done.stderr
    assert not any(tmp_path.iterdir())
