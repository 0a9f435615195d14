"""Attention/FFN pools, images and host costs, from the configuration to the results."""

import json
from pathlib import Path

import pytest

EXAMPLES = Path(__file__).resolve().parents[2] / "examples"
BACKENDS = ["vllm", "sglang", "trtllm"]
FIXED = {"timing": {"type": "fixed", "prefill_ms": 20, "decode_ms": 10}}
MOE = {"model": "Qwen/Qwen3-30B-A3B", "mode": "afd"}
AFD = {"phase": "both", "n_a_nodes": 1, "n_f_nodes": 1, "tp_a": 2, "a_batch_size": 3}
IMAGES = {"height": 448, "width": 640, "count": 2}
MEASURED = {"model": "Qwen/Qwen3-VL-8B-Instruct", "frontend": "python", "feature_transport": "shm"}


def configuration(engine, images=None, requests=4, concurrency=4):
    return {
        "engine": {"model": "Qwen/Qwen3-VL-8B-Instruct", "hardware": "h200_sxm", **engine},
        "traffic": {
            "source": {"input_tokens": 100, "output_tokens": 3, "images": images},
            "load": {"concurrency": concurrency},
            "stop": {"requests": requests},
        },
    }


def run(servecast, document):
    (servecast.folder / "in.yaml").write_text(json.dumps(document))
    return servecast(
        "predict", "-c", "in.yaml", "--output-dir=out", "--overwrite", "--capture-per-request"
    )


@pytest.fixture
def predict(servecast):
    """Gives the report, having checked that the resolved configuration repeats the run."""

    def report_of(document):
        result = run(servecast, document)
        assert result.returncode == 0, result.stderr
        return json.loads((servecast.folder / "out" / "prediction.json").read_text())

    def checked_report(*args, **options):
        report = report_of(configuration(*args, **options))
        again = servecast(
            "predict", "-c", "out/resolved.yaml", "--output-dir=again", "--overwrite",
            "--format=json", "--capture-per-request",
        )  # fmt: skip
        assert again.returncode == 0, again.stderr
        rows = json.loads(again.stdout)["per_request"]
        assert rows == report["per_request"]
        assert list(rows[0]) == sorted(rows[0])
        return report

    return checked_report


def column(report, key):
    return [row[key] for row in report["per_request"]]


@pytest.mark.parametrize("backend", BACKENDS)
@pytest.mark.parametrize(("phase", "gpus"), [("both", 16), ("prefill", 17), ("decode", 17)])
def test_attention_and_ffn_nodes_all_count(predict, backend, phase, gpus):
    report = predict({**MOE, "backend": backend, "afd": {**AFD, "phase": phase}})
    assert report["summary"]["completed_requests"] == 4
    assert report["summary"]["num_total_gpus"] == gpus
    assert report["gpu_hours"] == pytest.approx(gpus * report["decode_worker_seconds"] / 3600)
    assert "extrapolation" in report["warnings"][0]


def test_a_batch_size_limits_each_attention_rank(predict):
    report = predict({**MOE, "afd": AFD}, requests=20, concurrency=20)
    assert column(report, "first_admit_ms").count(0) == 4 * 3


def test_less_overlap_and_slower_links_lengthen_a_pass(predict):
    def tpot_ms(**keys):
        engine = {**MOE, "afd": {**AFD, "a_batch_size": 9, **keys}}
        return predict(engine, requests=36, concurrency=36)["min_itl_ms"]

    serial = tpot_ms(pipeline_model="serial")
    assert tpot_ms() < tpot_ms(pipeline_model="conservative") < serial
    assert serial < tpot_ms(pipeline_model="serial", comm_overhead_factor=2)


def test_an_encoder_pool_is_a_queue_ahead_of_the_workers(predict):
    encoder = {"rate_degradation": 0.5, "transfer": {"bandwidth_gb_per_second": 1}}
    report = predict({"workers": {"encoder": encoder, "aggregated": FIXED}}, IMAGES)
    batch_ms = report["summary"]["encoder_latency_ms"]
    transfer_ms = 560 * 4096 * 2 / 1e6
    ready_ms = [batches * batch_ms + transfer_ms for batches in (1, 3, 5, 7)]
    assert column(report, "encoder_ready_ms") == pytest.approx(ready_ms)
    assert report["min_ttft_ms"] == pytest.approx(ready_ms[0] + 20)
    assert column(report, "input_length") == [660] * 4
    assert report["gpu_hours"] == pytest.approx(2 * report["decode_worker_seconds"] / 3600)


def test_without_a_pool_prefill_waits_for_images_that_are_not_cached(predict):
    engine = {"workers": {"aggregated": FIXED}}
    first, second, *_ = column(predict(engine, IMAGES, concurrency=1), "ttft_ms")
    assert first == second > 20
    pooled = predict(engine, {**IMAGES, "identity": {"pool": 1}}, concurrency=1)
    assert column(pooled, "ttft_ms")[1:] == [20] * 3


@pytest.mark.parametrize("backend", BACKENDS)
def test_everything_combines_on_a_trace(servecast, backend):
    document = configuration(
        {
            "model": "Qwen/Qwen3-VL-30B-A3B-Instruct",
            "backend": backend,
            "mode": "afd",
            "afd": {**AFD, "phase": "decode", "a_batch_size": 64, "boundary_on_attn": False},
            "nextn": 2,
            "nextn_accepted": 1.2,
            "tokenization": {"per_input_token_us": 2},
            "detokenization": {"base_ms": 0.5},
            "workers": {"encoder": {}, "prefill": {"frontend": {"stages": [{"service_ms": 2}]}}},
        }
    )
    trace = str(EXAMPLES / "support-desk.jsonl")
    document["traffic"] = {"source": {"paths": [trace], "images": IMAGES}}
    result = run(servecast, document)
    assert result.returncode == 0, result.stderr
    report = json.loads((servecast.folder / "out" / "prediction.json").read_text())
    assert report["completed_requests"] == report["num_requests"]
    stages = "frontend scheduler_inbox_wait receive_to_admit prefill_elapsed"
    stages += " result_observation_delay handoff_to_first_token detokenization"
    total_ms = sum(report[f"mean_{stage}_ms"] for stage in stages.split())
    assert total_ms == pytest.approx(report["mean_ttft_ms"])


def test_tokenizers_serve_in_order_of_arrival(predict):
    tokenization = {"workers": 2, "base_ms": 5, "per_input_token_us": 100}
    report = predict({"tokenization": tokenization, "workers": {"aggregated": FIXED}})
    assert column(report, "tokenized_ms") == [15, 15, 30, 30]
    assert column(report, "first_admit_ms") == [15, 15, 35, 35]


def test_a_closed_loop_waits_for_the_detokenizer(predict):
    engine = {"detokenization": {"base_ms": 15}, "workers": {"aggregated": FIXED}}
    report = predict(engine, requests=2, concurrency=1)
    assert column(report, "first_token_ms") == [35, 100]
    assert column(report, "arrival_time_ms") == [0, 65]
    assert report["mean_itl_ms"] == pytest.approx(15)


@pytest.mark.parametrize(("overlap", "tpot_ms"), [(False, 22), (True, 12)])
def test_planning_is_added_to_a_pass_or_hidden_behind_it(predict, overlap, tpot_ms):
    scheduler = {"scheduler_select_time_ms": 12, "async_scheduling": overlap}
    report = predict({"workers": {"aggregated": {**FIXED, "scheduler": scheduler}}})
    assert report["mean_tpot_ms"] == tpot_ms


def test_stages_replace_the_fitted_front_end(predict):
    worker = {"frontend": {"stages": [{"workers": 4, "service_ms": 7}]}}
    report = predict({"backend": "sglang", "workers": {"aggregated": worker}})
    assert report["mean_frontend_ms"] == 7
    assert column(report, "first_token_ms") == column(report, "prefill_complete_ms")


def test_a_host_profile_gives_the_row_of_these_images(predict, servecast):
    rows = [
        {"measured_for": {**MEASURED, **IMAGES, "count": count}, "stages": [{"service_ms": ms}]}
        for count, ms in [(1, 3), (2.0, 8)]
    ]
    (servecast.folder / "host.json").write_text(json.dumps({"schema_version": 3, "rows": rows}))
    profile = {"path": "host.json", "frontend": "python"}
    engine = {"workers": {"aggregated": {"host_profile": profile}}}
    assert column(predict(engine, IMAGES), "frontend_ready_ms") == [8, 16, 24, 32]
    refused = run(servecast, configuration(engine, {**IMAGES, "height": 64}))
    assert "height 448 where this run has 64" in refused.stderr


def aggregated(**keys):
    return {"workers": {"aggregated": keys}}


@pytest.mark.parametrize(
    ("engine", "images", "said"),
    [
        ({"afd": AFD}, None, "applies only to engine.mode afd"),
        ({**MOE, "afd": {**AFD, "tp_a": None}}, None, "engine.afd.tp_a is required"),
        ({**MOE, "afd": {**AFD, "tp_a": 3}}, None, "Values that work: 1, 2, 4, 8"),
        ({**MOE, "afd": {**AFD, "combined_with_pd": True}}, None, "must be false with this phase"),
        ({**MOE, "afd": AFD, "workers": {"decode": {}}}, None, "afd.phase prefill or decode"),
        ({**MOE, "afd": AFD, **aggregated(parallelism={"tensor": 2})}, None, "does not lay out"),
        (aggregated(type="afd"), None, "type is not supported yet"),
        ({"workers": {"encoder": {}}}, None, "no effect without traffic.source.images"),
        ({"workers": {"encoder": {"tensor": 3}}}, IMAGES, "Layouts that work: TP 1; TP 2"),
        ({"model": "Qwen/Qwen3-8B"}, IMAGES, "has no vision tower"),
        ({}, {**IMAGES, "identity": "same"}, "must be unique, or a pool"),
        ({}, {**IMAGES, "min_pixels": 9, "max_pixels": 8}, "above max_pixels"),
        (aggregated(vision={"cache_mib": 1}), None, "would have no effect"),
        ({"tokenization": {"workers": 4}}, None, "tokenization that takes time"),
        (aggregated(frontend={"stages": [{"workers": 2}]}), None, "needs service_ms"),
        (
            aggregated(frontend={"stages": [{"service_ms": 1, "concurrency_scale": [1, 2]}]}),
            None,
            "has 2 factors",
        ),
        (
            aggregated(frontend={"stages": [{"service_ms": 1}], "measured_for": MEASURED}),
            IMAGES,
            "height unset where this run has 448",
        ),
    ],
)
def test_a_refusal_names_its_cause(servecast, engine, images, said):
    result = run(servecast, configuration(engine, images))
    assert result.returncode in (1, 2)
    assert said in result.stderr
