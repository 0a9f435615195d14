"""`predict --explain` finds a fault that was built in, and its remedies do what it says."""

import itertools
import json
import shlex

import pytest

MODEL = "--model Qwen/Qwen3-8B --hardware h200"
POOL = "engine.workers.aggregated"
APART = (
    "--set engine.mode=disaggregated --tp 1 --isl 4000 --osl 50 --requests 200 "
    "--set engine.kv_transfer.bandwidth_gb_per_second"
)
LITTLE_KV = (
    f"--isl 2000 --osl 200 --rate 6 --requests 200 --set {POOL}.kv_cache.capacity.memory_fraction"
)
# The memory fractions that leave room for a handful of requests.
FRACTIONS = {"vllm": 0.16, "sglang": 0.15, "trtllm": 0.012}
ENGINES = list(FRACTIONS)


def fault(name, backend):
    """Flags that build the fault in, and its cause."""
    return {
        "too little KV": (f"{LITTLE_KV}={FRACTIONS[backend]}", "kv_wait"),
        "too few workers": ("--replicas 2 --isl 4000 --osl 20 --rate 30 --requests 300", "queue"),
        "long prompts": (
            "--trace long.jsonl --set engine.enable_chunked_prefill=true",
            "others_prefill",
        ),
        "slow link": (f"{APART}=1 --rate 1", "transfer"),
        "saturated link": (f"{APART}=0.5 --rate 6", "transfer"),
    }[name]


@pytest.fixture
def predict(servecast):
    # Chat, and every ten seconds a document.
    rows = [
        {"timestamp": 250 * i, "input_length": 200, "output_length": 60}
        if i % 40 != 20
        else {"timestamp": 250 * i - 240, "input_length": 30000, "output_length": 2}
        for i in range(400)
    ]
    (servecast.folder / "long.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))

    def run(flags, form="json"):
        done = servecast("predict", *shlex.split(f"{MODEL} {flags} --format {form}"))
        assert done.returncode == 0, done.stderr
        return json.loads(done.stdout) if form == "json" else done.stdout

    return run


@pytest.mark.parametrize("backend", ENGINES)
@pytest.mark.parametrize(
    "name", ["too little KV", "too few workers", "long prompts", "slow link", "saturated link"]
)
def test_names_the_fault_and_its_first_remedy_helps(predict, name, backend):
    flags, cause = fault(name, backend)
    flags += f" --backend {backend}"
    before = predict(f"{flags} --explain")
    explanation = before["explanation"]
    assert explanation["causes"][0]["cause"] == cause
    assert sum(part["share"] for part in explanation["causes"]) == pytest.approx(1)

    p99 = f"p99_{explanation['latency']}_ms"
    remedy = explanation["remedies"][0]
    after = predict(f"{flags} {remedy['flags']}")
    assert after[p99] == remedy[p99] < 0.8 * before[p99]


@pytest.mark.parametrize(
    "flags",
    [
        f"{LITTLE_KV}=0.16 --set {POOL}.parallelism.replicas=2 --rate 12",
        "--model Qwen/Qwen3-30B-A3B --tp 2 --isl 4000 --osl 20 --rate 40 --requests 100",
        f"{APART}=50 --rate 30 --replicas 2 --backend sglang",
    ],
)
def test_every_remedy_repeats_from_its_flags(predict, flags):
    explanation = predict(f"{flags} --explain")["explanation"]
    assert len(explanation["remedies"]) > 1
    for first, second in itertools.pairwise(explanation["remedies"]):
        assert 1 - first["improvement"] <= 1.1 * (1 - second["improvement"])
    for remedy in explanation["remedies"] + explanation["no_help"]:
        after = predict(f"{flags} {remedy['flags']}")
        for key in ["p99_ttft_ms", "p99_tpot_ms", "p99_e2e_latency_ms", "rejected_requests"]:
            assert after[key] == remedy[key], remedy["change"]


@pytest.mark.parametrize("backend", ENGINES)
def test_too_few_prefill_workers_are_not_blamed_on_decode(predict, backend):
    explanation = predict(f"{APART}=400 --rate 40 --backend {backend} --explain")["explanation"]
    assert explanation["causes"][0]["cause"] == "queue"
    assert explanation["causes"][0]["pool"] == "prefill"


def test_a_missed_limit_sets_the_focus_and_the_cheapest_cure_comes_first(predict):
    flags = "--replicas 4 --isl 2000 --osl 100 --rate 40 --requests 400 --explain"
    assert predict(f"{flags} --slo p99_ttft<1ms")["explanation"]["latency"] == "ttft"
    bound = 0.9 * predict(flags)["p99_e2e_latency_ms"]
    explanation = predict(f"{flags} --slo p99_e2e<{bound:.0f}ms")["explanation"]
    assert explanation["latency"] == "e2e_latency"
    cures = [remedy["gpus"] for remedy in explanation["remedies"] if remedy["slo_met"]]
    assert explanation["remedies"][0]["gpus"] == min(cures) < max(cures)


def test_rows_sum_to_their_latencies_and_nothing_else_changes(predict, servecast):
    flags = f"{LITTLE_KV}=0.16 --capture-per-request"
    predict(f"{flags} --output-dir plain")
    predict(f"{flags} --output-dir explained --explain")

    def rows(folder):
        lines = (servecast.folder / folder / "requests.jsonl").read_text().splitlines()
        return [json.loads(line) for line in lines]

    explained = rows("explained")
    for row in explained:
        for latency, parts in row.pop("causes_ns").items():
            assert sum(parts.values()) == round(row[f"{latency}_ms"] * 1e6)
    assert explained == rows("plain")
    saved = json.loads((servecast.folder / "explained" / "prediction.json").read_text())
    assert saved["explanation"]["remedies"]


def test_the_table_fits_and_gives_the_flags(predict):
    flags = f"{fault('long prompts', 'sglang')[0]} --backend sglang --slo p99_tpot<6ms --explain"
    text = predict(flags, "table")
    explanation = predict(flags)["explanation"]
    assert max(map(len, text.splitlines())) <= 100
    joined = " ".join(text.replace("\\\n", " ").split())
    assert explanation["verdict"] in joined
    for remedy in explanation["remedies"]:
        assert remedy["flags"] in joined


def test_one_token_and_no_tokens(predict, servecast):
    assert list(predict("--osl 1 --requests 1 --explain")["explanation"]["tails"]) == [
        "e2e_latency",
        "ttft",
    ]
    done = servecast("predict", *shlex.split(f"{MODEL} --isl 900 --context-length 500 --explain"))
    assert done.returncode == 1
    assert "No request completed" in done.stdout


@pytest.mark.parametrize("backend", ENGINES)
def test_chats_that_outgrow_the_gpu_cache_get_a_host_cache(predict, backend):
    flags = (
        f"--backend {backend} --set traffic.source.type=synthetic-session "
        "--set traffic.source.session.turns=8 --set traffic.source.new_input_tokens_per_turn=900 "
        "--set traffic.source.output_tokens_per_turn=10 --set traffic.stop.sessions=20 "
        "--set traffic.source.session.inter_turn_delay_ms=20000 "
        "--set traffic.load.type=constant_rate --set traffic.load.sessions_per_second=1 "
        f"--set {POOL}.kv_cache.capacity.memory_fraction={FRACTIONS[backend]}"
    )
    explanation = predict(f"{flags} --explain")["explanation"]
    assert explanation["causes"][0]["cause"] == "own_prefill"
    remedy = next(remedy for remedy in explanation["remedies"] if remedy["extra_gpus"] == 0)
    assert "host cache" in remedy["change"]
    assert predict(f"{flags} {remedy['flags']}")["p99_ttft_ms"] == remedy["p99_ttft_ms"]


def test_a_queue_in_the_router_is_its_own_cause(predict):
    flags = (
        f"{fault('too few workers', 'vllm')[0]} --router kv_router "
        "--set router.prefill_busy_threshold_frac=1 --explain"
    )
    explanation = predict(flags)["explanation"]
    assert explanation["causes"][0]["cause"] == "router"
    assert explanation["remedies"][0]["improvement"] > 0.5


def test_round_robin_that_piles_long_prompts_on_one_worker_gets_a_router(predict, servecast):
    rows = [
        {"timestamp": 60 * i, "input_length": 100 if i % 2 else 6000, "output_length": 2}
        for i in range(200)
    ]
    (servecast.folder / "uneven.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
    flags = "--trace uneven.jsonl --replicas 2"
    explanation = predict(f"{flags} --explain")["explanation"]
    assert explanation["tails"]["ttft"]["workers"] == [
        {"pool": "aggregated", "worker": 0, "requests": 3}
    ]
    remedy = next(remedy for remedy in explanation["remedies"] if "--router" in remedy["flags"])
    assert predict(f"{flags} {remedy['flags']}")["p99_ttft_ms"] == remedy["p99_ttft_ms"]
    assert remedy["improvement"] > 0.5


def test_a_slow_worker_is_named_and_routed_around(predict):
    flags = (
        "--replicas 4 --isl 4000 --osl 20 --rate 12 --requests 100 --explain "
        "--set 'faults=[{worker: 0, slowdown: 8}]'"
    )
    assert "on worker 0 (slowed 8x by a fault)" in predict(flags, "table")
    assert "--router thompson" in [
        one["flags"] for one in predict(flags)["explanation"]["remedies"]
    ]


def test_an_outage_is_no_overload_and_fills_no_queue(predict):
    summary = predict(
        "--isl 500 --osl 10 --rate 8 --requests 100 --explain --router kv_router "
        "--set router.prefill_busy_threshold_frac=4 "
        "--set router.request_queue_limit_per_worker=1000 "
        "--set 'faults=[{worker: 0, at_seconds: 2, down_seconds: 60}]'"
    )
    assert (summary["overloaded"], summary["rejected_requests"]) == (False, 0)
    assert summary["explanation"]["causes"][0]["cause"] == "fault"
    assert summary["explanation"]["causes"][0]["share"] > 0.9


def test_a_planner_gets_its_own_remedies_and_one_that_cannot_run_is_listed(predict):
    flags = (
        "--isl 4000 --osl 20 --rate 20 --requests 200 --explain "
        "--set 'planner={policy: enabled, target: sla, max_num_gpus: 2}' "
        "--set 'evaluation.sla={ttft_ms: 1000, itl_ms: 50}'"
    )
    summary = predict(flags)
    assert "throughput_adjustment_interval_seconds" in summary["warnings"][0]
    explanation = summary["explanation"]
    assert any("planner.min_workers=2" in remedy["set"] for remedy in explanation["remedies"])
    flags = f"{fault('too few workers', 'vllm')[0]} --router kv_router --explain"
    tuned = predict(f"{flags} --set router.prefill_load_scale=2")["explanation"]
    assert ["prefill_load_scale" in remedy["error"] for remedy in tuned["cannot_run"]] == [True]
