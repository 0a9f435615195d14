"""Predictions from operator tables, for Llama-3.1-8B and Mixtral on made-up measurements."""

import csv
import json

import pytest
from operator_tables import answer, failure, gemms, write_table
from tiny_store import SHAPES, WATTS, write_tiny_store

LAYERS = 32
RUN = ("--hardware", "h200", "--isl", 128, "--osl", 301, "--concurrency", 1, "--requests", 1)


@pytest.fixture(scope="module")
def store(command_path, tmp_path_factory):
    return write_tiny_store(command_path, tmp_path_factory.mktemp("systems"))


@pytest.fixture
def predict(servecast, store):
    def run(*flags, model="llama-3.1-8b", **keys):
        keys = {"estimation_mode": "op_level", "systems_paths": [str(store)], **keys}
        settings = [f"--set=engine.{key}={json.dumps(value)}" for key, value in keys.items()]
        return servecast("predict", "--model", model, *RUN, "--format", "json", *settings, *flags)

    return run


def operators(predict, *flags, **keys):
    details = answer(predict("--detail", "source", *flags, **keys))["details"]
    phases = details["sections"]["source"]["phases"]
    return {one["name"]: one for phase in phases for one in phase["operations"]}


def test_operators_take_their_rows_times_and_say_whose(predict):
    found = operators(predict)
    for name, (_, _, ms) in SHAPES.items():
        assert found[f"context_{name}"]["latency_ms"] == pytest.approx(LAYERS * ms)
        assert found[f"generation_{name}"]["latency_ms"] == pytest.approx(300 * LAYERS * ms)
    assert found["context_attention"]["latency_ms"] == pytest.approx(LAYERS * 0.1)
    contexts = sum(range(129, 429))
    assert found["generation_attention"]["latency_ms"] == pytest.approx(
        LAYERS * contexts / 1000, rel=0.005
    )
    origins = [
        found[f"context_{name}"]["origin"] for name in ("qkv_gemm", "logits_gemm", "act_gate")
    ]
    assert origins == ["measured", "borrowed", "modelled"]
    assert found["context_logits_gemm"]["tables"] == ["gemm_perf of vllm 0.25.0 (declared_reuse)"]

    summary = answer(predict())
    decoding_ms = sum(one["latency_ms"] for name, one in found.items() if name.startswith("gen"))
    assert summary["mean_tpot_ms"] == pytest.approx(decoding_ms / 300, rel=1e-4)
    assert summary["prediction_provenance"]["aggregated"]["data_version"] == "0.24.0"
    text = predict("--detail", "time,source,energy", "--format", "table").stdout
    assert all(word in text for word in ("borrowed", "J per output token", "declared_reuse"))


def test_top_n_prints_only_the_longest_operators(predict):
    text = predict("--detail", "time", "--detail-top-n", 2, "--format", "table").stdout
    table = text.partition("Operators of all prefill passes\n")[2].partition("\n  Total")[0]
    assert [line.split()[-1] for line in table.splitlines()[1:]] == ["ffn2_gemm", "gate_ffn1_gemm"]


def test_a_recommendation_has_the_power_of_its_prediction(servecast, store, tmp_path):
    keys = ["--set=engine.estimation_mode=op_level", f"--set=engine.systems_paths=[{store}]"]
    keys += ["--set=engine.mode=aggregated", "--backend=vllm", "--max-gpus=1", "--format=json"]
    best = answer(servecast("recommend", "--model=llama-3.1-8b", *RUN, *keys, "--output-dir=o"))[0]
    alone = answer(servecast("predict", "-c", best["config_path"], "--format=json"))
    assert best["power_w"] == alone["power_w"] > 0
    with (tmp_path / "o" / "recommendation.csv").open() as table:
        assert float(next(csv.DictReader(table))["power_w"]) == pytest.approx(alone["power_w"])


def test_energy_is_power_times_time_and_is_withheld_where_little_was_measured(predict):
    summary = answer(predict())
    times = operators(predict).values()
    powered_ms = sum(one["latency_ms"] for one in times if one["origin"] != "modelled")
    coverage = powered_ms / sum(one["latency_ms"] for one in times)
    assert summary["power_coverage"] == pytest.approx(coverage)
    assert summary["power_w"] == pytest.approx(WATTS * coverage)
    assert summary["joules_per_output_token"] == pytest.approx(WATTS * powered_ms / 1000 / 301)

    mixtral = answer(predict(model="mixtral-8x7b-v0.1"))
    assert 0 < mixtral["power_coverage"] < 0.9
    assert mixtral["power_w"] is mixtral["joules_per_output_token"] is None


def test_a_gap_is_an_error_unless_the_mode_fills_it(predict):
    message = failure(predict(gemm_quant_mode="fp8"))
    for part in ("qkv_gemm", "gemm_dtype=fp8 n=6144 k=4096", "vllm 0.24.0 (primary)", "HYBRID"):
        assert part in message
    hybrid = operators(predict, gemm_quant_mode="fp8", database_mode="HYBRID")
    assert hybrid["generation_ffn2_gemm"]["origin"] == "modelled"
    assert 1 < hybrid["generation_ffn2_gemm"]["latency_to_sol_ratio"] < 3
    assert hybrid["generation_attention"]["origin"] == "measured"
    alone = operators(predict, enable_shared_layer=False)
    assert alone["context_logits_gemm"]["tables"] == ["gemm_perf of vllm 0.24.0 (primary)"]
    allowed = answer(predict(gemm_quant_mode="fp8", fallback_policy="allow"))
    assert allowed["prediction_provenance"]["aggregated"]["estimator"] == "fitted"


@pytest.mark.parametrize(
    ("flags", "keys", "named"),
    [
        (["--hardware", "l40s"], {}, "l40s"),
        ([], {"backend_version": "9.9.9"}, "9.9.9"),
    ],
)
def test_without_any_tables_the_fitted_model_runs_unless_denied(predict, flags, keys, named):
    summary = answer(predict(*flags, **keys))
    assert summary["prediction_provenance"]["aggregated"]["estimator"] == "fitted"
    assert any("fitted model" in line and named in line for line in summary["warnings"])
    assert named in failure(predict(*flags, **keys, fallback_policy="deny"))


@pytest.mark.parametrize("policy", [{}, {"fallback_policy": "deny"}])
def test_a_path_that_is_not_here_only_warns(predict, policy):
    summary = answer(predict(systems_paths=["/nowhere"], **policy))
    assert summary["prediction_provenance"]["aggregated"]["estimator"] == "fitted"
    assert any("fitted model" in line and "/nowhere" in line for line in summary["warnings"])


def test_another_shape_speaks_only_within_reach_and_an_engines_comes_first(predict, tmp_path):
    def qkv(name, own, collected=()):
        root = tmp_path / name
        write_table(root, "gemm_perf", own)
        if collected:
            write_table(root, "gemm_perf", collected, backend="torch", version="2.9.0")
        found = operators(predict, systems_paths=[str(root)], database_mode="HYBRID")
        return found["context_qkv_gemm"]

    tiny = gemms(0.002, [1, 8], n=32, k=32)
    assert qkv("tiny", tiny)["origin"] == "modelled"
    half = gemms(0.1, [1, 256], n=3072, k=4096)
    exact = gemms(0.9, [1, 256], n=6144, k=4096)
    scaled = qkv("half", half, exact)
    assert scaled["origin"] == "borrowed"
    assert scaled["latency_ms"] == pytest.approx(LAYERS * 0.2, rel=0.03)
    assert qkv("collected", tiny, exact)["latency_ms"] == pytest.approx(LAYERS * 0.9)


def test_empirical_is_the_fitted_model_and_sol_the_roofline(predict):
    fitted = answer(predict(estimation_mode="fitted"))
    assert any("systems_paths" in warning for warning in fitted["warnings"])
    for keys in ({"database_mode": "EMPIRICAL"}, {"systems_paths": ["default"]}):
        assert answer(predict(**keys))["mean_tpot_ms"] == fitted["mean_tpot_ms"]
    ideal = operators(predict, database_mode="SOL", systems_paths=["default"])
    weights = 2 * (6144 * 4096 + 6144 + 4096)
    assert ideal["generation_qkv_gemm"]["latency_ms"] == pytest.approx(
        300 * LAYERS * weights / 4.8e9
    )


def test_auto_says_that_it_is_fitted_and_a_saved_run_repeats(predict, servecast, store):
    fitted = answer(predict(estimation_mode="fitted"))
    servecast.data.mkdir()
    (servecast.data / "tables.store").symlink_to(store)
    process = predict(estimation_mode="auto", systems_paths=["default"])
    assert answer(process)["mean_tpot_ms"] == fitted["mean_tpot_ms"]
    assert "fitted, which cross-validates best" in process.stderr

    summary = answer(predict("--output-dir", "run", attention_backend="triton"))
    again = answer(servecast("predict", "-c", "run/resolved.yaml", "--format", "json"))
    assert again["mean_tpot_ms"] == summary["mean_tpot_ms"]


def test_selectors_choose_kernels(predict):
    chosen = operators(predict, attention_backend="triton")["generation_attention"]
    assert chosen["latency_ms"] == pytest.approx(300 * LAYERS * 2.0)
    assert "fa3" in failure(predict(attention_backend="flashinfer"))
    for keys, ms in (({}, 3.0), ({"moe_kernel_source": "rare"}, 7.0)):
        moe = operators(predict, model="mixtral-8x7b-v0.1", **keys)["context_moe"]
        assert moe["latency_ms"] == pytest.approx(LAYERS * ms)


def test_a_larger_group_scales_the_floor_by_its_rounds_and_eager_rows_are_dropped(predict):
    for ranks, ms, origin in ((2, 0.02, "measured"), (8, 0.06, "borrowed")):
        reduce = operators(predict, "--tp", ranks, database_mode="HYBRID")["context_ar_1"]
        assert (reduce["latency_ms"], reduce["origin"]) == (pytest.approx(LAYERS * ms), origin)


def test_whole_pass_estimators_point_to_calibrate(predict):
    for keys in ({"estimation_mode": "fpm_regression"}, {"fpm_profile": {"schema_version": 1}}):
        assert "servecast calibrate" in failure(predict(**keys), 2)
