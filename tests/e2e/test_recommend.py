"""`servecast recommend`. With the fixed timing here, a worker prefills ten prompts a second."""

import contextlib
import csv
import json
import os
import pty
import shlex
import signal
import subprocess
import time
from pathlib import Path

import pytest

EXAMPLE = Path(__file__).resolve().parents[2] / "examples" / "recommend" / "goodput.yaml"
DESK = ["--model", "Qwen/Qwen3-32B", "--hardware", "h200"]
DESK += ["--trace", EXAMPLE.parents[1] / "support-desk.jsonl"]
MODEL = ["--model", "Qwen/Qwen3-8B", "--hardware", "h100", "--backend", "vllm"]
LOAD = ["--isl", 2000, "--osl", 20, "--rate", 40, "--requests", 200]
AGGREGATED = "--set=engine.mode=aggregated"
WORKER = "engine.workers.aggregated"
BY_WALL_CLOCK = ("wall_time_ms", "processed_tokens_per_s", "processed_output_tokens_per_s")
SPACE = {
    "engine": {
        "model": "Qwen/Qwen3-8B",
        "hardware": "h100",
        "backend": "vllm",
        "workers": {
            "aggregated": {
                "timing": {"type": "fixed", "prefill_ms": 100, "decode_ms": 1},
                "parallelism": {"preset": False, "tensor": 1},
                "scheduler": {"max_sequences": 1, "max_batched_tokens": 8192},
            }
        },
    },
    "traffic": {
        "source": {"input_tokens": 100, "output_tokens": 1},
        "load": {"type": "constant_rate", "requests_per_second": 45},
        "stop": {"requests": 200},
    },
    "evaluation": {"slo": ["p99_ttft<150ms"]},
}


@pytest.fixture
def space(tmp_path):
    (tmp_path / "space.yaml").write_text(json.dumps(SPACE))
    return ["-c", "space.yaml"]


@pytest.fixture
def recommend(servecast, tmp_path):
    """Gives the finished process and `recommendation.json`, less what the wall clock decides."""

    def run(*args, status=0):
        done = servecast("recommend", *args, "--output-dir", "out", "--overwrite")
        assert done.returncode == status, done.stderr
        saved = json.loads((tmp_path / "out" / "recommendation.json").read_text())
        for candidate in saved["candidates"]:
            for name in BY_WALL_CLOCK:
                candidate["metrics"].pop(name, None)
        del saved["provenance"]
        return done, saved

    return run


def ranked(saved):
    by_id = {candidate["candidate_id"]: candidate for candidate in saved["candidates"]}
    return [by_id[name] for name in saved["views"]["top_n"] + saved["views"]["pareto_front"]]


def words(done):
    return " ".join(done.stdout.split())


def test_the_fewest_gpus_are_those_that_the_rate_needs(recommend, space):
    done, saved = recommend(*space, "--gpu-price", 2)
    assert done.stdout.startswith("Deploy: 5 GPUs at $10")
    assert ranked(saved)[0]["slo_reached_ms"] == [pytest.approx(100, abs=2)]
    assert 1.05 <= saved["headroom"] <= 1.15  # five workers serve 50 a second
    assert "Next smaller 4 GPUs" in words(done)
    assert saved["space"]["full_runs"] < saved["space"]["size"] / 2
    spared = sum(entry["count"] for entry in saved["space"]["ruled_out"])
    assert spared + saved["space"]["full_runs"] == saved["space"]["size"] == 32


def test_long_outputs_do_not_count_against_the_ttft(servecast, recommend):
    flags = [*MODEL, "--isl", 100, "--osl", 500, "--rate", 20, "--requests", 400]
    flags += ["--slo", "p99_ttft<200ms"]
    assert ranked(recommend(*flags, AGGREGATED)[1])[0]["used_gpus"] == 1
    capped = servecast("predict", *flags, "--set=traffic.stop.max_virtual_time_seconds=10")
    assert "Misses" not in capped.stdout


def test_a_planner_is_searched_and_paid_for_by_its_mean_fleet(recommend, space, tmp_path):
    rush = [30 * i for i in range(100)]
    calm = [3000 + 1000 * i for i in range(100)]
    rows = [{"timestamp": ms, "input_length": 100, "output_length": 1} for ms in rush + calm]
    traffic = {"source": {"type": "trace", "paths": ["day.jsonl"]}}
    traffic["load"] = {"type": "trace_timestamps"}
    (tmp_path / "day.jsonl").write_text("\n".join(map(json.dumps, rows)))
    (tmp_path / "space.yaml").write_text(json.dumps(SPACE | {"traffic": traffic, "planner": {}}))
    done, saved = recommend(*space, "--max-gpus", 5)
    best = ranked(saved)[0]
    assert "planner.scaling_policy=load_180_5" in best["settings"]
    assert best["used_gpus"] == 4
    assert -best["score"] == pytest.approx(best["metrics"]["mean_gpus"], rel=0.01)
    assert -best["score"] < 2
    assert "GPUs on average, starting with 4" in done.stdout


def test_the_cheaper_gpu_wins_where_both_are_as_fast(recommend, space):
    prices = ["--gpu-price", "h100=3", "--gpu-price", "h200=2"]
    _, saved = recommend(*space, "--hardware", "h100,h200", *prices, "--max-gpus", 6)
    best = ranked(saved)[0]
    assert (best["config"]["hardware_sku"], best["score"]) == ("h200_sxm", -10)


def test_saved_files_run_with_the_metrics_of_their_rows(servecast, recommend, tmp_path):
    done, saved = recommend(*MODEL, *LOAD, "--slo", "p99_ttft<1s", "--max-gpus", 4)
    assert {candidate["mode"] for candidate in ranked(saved)} == {"aggregated", "disaggregated"}
    assert "P:D is" in words(done)
    for rank, candidate in enumerate(ranked(saved), 1):
        run = servecast(
            *("predict", "-c", f"out/recommendations/{rank:04}.yaml"),
            *("--format=json", "--output-dir=again", "--overwrite"),
        )
        summary = json.loads(run.stdout)
        assert summary["slo_met"]
        figures = {key: value for key, value in candidate["metrics"].items() if value is not None}
        assert {key: summary[key] for key in figures} == figures
    with (tmp_path / "out" / "recommendation.csv").open() as file:
        rows = list(csv.DictReader(file))
    assert [json.loads(row["config_json"]) for row in rows] == [
        candidate["config"] for candidate in saved["candidates"]
    ]


def test_the_launch_command_starts_the_layout_that_was_found(recommend):
    done, saved = recommend(*MODEL, *LOAD, AGGREGATED, "--tp", 2, "--slo", "p99_ttft<1s")
    assert saved["launch_commands"] in done.stdout
    command = shlex.split(saved["launch_commands"].replace("\\\n", ""), comments=True)
    assert command[:3] == ["vllm", "serve", "Qwen/Qwen3-8B"]
    assert command[command.index("--tensor-parallel-size") + 1] == "2"
    assert max(map(len, done.stdout.splitlines())) <= 100


def test_the_guided_search_finds_the_optimum_on_any_number_of_threads(recommend):
    flags = [*MODEL, *LOAD, AGGREGATED, "--target", "e2e_latency", "--max-gpus", 6]
    _, every = recommend(*flags, "--set=optimizer.algorithm=exhaustive")
    _, guided = recommend(*flags, "--threads", 1)
    assert ranked(guided)[0]["score"] == pytest.approx(ranked(every)[0]["score"], rel=0.01)
    assert len(guided["candidates"]) < len(every["candidates"])
    assert recommend(*flags, "--threads", 2)[1] == guided


def test_max_trials_caps_the_full_runs_of_the_example(recommend):
    done, saved = recommend("-c", EXAMPLE, "--set=optimizer.max_trials=3")
    assert 1 <= len(saved["candidates"]) <= 3
    assert "optimizer.max_trials (3) ended the search of" in words(done)
    assert done.stderr == ""


def test_no_member_of_a_front_is_beaten(recommend):
    load = ["--isl", 500, "--osl", 20, "--concurrency", "1,8,32", "--requests", 64]
    _, saved = recommend(*MODEL, *load, AGGREGATED, "--target", "pareto", "--max-gpus", 2)
    points = [tuple(candidate["objectives"].values()) for candidate in saved["candidates"]]
    front = {one for one in points if not any(a >= one[0] and b > one[1] for a, b in points)}
    assert len(front) > 1
    assert {tuple(candidate["objectives"].values()) for candidate in ranked(saved)} == front


def test_the_router_is_searched(recommend, tmp_path):
    rows = [
        {"timestamp": 500 * i, "input_length": 4096, "output_length": 2}
        | {"hash_ids": [8 * (i % 7) + block for block in range(8)]}
        for i in range(28)
    ]
    (tmp_path / "chats.jsonl").write_text("\n".join(map(json.dumps, rows)))
    fleet = [*MODEL, AGGREGATED, "--tp", 1, "--replicas", 4, "--trace", "chats.jsonl"]
    _, saved = recommend(*fleet, "--router", "round_robin,kv_router", "--target", "ttft")
    assert "router.policy=kv_router" in ranked(saved)[0]["settings"]
    assert any("router.policy=round_robin" in one["settings"] for one in saved["candidates"])


def test_a_limit_that_no_fleet_holds_says_why_and_what_one_would(servecast):
    flags = ["recommend", *MODEL, AGGREGATED, "--isl", 30000, "--osl", 2, "--rate", 0.1]
    flags += ["--requests", 20, "--max-gpus", 2]
    done = servecast(*flags, "--slo", "p99_ttft<50ms")
    assert done.returncode == 1
    assert "The p99 prompt is 30,000 tokens" in done.stderr
    offered = done.stderr.split("It would hold --slo '")[1].split("'")[0]
    assert servecast(*flags, "--slo", offered).returncode == 0


@pytest.mark.parametrize(
    ("limit", "said"),
    [
        ("p99_tpot<1ms", "One request alone takes"),
        ("p99_itl<1ms", "One request alone takes"),
        ("mean_ttft<1ms", "The mean prompt is 2,000 tokens"),
        ("p99_e2e<20ms", "The mean output is 20"),
    ],
)
def test_more_gpus_are_not_advised_against_an_idle_workers_time(recommend, limit, said):
    flags = [*MODEL, *LOAD, "--rate", 0.1, "--requests", 20, "--tp", 2, "--max-gpus", 64]
    done, _ = recommend(*flags, "--slo", limit, status=1)
    assert said in done.stderr
    assert "--max-gpus" not in done.stderr
    assert int(done.stderr.split("Nearest: ")[1].split()[0]) <= 4


def test_more_gpus_are_advised_for_a_larger_worker_that_is_fast_enough(recommend):
    flags = [*MODEL, *LOAD, AGGREGATED, "--rate", 0.1, "--requests", 20]
    _, wide = recommend(*flags, "--tp", 2, "--replicas", 1)
    limit = f"mean_tpot<{1.1 * ranked(wide)[0]['metrics']['mean_tpot_ms']}ms"
    done, _ = recommend(*flags, "--tp", "1,2", "--max-gpus", 1, "--slo", limit, status=1)
    assert "TP 2 would take" in done.stderr


def test_the_limit_that_is_offered_does_not_depend_on_the_one_that_was_missed(recommend):
    verdicts = [recommend(*DESK, "--slo", f"p99_ttft<{ms}ms", status=1)[1] for ms in (20, 90)]
    nearest = {saved["verdict"].split("Nearest: ")[1].split("(limit")[0] for saved in verdicts}
    assert len(nearest) == 1
    assert "--router round_robin,kv_router may do better" in verdicts[1]["verdict"]


def test_the_next_smaller_fleet_is_the_one_that_comes_nearest(recommend):
    done, saved = recommend(*DESK, "--slo", "p99_ttft<90ms", "--router", "round_robin,kv_router")
    gpus = ranked(saved)[0]["used_gpus"]
    cheaper = [one for one in saved["candidates"] if one["used_gpus"] < gpus]
    nearest = min(cheaper, key=lambda one: one["slo_reached_ms"])
    assert f"Next smaller {nearest['used_gpus']} GPUs, as {nearest['layout']}" in words(done)
    assert nearest["slo_reached_ms"][0] < 100
    assert "Routers were not searched" not in words(done)


def test_a_mode_with_nothing_feasible_has_its_line(recommend):
    done, _ = recommend(*MODEL, *LOAD, "--slo", "p99_itl<15ms", "--max-gpus", 4)
    assert "Nothing feasible was found for aggregated." in done.stdout
    assert "aggregated: none was found; the nearest is" in words(done)


def test_a_rejected_request_is_a_miss(recommend, space):
    done, saved = recommend(*space, "--set=engine.context_length=50", status=1)
    assert saved["views"]["top_n"] == []
    assert "do not fit the context of 50 tokens" in done.stderr
    assert "Nearest" not in done.stderr


@pytest.mark.parametrize("algorithm", ["bayesian", "exhaustive"])
def test_a_fleet_that_only_short_traffic_spares_is_not_deployed(recommend, tmp_path, algorithm):
    (tmp_path / "loose.yaml").write_text(json.dumps(SPACE | {"evaluation": {}}))
    flags = ["-c", "loose.yaml", "--requests", 40, "--slo", "p99_ttft<5s"]
    done, saved = recommend(*flags, f"--set=optimizer.algorithm={algorithm}")
    assert done.stdout.startswith("Deploy: 5 GPUs")
    assert "if the load lasts for" in words(done)
    assert 1.05 <= saved["headroom"] <= 1.13


def test_workers_that_only_the_default_context_bars_are_named(recommend):
    flags = [*MODEL, "--model", "Qwen/Qwen3-32B", AGGREGATED, "--max-gpus", 2]
    flags += ["--isl", 2000, "--osl", 2, "--rate", 0.01, "--requests", 20]
    done, saved = recommend(*flags)
    assert "--context-length 2048 may find a cheaper fleet" in words(done)
    _, shorter = recommend(*flags, "--context-length", 2048)
    assert (ranked(saved)[0]["used_gpus"], ranked(shorter)[0]["used_gpus"]) == (2, 1)


def test_a_candidate_that_cannot_run_is_a_row(recommend, space):
    fractions = f"{WORKER}.kv_cache.capacity.memory_fraction={{choices: [0.05, 0.9]}}"
    flags = [*MODEL, *LOAD, AGGREGATED, "--tp", 1, "--replicas", 4, "--set", fractions]
    _, saved = recommend(*flags)
    assert {one["reason_category"] for one in saved["candidates"]} == {None, "kv_capacity"}


def test_a_fleet_has_each_worker_that_a_fault_names(recommend, space):
    fault = "--set=faults=[{worker: 6, at_seconds: 1, slowdown: 1.1}]"
    _, saved = recommend(*space, fault, "--max-gpus", 9)
    assert [one["used_gpus"] for one in saved["candidates"]] == [7, 8, 9]
    assert (saved["counts"]["feasible"], saved["warnings"]) == (3, [])


@pytest.mark.parametrize(("limit", "verdict"), [(2, "The winner is"), (1.001, "Too close to call")])
def test_a_dearer_gpu_is_close_only_if_the_cheaper_barely_holds(recommend, limit, verdict):
    flags = [*MODEL, AGGREGATED, "--tp", 1, "--replicas", 1, "--isl", 2000, "--osl", 20]
    flags += ["--concurrency", 1, "--requests", 20]
    _, alone = recommend(*flags, "--slo", "p99_ttft<1s")
    flags += ["--slo", f"p99_ttft<{limit * ranked(alone)[0]['slo_reached_ms'][0]}ms"]
    prices = ["--gpu-price", "h100=2", "--gpu-price", "b200=2.1"]
    done, _ = recommend(*flags, "--hardware", "b200", *prices)
    assert verdict in done.stdout


def test_of_equal_fleets_a_hair_more_room_does_not_outrank_a_much_faster_one(recommend, space):
    timing = f"--set={WORKER}.timing"
    flags = [*space, "--osl", 2, "--rate", 1, "--replicas", 1]
    flags += [f"{timing}.prefill_ms={{choices: [100, 101]}}"]
    flags += [f"{timing}.decode_ms={{choices: [1, 50]}}"]
    _, saved = recommend(*flags)
    assert [one["metrics"]["mean_tpot_ms"] for one in ranked(saved)] == [1, 1, 50, 50]


def test_much_headroom_is_a_factor(recommend, space):
    done, saved = recommend(*space, "--rate", 1)
    assert saved["headroom"] == pytest.approx(10, rel=0.05)
    assert "times the load, to" in words(done)


def test_a_terminal_is_told_once_why_nothing_holds(servecast, space):
    screen, terminal = pty.openpty()
    command = [servecast.path, "recommend", *space, "--set=engine.context_length=50"]
    done = subprocess.run(
        command, cwd=servecast.folder, stdout=terminal, stderr=terminal, check=False
    )
    os.close(terminal)
    shown = b""
    with contextlib.suppress(OSError):  # how a terminal says that it has no more
        while True:
            shown += os.read(screen, 4096)
    os.close(screen)
    assert (done.returncode, shown.count(b"No deployment of up to")) == (1, 1)


ENDLESS = "{range: {min: 1, max: 99999, step: 1}}"
SIZES = "{range: {min: 1, max: 64, step: 1}}"


@pytest.mark.parametrize(
    ("flags", "said"),
    [
        (["--tp", 4, "--max-gpus", 2], "takes 4 GPUs, and optimization.constraints.max_candidate"),
        (["--set=optimization.constraints.min_candidate_gpus=9", "--max-gpus=8"], "9 is above"),
        (["--model", "deepseek-ai/DeepSeek-V3", "--tp", 1, "--dp", 1], "no layout"),
        (["--target", "fastest"], "must be one of min_gpus"),
        (["--target", "goodput"], "needs a bound in evaluation.sla"),
        (["--target", "min_cost"], "--gpu-price"),
        (["--set=optimizer.max_trails=3"], "max_trials"),
        (["--set=engine.backend={choices: []}"], "one value or more"),
        ([f"--set={WORKER}.scheduler.max_sequences={{range: {{min: 9, max: 1}}}}"], "is empty"),
        ([f"--set={WORKER}.scheduler.max_sequences={{range: {{min: 1, max: 9}}}}"], "whole step"),
        ([f"--set={WORKER}.scheduler.max_sequenses={{choices: [1, 2]}}"], "max_sequences"),
        (
            [
                f"--set={WORKER}.scheduler.max_sequences={ENDLESS}",
                "--set=optimizer.algorithm=exhaustive",
            ],
            "over the limit of 10,000,000",
        ),
        (
            [
                f"--set=engine.workers.{role}.parallelism.{size}={SIZES}"
                for role in ("prefill", "decode")
                for size in ("tensor", "pipeline")
            ],
            "over the limit of 500,000",
        ),
    ],
)
def test_an_empty_or_contradictory_space_names_its_cause(servecast, flags, said):
    done = servecast("recommend", *MODEL, *LOAD, *flags)
    assert (done.returncode, done.stdout) == (2, "")
    assert said in done.stderr


def test_predict_refuses_a_search(servecast):
    done = servecast("predict", *MODEL, "--set=optimization.target=ttft")
    assert (done.returncode, "servecast recommend" in done.stderr) == (2, True)


def cpu_ticks(process):
    fields = Path(f"/proc/{process.pid}/stat").read_text().rsplit(")", 1)[1].split()
    return int(fields[11]) + int(fields[12])


@pytest.mark.parametrize(("sent", "status"), [(signal.SIGINT, 130), (signal.SIGTERM, 143)])
def test_a_signal_keeps_the_best_so_far(servecast, tmp_path, space, sent, status):
    endless = f"--set={WORKER}.scheduler.max_sequences={{range: {{min: 1, max: 9999, step: 1}}}}"
    command = [servecast.path, "recommend", *space, endless, "--output-dir=out", "--replicas=5"]
    command += ["--set=optimizer.algorithm=exhaustive", "--requests=5000"]
    with subprocess.Popen(command, cwd=tmp_path, stdout=subprocess.PIPE, text=True) as process:
        while process.poll() is None and cpu_ticks(process) < 60:
            time.sleep(0.02)
        process.send_signal(sent)
        assert process.communicate(timeout=60)[0].startswith("Interrupted. So far: Deploy: 5 GPUs")
    assert process.returncode == status
    assert json.loads((tmp_path / "out" / "recommendation.json").read_text())["interrupted"]
    assert (tmp_path / "out" / "recommendations" / "0001.yaml").exists()
