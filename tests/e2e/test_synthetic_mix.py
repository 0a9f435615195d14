"""Length distributions, bursts and classes, from the YAML to the results."""

import json
from pathlib import Path

import pytest

EXAMPLE = Path(__file__).resolve().parents[2] / "examples" / "mixed-classes.yaml"
DEPLOYMENT = ("--model=Qwen/Qwen3-8B", "--hardware=h200_sxm", "--requests=50")


def test_a_saved_configuration_repeats_the_mix(servecast, tmp_path):
    def totals(config, folder):
        run = servecast("predict", "-c", config, "--output-dir", folder, "--format=json")
        assert run.returncode == 0, run.stderr
        result = json.loads(run.stdout)
        return [result[key] for key in ("total_input_tokens", "total_output_tokens", "duration_ms")]

    first = totals(EXAMPLE, "first")
    (resolved,) = (tmp_path / "first").glob("*.yaml")
    assert totals(resolved, "second") == first


def test_a_uniform_distribution_sets_the_mean(servecast):
    uniform = "--set=traffic.source.input_distribution={type: uniform, min: 10, max: 30}"
    run = servecast("predict", *DEPLOYMENT, uniform, "--format=json")
    assert json.loads(run.stdout)["total_input_tokens"] == pytest.approx(50 * 20, rel=0.15)


@pytest.mark.parametrize(
    ("setting", "cause"),
    [
        ("source.input_distribution={type: normal}", "stddev"),
        ("source.input_distribution={type: uniform}", "needs a max"),
        ("source.input_distribution={stddev: 5, max: 100}", "leaves out its mean"),
        ("source.input_distribution={type: exponential, stddev: 5}", "normal or lognormal"),
        ("load={type: gamma, requests_per_second: 1}", "cv"),
        ("load={concurrency: 2, rate_schedule: [{at_seconds: 0, factor: 1}]}", "constant_rate"),
        (
            "load={type: poisson, requests_per_second: 1,"
            " rate_schedule: [{at_seconds: 5, factor: 0}]}",
            "must be above 0",
        ),
        ("classes=[{name: a}, {name: a}]", "as is an earlier one"),
    ],
)
def test_a_mix_that_makes_no_sense_is_refused(servecast, setting, cause):
    run = servecast("predict", *DEPLOYMENT, f"--set=traffic.{setting}")
    assert run.returncode == 2
    assert cause in " ".join(run.stderr.split())
