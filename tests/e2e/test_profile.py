import json
from pathlib import Path

import pytest

EXAMPLES = Path(__file__).resolve().parents[2] / "examples"
ROWS = [
    {"timestamp": 0, "input_length": 1024, "output_length": 1, "hash_ids": [1, 2], "session_id": 7},
    {"timestamp": 500, "input_length": 512, "output_length": 1, "hash_ids": [9]},
    {"timestamp": 500, "input_length": 1024, "output_length": 1, "hash_ids": [1, 3]},
    {"timestamp": 2000, "output_length": 5, "hash_ids": [1, 2, 4], "session_id": 7},
]


@pytest.fixture
def profile(servecast, tmp_path):
    def run(rows, *flags):
        text = rows if isinstance(rows, str) else "".join(json.dumps(row) + "\n" for row in rows)
        (tmp_path / "trace").write_text(text)
        done = servecast("profile", "trace", "--format=json", *flags)
        assert done.returncode == 0, done.stderr
        return json.loads(done.stdout)

    return run


def test_it_gives_lengths_rates_and_sessions(profile):
    result = profile(ROWS)
    assert (result["requests"], result["sessions"]) == (4, 1)
    assert (result["input_tokens"]["mean"], result["output_tokens"]["max"]) == (1024, 5)
    assert (result["turns"]["mean"], result["think_time_ms"]["mean"]) == (2, 2000)
    arrivals = result["arrivals"]
    assert (arrivals["span_ms"], arrivals["requests_per_second"]) == (2000, 2)
    assert arrivals["peaks"] == [{"window_seconds": 1, "requests_per_second": 3}]
    assert arrivals["gap_cv"] == pytest.approx(0.9354, abs=1e-4)


def test_it_gives_the_cache_that_reaches_the_ceiling(profile):
    reuse = profile(ROWS, "--model=Qwen/Qwen3-8B")["reuse"]
    assert reuse["ceiling"] == (512 + 1024) / 4096
    # Block 2 has waited under blocks 9, 3 and 1.
    assert reuse["curve"][-1]["cache_tokens"] == 2048
    assert reuse["curve"][-1]["cache_bytes"] == 2048 * 36 * 2 * 8 * 128 * 2


def test_the_ceiling_is_what_an_idle_worker_with_room_reuses(servecast):
    trace = EXAMPLES / "support-desk.jsonl"
    ceiling = json.loads(servecast("profile", trace, "--format=json").stdout)["reuse"]["ceiling"]
    deployment = ("--model=Qwen/Qwen3-8B", "--hardware=h200", "--concurrency=1")
    run = servecast("predict", *deployment, "--trace", trace, "--format=json")
    assert json.loads(run.stdout)["prefix_cache_reused_ratio"] == pytest.approx(ceiling)
    assert ceiling > 0.2


def test_it_counts_the_plays_and_subagents_of_agents(profile):
    def request(t, ids):
        return {"t": t, "type": "n", "model": "m", "in": 64 * len(ids), "out": 1, "hash_ids": ids}

    subagent = {"t": 1, "type": "subagent", "agent_id": "a", "subagent_type": "Explore"}
    subagent |= {"status": "completed", "requests": [request(0, [5])]}
    requests = [request(0, [1]), subagent, request(4, [1, 2])]
    play = {"block_size": 64, "hash_id_scope": "local", "requests": requests}
    result = profile([{"id": "a", **play}, {"id": "b", **play}])
    counts = [result[key] for key in ("requests", "plays", "sessions", "spawned_sessions")]
    assert counts == [6, 2, 4, 2]
    assert result["reuse"]["ceiling"] == 0.25


def test_what_a_trace_cannot_tell_is_null(profile):
    result = profile("isl,osl\n10,1\n30,1\n")
    assert (result["arrivals"], result["reuse"], result["turns"]) == (None, None, None)
    assert result["input_tokens"]["mean"] == 20
    partly = profile("time,isl,osl\n0,10,1\n,30,1\n900,20,1\n")
    assert partly["arrivals"] is None
    assert any("no timestamp" in warning for warning in partly["warnings"])


def test_a_doubtful_unit_is_pointed_out(profile):
    seconds = "time,isl,osl\n" + "".join(f"{n},10,1\n" for n in range(20))
    assert any("--time-unit s" in warning for warning in profile(seconds)["warnings"])
    assert profile(seconds, "--time-unit=s")["arrivals"]["span_ms"] == 19_000


def test_the_table_starts_with_a_verdict_and_fits_the_terminal(servecast):
    lines = servecast("profile", EXAMPLES / "support-desk.jsonl").stdout.splitlines()
    assert lines[0].startswith("220 requests")
    assert any("hit rate" in line for line in lines)
    assert max(map(len, lines)) <= 100


def test_a_key_that_is_not_about_reading_is_refused(servecast):
    run = servecast("profile", EXAMPLES / "support-desk.jsonl", "--set", "traffic.load.speedup=2")
    assert run.returncode == 2
    assert "traffic.source" in run.stderr
