"""Score `servecast calibrate` on public measurements (docs/calibrate.md).

Each deployment is calibrated on three of its runs, and `predict --calibration` is scored on the
others. With --log, a per-request log is calibrated on its first half and scored on its second.
"""

import argparse
import csv
import gzip
import json
import math
import random
import statistics
import subprocess
import tempfile
from collections import defaultdict
from pathlib import Path
from typing import Any

Row = dict[str, str]
Score = dict[str, Any]

LAYOUT = ("replicas", "tensor", "attention_data", "moe_tensor", "moe_expert")
ENGINE = ("model", "hardware", "backend", "gemm_quant_mode", "moe_quant_mode", "kvcache_quant_mode")
METRICS = ("tpot", "ttft")
FITTED_RUNS = 3


def run_json(*command: object) -> dict[str, Any]:
    done = subprocess.run(
        [*map(str, command), "--format", "json"], capture_output=True, check=False
    )
    if done.returncode:
        raise SystemExit(done.stderr.decode())
    return dict(json.loads(done.stdout))


def prefixes_of(row: Row) -> dict[str, str]:
    is_split = "decode_tensor" in row
    return {"prefill": "prefill_", "decode": "decode_"} if is_split else {"aggregated": ""}


def with_sequence_limits(row: Row) -> Row:
    """They were not recorded, and are taken to be twice a rank's even share of the clients."""
    clients = int(row["concurrency"])
    limits = {}
    for prefix in prefixes_of(row).values():
        ranks = int(row.get(prefix + "replicas", 1)) * int(row[prefix + "attention_data"])
        limits[prefix + "max_sequences"] = str(min(clients, 2 * math.ceil(clients / ranks)))
    return row | limits


def engine_of(row: Row) -> dict[str, Any]:
    engine: dict[str, Any] = {key: row[key] for key in ENGINE if row[key]}
    engine["context_length"] = int(row["isl"]) + int(row["osl"]) + 256
    engine["workers"] = {
        role: {
            "parallelism": {key: int(row.get(prefix + key, 1)) for key in LAYOUT},
            "scheduler": {
                key: int(row[prefix + key]) for key in ("max_batched_tokens", "max_sequences")
            },
            "kv_cache": {
                "prefix_caching": False,
                "capacity": {"memory_fraction": float(row["memory_fraction"])},
            },
        }
        for role, prefix in prefixes_of(row).items()
    }
    if "decode_tensor" in row:
        link = 900 if row["hardware"].startswith("gb") else 50
        engine |= {"mode": "disaggregated", "kv_transfer": {"bandwidth_gb_per_second": link}}
    return engine


def traffic_of(row: Row) -> dict[str, Any]:
    """Its seed is not the one that the fit draws lengths with."""
    ratio, clients = float(row["min_length_ratio"]), int(row["concurrency"])
    source: dict[str, Any] = {"type": "synthetic"}
    for side, most in (("input", int(row["isl"])), ("output", int(row["osl"]))):
        if ratio == 1:
            source[f"{side}_tokens"] = most
        else:
            lengths = {"type": "uniform", "min": round(ratio * most), "max": most}
            source |= {f"{side}_distribution": lengths, "seed": 1}
    return {"source": source, "load": {"concurrency": clients}, "stop": {"requests": 10 * clients}}


def choose(rows: list[Row], how: str, seed: int) -> list[Row]:
    if how == "random":
        return random.Random(f"{seed} {rows[0]['deployment']}").sample(rows, FITTED_RUNS)
    by_load = sorted(rows, key=lambda row: [int(row[key]) for key in ("concurrency", "isl", "osl")])
    return [by_load[0], by_load[len(rows) // 2], by_load[-1]]


def score_deployment(command: str, rows: list[Row], fitted: list[Row], folder: Path) -> list[Score]:
    config, table, calibration = (folder / name for name in ("run.yaml", "runs.csv", "runs.cal"))
    with table.open("w", newline="") as file:
        writer = csv.DictWriter(file, list(rows[0]))
        writer.writeheader()
        writer.writerows(fitted)
    config.write_text(json.dumps({"engine": engine_of(fitted[0])}))
    run_json(
        command, "calibrate", "-c", config, table, "-o", calibration, "--overwrite", "--threads", 1
    )
    scores = []
    for row in rows:
        if row in fitted:
            continue
        config.write_text(json.dumps({"engine": engine_of(row), "traffic": traffic_of(row)}))
        flags = ("--calibration", calibration, "--output-dir", folder / "out", "--overwrite")
        run = run_json(command, "predict", "-c", config, *flags)
        score: Score = {
            "InferenceX": row["origin"].startswith("infx"),
            "in range": not any("calibration" in warning for warning in run["warnings"]),
        }
        for metric in METRICS:
            measured, key = float(row[f"{metric}_ms"]), f"mean_{metric}_ms"
            low, high = run["intervals"][key]
            score[metric] = (abs(run[key] / measured - 1), low <= measured <= high, high / low)
        scores.append(score)
    return scores


def print_scores(name: str, scores: list[Score]) -> None:
    line = f"{name:<22}{len(scores):>6}"
    for metric in METRICS if scores else ():
        errors, covered, widths = zip(*(score[metric] for score in scores), strict=True)
        line += f"{statistics.median(errors):>14.1%}{statistics.fmean(covered):>10.1%}"
        line += f"{statistics.median(widths):>10.2f}"
    print(line)


def score_runs(arguments: argparse.Namespace, folder: Path) -> None:
    deployments = defaultdict(list)
    for name in ("aggregated.csv", "disaggregated.csv"):
        with (arguments.runs / name).open(newline="") as file:
            for row in csv.DictReader(file):
                if int(row["concurrency"]) <= arguments.most_clients:
                    deployments[row["deployment"]].append(with_sequence_limits(row))
    groups = [rows for rows in deployments.values() if len(rows) > FITTED_RUNS]
    scores = []
    for rows in groups:
        fitted = choose(rows, arguments.choose, arguments.seed)
        scores += score_deployment(arguments.command, rows, fitted, folder)
    titles = "".join(
        f"{metric.upper() + ' median':>14}{'covered':>10}{'high/low':>10}" for metric in METRICS
    )
    print(f"{f'{len(groups)} deployments':<22}{'runs':>6}{titles}")
    print_scores("all", scores)
    for key in ("InferenceX", "in range"):
        print_scores(key, [score for score in scores if score[key]])
        print_scores(f"not {key}", [score for score in scores if not score[key]])


def score_log(arguments: argparse.Namespace, folder: Path) -> None:
    """The whole run is replayed, as its second half meets the queue that the first half left."""
    lines = gzip.decompress((arguments.log / "requests.jsonl.gz").read_bytes()).splitlines(True)
    half = len(lines) // 2
    (folder / "half.jsonl").write_bytes(b"".join(lines[:half]))
    server = "vllm serve meta-llama/Llama-3.1-8B --max-num-seqs 128 --max-num-batched-tokens 2048"
    flags = ("--server-command", server, "--hardware", "rtx_pro_6000_server")
    run_json(
        arguments.command, "calibrate", *flags, folder / "half.jsonl", "-o", folder / "half.cal"
    )
    later = {row["request_id"]: row for row in map(json.loads, lines[half:])}
    measured = 1000 * statistics.fmean(r["last_token_ts"] - r["queued_ts"] for r in later.values())
    trace = ("--trace", arguments.log / "workload_mooncake_bs16.jsonl.gz")
    replay = (*trace, "--set", "traffic.source.block_size=16", "--capture-per-request")
    for name, extra in (("before", ()), ("after", ("--calibration", folder / "half.cal"))):
        run_json(
            arguments.command, "predict", *flags, *replay, *extra, "--output-dir", folder / name
        )
        rows = map(json.loads, (folder / name / "requests.jsonl").read_text().splitlines())
        by_arrival = sorted(rows, key=lambda row: row["arrival_time_ms"])
        predicted = statistics.fmean(row["e2e_latency_ms"] for row in by_arrival[half:])
        print(f"second half, mean end to end, {name}: {predicted / measured - 1:+.1%}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("command", help="the servecast to score")
    parser.add_argument("--runs", type=Path, help="a folder as docs/accuracy.md describes")
    parser.add_argument("--log", type=Path, help="LLMServingSim's run of Llama-3.1-8B")
    parser.add_argument(
        "--choose",
        choices=("spread", "random"),
        default="spread",
        help="the least, middle and most clients, or any three runs",
    )
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument(
        "--most-clients", type=float, default=math.inf, help="leave out larger runs"
    )
    arguments = parser.parse_args()
    if not arguments.runs and not arguments.log:
        parser.error("give --runs, --log or both")
    with tempfile.TemporaryDirectory() as folder:
        if arguments.runs:
            score_runs(arguments, Path(folder))
        if arguments.log:
            score_log(arguments, Path(folder))


if __name__ == "__main__":
    main()
