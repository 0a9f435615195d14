"""What `--export-html` and `servecast report` put in a page, read without a browser."""

import json
import re
import shutil

import pytest

MODEL = ["--model", "Qwen/Qwen3-8B", "--hardware", "h200"]


def data_of(folder):
    page = (folder / "report.html").read_text(encoding="utf-8")
    return json.loads(re.search(r'<script id="data"[^>]*>(.*?)</script>', page, re.DOTALL)[1])


def write_trace(path, rows=120, output=20):
    lines = (
        {"timestamp": 40 * i, "input_length": 600 + 7 * i, "output_length": output}
        for i in range(rows)
    )
    path.write_text("".join(json.dumps(line) + "\n" for line in lines))


@pytest.fixture
def predict(servecast, tmp_path):
    write_trace(tmp_path / "trace.jsonl")

    def run(*flags):
        done = servecast("predict", *MODEL, "--trace", "trace.jsonl", "--output-dir", "run", *flags)
        assert done.returncode == 0, done.stderr
        return tmp_path / "run"

    return run


def report(servecast, folder, *flags):
    done = servecast("report", folder, *flags)
    assert done.returncode == 0, done.stderr
    return data_of(folder)


def total(phase, line):
    return sum(phase["lines"][line]) * phase["bin_ms"] / 1000


def assert_charts_agree(data, folder):
    summary = json.loads((folder / "prediction.json").read_text())
    (phase,) = data["runs"][0]["phases"]
    assert data["runs"][0]["summary"]["p99_ttft_ms"] == summary["p99_ttft_ms"]
    assert total(phase, "completed") == pytest.approx(summary["completed_requests"], rel=1e-4)
    so_far = [value for value in phase["lines"]["ttft.cumulative.p99"] if value is not None]
    assert so_far[-1] == pytest.approx(summary["p99_ttft_ms"], rel=1e-5)
    return phase, summary


def test_the_charts_add_up_to_the_summary(predict):
    run = predict("--export-html")
    data = data_of(run)
    phase, summary = assert_charts_agree(data, run)
    assert total(phase, "delivered") == pytest.approx(summary["total_output_tokens"], rel=1e-4)
    assert total(phase, "prefilled") == pytest.approx(summary["committed_prefill_tokens"], rel=1e-4)
    assert data["answer"][0]["text"].startswith("Serves")
    assert data["study"]["causes"]
    assert (run / "telemetry-samples.jsonl").exists()


def test_a_saved_run_gets_the_same_charts_and_keeps_its_files(servecast, predict):
    exported = data_of(predict("--export-html"))
    run = predict("--overwrite")
    before = {path.name: path.read_bytes() for path in run.iterdir()}
    data = report(servecast, run)
    assert (data["runs"], data["study"]) == (exported["runs"], exported["study"])
    assert data["omissions"] == []
    assert {name: (run / name).read_bytes() for name in before} == before


def test_a_run_saved_without_a_format_version_opens(servecast, predict):
    run = predict()
    summary = json.loads((run / "prediction.json").read_text())
    del summary["format_version"]
    (run / "prediction.json").write_text(json.dumps(summary))
    assert_charts_agree(report(servecast, run), run)


def test_a_changed_trace_draws_nothing(servecast, predict, tmp_path):
    run = predict()
    write_trace(tmp_path / "trace.jsonl", output=21)
    data = report(servecast, run)
    assert data["runs"][0]["phases"] == []
    assert data["runs"][0]["summary"]["total_output_tokens"] == 120 * 20
    assert "its trace or servecast has changed" in data["omissions"][0]


@pytest.mark.parametrize("capture", ["--capture-per-request", "--capture-telemetry"])
def test_without_its_trace_a_run_is_drawn_from_what_it_saved(servecast, predict, tmp_path, capture):
    run = predict(capture)
    (tmp_path / "trace.jsonl").unlink()
    data = report(servecast, run)
    phase, _ = assert_charts_agree(data, run)
    assert len(phase["timeline"]) == 120
    assert ("decode.running" in phase["lines"]) == (capture == "--capture-telemetry")
    assert "trace.jsonl" in data["omissions"][0]


@pytest.mark.parametrize("stream", ["requests", "samples"])
@pytest.mark.parametrize("cut_at", ["\n", ","])
def test_a_damaged_stream_is_named_and_not_drawn(servecast, predict, tmp_path, stream, cut_at):
    run = predict("--capture-telemetry")
    (tmp_path / "trace.jsonl").unlink()
    path = run / f"telemetry-{stream}.jsonl"
    text = path.read_text()
    path.write_text(text[: text.rindex(cut_at, 0, -1) + 1])
    data = report(servecast, run)
    assert path.name in data["omissions"][-1]
    drawn = ["delivered" in phase["lines"] for phase in data["runs"][0]["phases"]]
    assert drawn == {"requests": [], "samples": [False]}[stream]


def test_a_page_is_replaced_only_when_asked(servecast, predict, tmp_path):
    run = predict()
    (run / "report.html").write_text("mine")
    refused = servecast("report", run)
    assert (refused.returncode, "--overwrite" in refused.stderr) == (2, True)
    assert servecast("report", run, "--output-dir", "elsewhere").returncode == 0
    assert (run / "report.html").read_text() == "mine"
    assert report(servecast, run, "--overwrite") == data_of(tmp_path / "elsewhere")


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("notes.txt", "", "holds no results"),
        ("prediction.json", '{"num_requests": 1', "damaged"),
        ("prediction.json", '{"format_version": 99}', "upgrade servecast"),
        ("comparison.json", "[]", "damaged"),
        ("recommendation.json", '{"schema_version": "1.1"}', "not servecast's"),
        ("capacity.json", '{"model": "m", "verdict": 3}', "no verdict"),
    ],
)
def test_a_foreign_or_damaged_folder_gets_a_message(servecast, tmp_path, name, text, message):
    (tmp_path / name).write_text(text)
    (tmp_path / "resolved.yaml").write_text("")
    done = servecast("report", ".")
    assert (done.returncode, message in done.stderr) == (2, True), done.stderr
    assert not (tmp_path / "report.html").exists()


@pytest.mark.parametrize("command", ["predict", "compare"])
def test_a_page_needs_a_folder(servecast, command):
    done = servecast(command, *MODEL, "--export-html")
    assert (done.returncode, "add --output-dir" in done.stderr) == (2, True), done.stderr


def test_a_saved_comparison_draws_the_runs_that_still_repeat(servecast, tmp_path):
    write_trace(tmp_path / "trace.jsonl")
    flags = ["--trace", "trace.jsonl", "--vary", "replicas=1,2", "--output-dir", "both"]
    assert servecast("compare", *MODEL, *flags, "--export-html").returncode == 0
    both = tmp_path / "both"
    exported = data_of(both)
    assert [len(run["phases"]) for run in exported["runs"]] == [1, 1]
    assert report(servecast, both, "--overwrite")["runs"] == exported["runs"]

    shutil.move(tmp_path / "trace.jsonl", tmp_path / "moved.jsonl")
    data = report(servecast, both, "--overwrite")
    assert [run["phases"] for run in data["runs"]] == [[], []]
    assert len(data["omissions"]) == 2
