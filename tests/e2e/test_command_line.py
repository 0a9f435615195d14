import json
import re
from pathlib import Path

import pytest

EXAMPLES = Path(__file__).resolve().parents[2] / "examples"
DEPLOYMENT = ("--model", "Qwen/Qwen3-8B", "--hardware", "h200_sxm")


def test_version(servecast):
    assert re.fullmatch(r"servecast \d+\.\d+\.\d+\n", servecast("--version").stdout)


@pytest.mark.parametrize("command", ["", "predict", "data", "data show", "schema"])
def test_help_fits_100_columns(servecast, command):
    run = servecast(*command.split(), "--help")
    assert run.returncode == 0
    assert f"servecast {command}" in run.stdout
    assert max(map(len, run.stdout.splitlines())) <= 100


def test_help_shows_lists_of_files_and_only_its_own_examples(servecast):
    assert "Usage: servecast profile [OPTIONS] TRACE...\n" in servecast("profile", "--help").stdout
    for command in ("schema", "data", "data list"):
        assert "servecast predict" not in servecast(*command.split(), "--help").stdout


def test_no_command_lists_the_commands(servecast):
    run = servecast()
    assert run.returncode == 2
    assert "predict" in run.stderr


@pytest.mark.parametrize(
    ("args", "said"),
    [
        (["predikt"], "did you mean predict?"),
        (["data"], "audit"),
        (["predict", "run.yaml"], "after -c"),
        (["predict", "--replica=2"], "did you mean --replicas?"),
        (["predict", *DEPLOYMENT, "--telemetry-sample-interval-ms", "0"], "-ms takes a number"),
        (["predict", *DEPLOYMENT, "--stack", "ray"], "--stack"),
        (["predict", *DEPLOYMENT, "--detail", "summary, colour"], ": colour not in"),
        (["predict", *DEPLOYMENT, "--detail-top-n", "0"], "--detail-top-n"),
        (["predict", *DEPLOYMENT, "--capture-per-request"], "--output-dir"),
        (["predict", *DEPLOYMENT, "--tp", "two"], "--tp"),
        (["predict", "--hardware", "h200"], "--model"),
    ],
)
def test_a_usage_error_names_its_cause(servecast, args, said):
    run = servecast(*args)
    assert (run.returncode, run.stdout) == (2, "")
    assert said in run.stderr


@pytest.mark.parametrize("example", sorted(path.name for path in EXAMPLES.glob("*.yaml")))
def test_an_example_runs_cleanly_within_100_columns(servecast, tmp_path, example):
    run = servecast("predict", "-c", EXAMPLES / example, "--output-dir=out", "--detail=all")
    assert (run.returncode, run.stderr) == (0, "")
    assert max(map(len, run.stdout.splitlines())) <= 100
    report = json.loads((tmp_path / "out" / "prediction.json").read_text())
    assert report["completed_requests"] == report["num_requests"]
    assert not report["overloaded"]


def test_an_omitted_layout_is_chosen_and_printed(servecast):
    run = servecast("predict", "--model", "meta-llama/Meta-Llama-3.1-70B", "--hardware", "h200")
    assert "Chose TP 2" in run.stdout


def test_set_is_applied_after_the_short_flags(servecast):
    tensor = "engine.workers.aggregated.parallelism.tensor=4"
    run = servecast("predict", *DEPLOYMENT, "--set", tensor, "--tp=2", "--format=json")
    assert json.loads(run.stdout)["decode_gpus_per_worker"] == 4


def test_a_gpu_that_was_shown_runs_as_a_file(servecast, tmp_path):
    assert "h200_sxm" in servecast("data", "list").stdout
    (tmp_path / "gpu.yaml").write_text(servecast("data", "show", "h200").stdout)
    built_in, copied = (
        json.loads(servecast("predict", *DEPLOYMENT, "--hardware", gpu, "--format=json").stdout)
        for gpu in ("h200", "gpu.yaml")
    )
    assert copied["mean_ttft_ms"] == built_in["mean_ttft_ms"]


def test_the_schema_is_json(servecast):
    assert "engine" in json.loads(servecast("schema").stdout)["properties"]
