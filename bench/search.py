"""Compare the guided search with the exhaustive one on the spaces beside this file.

Times are of the CPU, for the whole process. The gap is how far the guided search's best falls short
of the exhaustive one's; for a Pareto front, how far its area does.
"""

import argparse
import json
import os
import resource
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import chat_trace
from run import executable

SPACES = {path.stem: path for path in sorted(Path(__file__).parent.glob("spaces/*.yaml"))}
TRACE_ROWS = 1000


@dataclass
class Search:
    best: float
    full_runs: int
    cpu_s: float


def children_cpu_s() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def area_under(front: list[dict[str, Any]]) -> float:
    """Its members come by rising speed per user."""
    area = left = 0.0
    for member in front:
        per_user = member["objectives"]["throughput_per_user"]
        area += (per_user - left) * member["objectives"]["throughput_per_gpu"]
        left = per_user
    return area


def search(program: str, space: Path, algorithm: str) -> Search:
    command = [program, "recommend", "-c", str(space), "--format=json", "--overwrite"]
    command += ["--output-dir", algorithm, "--set", f"optimizer.algorithm={algorithm}"]
    before_s = children_cpu_s()
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    cpu_s = children_cpu_s() - before_s
    if done.returncode != 0:
        sys.exit(f"{' '.join(command)} failed:\n{done.stderr}")
    ranking = json.loads(done.stdout)
    saved = json.loads(Path(algorithm, "recommendation.json").read_bytes())
    best = area_under(ranking) if saved["target"] == "pareto" else ranking[0]["score"]
    return Search(best, saved["space"]["full_runs"], cpu_s)


def write_trace(path: Path) -> None:
    chat_trace.write(path)
    path.write_text("".join(path.read_text().splitlines(keepends=True)[:TRACE_ROWS]))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("command", type=executable)
    parser.add_argument("--only", action="append", choices=SPACES)
    options = parser.parse_args()
    spaces = {name: SPACES[name].resolve() for name in options.only or SPACES}

    print(f"{'':12}{'runs':>8}{'optimum':>12}{'s':>8}{'guided':>12}{'s':>8}{'gap':>8}{'faster':>8}")
    os.environ["HF_HUB_OFFLINE"] = "1"
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        write_trace(Path("chat.jsonl"))
        for name, space in spaces.items():
            every = search(options.command, space, "exhaustive")
            guided = search(options.command, space, "bayesian")
            print(
                f"{name:12}{every.full_runs:8,}{every.best:12.6g}{every.cpu_s:8.1f}"
                f"{guided.best:12.6g}{guided.cpu_s:8.2f}"
                f"{(every.best - guided.best) / abs(every.best):8.2%}"
                f"{every.cpu_s / guided.cpu_s:7.0f}x",
                flush=True,
            )


if __name__ == "__main__":
    main()
