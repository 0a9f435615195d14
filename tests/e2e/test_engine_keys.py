"""Each engine's keys reach the engine, and move results the way that they should."""

import json
import re

import pytest

POOL = "engine.workers.aggregated."
SCHEDULER = POOL + "scheduler."
DENSE = ["--model", "Qwen/Qwen3-8B", "--hardware", "h100"]
EXPERTS = ["--model", "Qwen/Qwen3-30B-A3B", "--hardware", "h200"]
TRAFFIC = ["--isl", 3000, "--osl", 200, "--rate", 6, "--requests", 150]
SMALL_CACHE = POOL + "kv_cache.capacity={type: fixed, blocks: %d}"


def run(servecast, flags, *settings):
    sets = [word for setting in settings for word in ("--set", setting)]
    return servecast("predict", *flags, *sets, "--format", "json")


def summary(servecast, flags, *settings):
    result = run(servecast, flags, *settings)
    assert result.returncode == 0, result.stderr
    return json.loads(result.stdout)


# The backend, what both runs share, the change, and a figure that the change must lower.
@pytest.mark.parametrize(
    ("backend", "shared", "change", "figure"),
    [
        ("vllm", [], [SCHEDULER + "async_scheduling=false"], "mean_ttft_ms"),
        ("sglang", [], [SCHEDULER + "async_scheduling=false"], "mean_ttft_ms"),
        ("trtllm", [], [SCHEDULER + "async_scheduling=false"], "mean_ttft_ms"),
        ("vllm", [], [SCHEDULER + "long_prefill_token_threshold=256"], "max_itl_ms"),
        ("sglang", [], [SCHEDULER + "enable_mixed_chunk=true"], "max_itl_ms"),
        (
            "sglang",
            [SCHEDULER + "enable_mixed_chunk=true"],
            [SCHEDULER + "max_prefill_tokens=100"],
            "max_itl_ms",
        ),
        (
            "sglang",
            [
                SMALL_CACHE % 16000,
                "traffic.source.output_tokens=2000",
                SCHEDULER + "schedule_conservativeness=0.01",
            ],
            [SCHEDULER + "schedule_conservativeness=2"],
            "committed_prefill_tokens",
        ),
        (
            "trtllm",
            [SMALL_CACHE % 490, SCHEDULER + "capacity_policy=max_utilization"],
            [SCHEDULER + "capacity_policy=guaranteed_no_evict"],
            "committed_prefill_tokens",
        ),
        (
            "trtllm",
            [SCHEDULER + "batch_wait_timeout_iters=9", SCHEDULER + "batch_wait_max_tokens_ratio=1"],
            [SCHEDULER + "batch_wait_timeout_iters=1"],
            "mean_ttft_ms",
        ),
        ("vllm", [], [POOL + "parallelism.pipeline=2"], "max_ttft_ms"),
        *[
            (backend, [], ["engine.nextn=2", "engine.nextn_accepted=1.5"], "mean_tpot_ms")
            for backend in ("vllm", "sglang", "trtllm")
        ],
    ],
)
def test_a_key_has_its_effect(servecast, backend, shared, change, figure):
    flags = [*DENSE, *TRAFFIC, "--backend", backend]
    before = summary(servecast, flags, *shared)
    assert summary(servecast, flags, *shared, *change)[figure] < before[figure]


def test_balancing_ranks_trades_the_first_token_for_the_others(servecast):
    flags = [*EXPERTS, *TRAFFIC, "--backend", "trtllm", "--dp", 4, "--ep", 4]
    eager = summary(servecast, flags)
    balanced = summary(servecast, flags, SCHEDULER + "enable_balance=true")
    assert balanced["mean_ttft_ms"] > eager["mean_ttft_ms"]
    assert balanced["mean_tpot_ms"] < eager["mean_tpot_ms"]


def test_the_ways_to_ask_for_mtp_agree_and_survive_resolving(servecast):
    flags = [*DENSE, *TRAFFIC]
    short = ["engine.nextn=2", "engine.nextn_accepted=1.5"]
    tpot = summary(servecast, [*flags, "--output-dir", "run"], *short)["mean_tpot_ms"]
    for speculation in (
        "{kind: mtp, acceptance_rates: [1, 0.5]}",
        "{kind: mtp, params: {depth: 2}, expected_accepted_tokens: 1.5}",
    ):
        assert (
            summary(servecast, flags, "engine.speculation=" + speculation)["mean_tpot_ms"] == tpot
        )
    assert summary(servecast, ["-c", "run/resolved.yaml"])["mean_tpot_ms"] == tpot


def test_a_drafter_costs_more_the_larger_it_is(servecast):
    drafters = ["ngram", "eagle3", "draft_model, draft_model_path: Qwen/Qwen3-1.7B"]
    flags = [*DENSE, *TRAFFIC, "--backend", "sglang"]
    settings = [f"engine.speculation={{acceptance_rates: [1, 1], kind: {d}}}" for d in drafters]
    ngram, eagle, model = (summary(servecast, flags, s)["mean_tpot_ms"] for s in settings)
    assert ngram < eagle < model


@pytest.mark.parametrize(
    ("setting", "message"),
    [
        ("engine.nextn=2", "nextn_accepted is required"),
        ("engine.speculation={kind: mtp}", "needs num_speculative_tokens"),
        ("engine.speculation={kind: ngram, acceptance_rates: [1.5]}", "numbers from 0 to 1"),
        ("engine.speculation={kind: draft_model, acceptance_rates: [1]}", "draft_model_path"),
        (
            "engine.speculation={kind: ngram, num_speculative_tokens: 2, acceptance_rates: [1]}",
            "1 rates for 2 drafts",
        ),
        (SCHEDULER + "policy=lpm", "one of SGLang's"),
        (SCHEDULER + "enable_mixed_chunk=true", "applies only to backend sglang"),
    ],
)
def test_a_key_that_cannot_act_is_refused(servecast, setting, message):
    result = run(servecast, [*DENSE, *TRAFFIC], setting)
    assert result.returncode == 2
    assert message in result.stderr


@pytest.mark.parametrize(("replicas", "speed"), [(1, 450), (8, 50)])
def test_kv_moves_at_the_speed_of_the_hardware(servecast, tmp_path, replicas, speed):
    pool = {"parallelism": {"replicas": replicas}}
    engine = {"mode": "disaggregated", "workers": {"prefill": pool, "decode": pool}}
    (tmp_path / "split.yaml").write_text(json.dumps({"engine": engine}))
    assert f"KV moves at {speed} GB/s" in servecast("predict", "-c", "split.yaml", *DENSE).stdout


@pytest.mark.parametrize(
    ("replicas", "speed", "output", "limit"),
    [((1, 4), 50, 50, "Prefill"), ((8, 1), 50, 3000, "Decode"), ((8, 2), 0.5, 50, "The KV links")],
)
@pytest.mark.parametrize("backend", ["vllm", "sglang"])
def test_an_overloaded_split_names_its_limit(servecast, backend, replicas, speed, output, limit):
    flags = [*DENSE, "--backend", backend, "--isl", 4000, "--osl", output, "--rate", 12]
    result = summary(
        servecast,
        [*flags, "--tp", 1],
        "engine.mode=disaggregated",
        f"engine.workers.prefill.parallelism.replicas={replicas[0]}",
        f"engine.workers.decode.parallelism.replicas={replicas[1]}",
        f"engine.kv_transfer.bandwidth_gb_per_second={speed}",
    )
    assert result["overloaded"]
    assert f"of the run. {limit} " in result["warnings"][0]


@pytest.mark.parametrize("rate", [12, 16])
def test_the_rate_sustained_lies_between_those_served_and_offered(servecast, rate):
    """At 12, the queue forms only just before the last arrival."""
    fleet = ["--model", "Qwen/Qwen3-32B", "--hardware", "h200", "--replicas", 3]
    traffic = ["--isl", 2000, "--osl", 300, "--requests", 500, "--rate", rate]
    result = summary(servecast, fleet + traffic)
    sustained = float(re.search(r"sustains about ([\d.]+)", result["warnings"][0])[1])
    assert 0.99 * result["request_throughput_rps"] < sustained < rate


@pytest.mark.parametrize(
    ("flags", "warning"),
    [
        ([*DENSE, "--context-length", 100_000], "beyond the 40,960 tokens"),
        (["--model", "llama-3.1-70b", "--hardware", "h100", "--tp", 2], "--max-model-len"),
        ([*DENSE, "--set", "engine.moe_quant_mode=fp8"], "has no experts"),
        ([*DENSE, "--set", "engine.nextn=1", "--set", "engine.nextn_accepted=1"], "no MTP layer"),
        ([*DENSE, "--set", SCHEDULER + "prefill_schedule_interval=4"], "has no effect"),
    ],
)
def test_what_a_real_server_would_not_do_is_said(servecast, flags, warning):
    assert any(warning in text for text in summary(servecast, flags)["warnings"])


def test_a_transfer_moves_only_as_much_of_a_window_as_the_prompt_has(servecast):
    flags = ["--model", "openai/gpt-oss-20b", "--hardware", "h200", "--isl", 64, "--requests", 1]
    link = "engine.kv_transfer.bandwidth_gb_per_second=1"
    result = summary(
        servecast, [*flags, "--capture-per-request"], "engine.mode=disaggregated", link
    )
    row = result["per_request"][0]
    bytes_per_token = 24 * 2 * 8 * 64 * 2  # layers, keys and values, heads, head size, BF16
    transfer_ms = row["destination_activated_ms"] - row["destination_reserved_ms"]
    assert transfer_ms == pytest.approx(64 * bytes_per_token / 1e6)


@pytest.mark.parametrize(
    ("setting", "limit"),
    [
        ("engine.tokenization.base_ms=1000", "Tokenization"),
        ("engine.detokenization.per_output_us=5000", "Detokenization"),
        (POOL + "frontend.stages=[{service_ms: 1000}]", "The front end"),
    ],
)
def test_an_overloaded_host_stage_is_named(servecast, setting, limit):
    result = summary(servecast, [*DENSE, *TRAFFIC], setting)
    assert f"of the run. {limit} is the limit" in result["warnings"][0]


def test_a_rejection_names_the_key_that_set_the_limit(servecast):
    result = run(servecast, [*DENSE, *TRAFFIC], POOL + "context_length=2000")
    assert f"--set {POOL}context_length=3200" in result.stderr
