"""Published traces, where they lie beside the checkout, against a plain reading of each."""

import csv
import gzip
import json
from datetime import datetime
from pathlib import Path

import pytest

TRACES = Path(__file__).resolve().parents[2] / "../shared/data/traces"


def weka_times_s(play):
    times = []
    for entry in play["requests"]:
        inner = entry.get("requests", [{"t": 0}])
        times += [entry["t"] + request["t"] for request in inner]
    return [time - min(times) for time in times]


def dynamo_times_s(row):
    event = row.get("event", row)
    ends = event["event_type"] == "request_end"
    return [event["request"]["request_received_ms"] / 1e3] if ends else []


# The times of a row's requests, in seconds.
TIMES = {
    "mooncake": lambda row: [row["timestamp"] / 1e3],
    "azure": lambda row: [datetime.fromisoformat(row["TIMESTAMP"][:26] + "+00:00").timestamp()],
    "vidur": lambda row: [float(row["arrived_at"])],
    "burstgpt": lambda row: [float(row["Timestamp"])] if int(row["Request tokens"]) else [],
    "bailian": lambda row: [row["timestamp"]],
    "aiperf": lambda row: [row["metadata"]["request_start_ns"] / 1e9],
    "applied_compute": lambda row: [0] * (row["num_turns"] + 1),
    "weka": weka_times_s,
    "dynamo": dynamo_times_s,
}


def rows_of(path):
    data = path.read_bytes()
    text = (gzip.decompress(data) if path.suffix == ".gz" else data).decode()
    if ".csv" in path.suffixes:
        return csv.DictReader(text.splitlines())
    return map(json.loads, text.splitlines() if ".jsonl" in path.suffixes else [text])


@pytest.mark.skipif(not TRACES.exists(), reason="the published traces are not here")
@pytest.mark.parametrize("kind", TIMES)
def test_a_trace_has_its_own_count_and_span_without_flags(servecast, kind):
    paths = [path for path in (TRACES / kind).rglob("*.*") if "export_aiperf" not in path.name]
    assert paths
    for path in paths:
        times = [time for row in rows_of(path) for time in TIMES[kind](row)]
        run = servecast("profile", path, "--format=json")
        assert run.returncode == 0, run.stderr
        profile = json.loads(run.stdout)
        assert profile["formats"][0].startswith(kind)
        assert profile["requests"] == len(times), path
        span_s = (profile["arrivals"] or {"span_ms": 0})["span_ms"] / 1e3
        assert span_s == pytest.approx(max(times) - min(times), abs=1e-3), path
        assert "--time-unit" not in run.stderr
