"""Time whole `predict` processes on the scenarios beside this file, and take their peak memory.

The time is the median of repeated runs. Use an idle machine, or --instructions: Valgrind's count
hardly varies, so it shows a slowdown on a busy one.
"""

import argparse
import ctypes
import json
import os
import re
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

import agent_trace
import chat_trace

SCENARIOS = {path.stem: path for path in sorted(Path(__file__).parent.glob("scenarios/*.yaml"))}
PR_SET_CHILD_SUBREAPER = 36
REPEAT_FOR_S = 3


@dataclass
class Measurement:
    requests: int
    wall_ms: float
    peak_mib: float


def wall_ms(command: list[str]) -> float:
    started = time.perf_counter()
    result = subprocess.run(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, check=False)
    elapsed_s = time.perf_counter() - started
    if result.returncode != 0:
        sys.exit(f"{' '.join(command)} failed:\n{result.stderr.decode(errors='replace')}")
    return 1000 * elapsed_s


def peak_mib(command: list[str]) -> float:
    """Of the command's largest process."""
    # A child's peak starts at its parent's size, and Python is larger than a small run. So a
    # shell starts the command, and this process adopts it. It waits until the shell has gone.
    ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    script = '(sleep 0.1; exec "$@") >/dev/null 2>&1 & echo $!'
    pid = int(subprocess.check_output(["sh", "-c", script, "sh", *command]))
    return os.wait4(pid, 0)[2].ru_maxrss / 1024


def command_of(program: str, scenario: Path) -> list[str]:
    return [program, "predict", "-c", str(scenario), "--output-dir", "out", "--overwrite"]


def instructions(program: str, scenario: Path) -> int:
    valgrind = ["valgrind", "--tool=cachegrind", "--cache-sim=no", "--cachegrind-out-file=counts"]
    wall_ms([*valgrind, *command_of(program, scenario)])
    (count,) = re.findall(r"^summary: (\d+)$", Path("counts").read_text("utf-8"), re.MULTILINE)
    return int(count)


def measure(program: str, scenario: Path) -> Measurement:
    command = command_of(program, scenario)
    peak = peak_mib(command)  # also warms the file cache
    deadline = time.monotonic() + REPEAT_FOR_S
    times_ms = [wall_ms(command)]
    while time.monotonic() < deadline:
        times_ms.append(wall_ms(command))
    report = json.loads(Path("out/prediction.json").read_bytes())
    shutil.rmtree("out")
    return Measurement(report["completed_requests"], statistics.median(times_ms), peak)


def compare(ours: Measurement, peer: Measurement) -> str:
    if peer.requests != ours.requests:
        return f"  not comparable: the peer completed {peer.requests:,}"
    return (
        f"{peer.wall_ms:12,.0f}{peer.peak_mib:10,.0f}"
        f"{peer.wall_ms / ours.wall_ms:9,.0f}x{peer.peak_mib / ours.peak_mib:9,.0f}x"
    )


def executable(name: str) -> str:
    if path := shutil.which(name):
        return str(Path(path).absolute())
    raise argparse.ArgumentTypeError(f"{name} is not a command")


def print_times(command: str, peer: str | None, scenarios: dict[str, Path]) -> None:
    peer_titles = f"{'peer ms':>12}{'peer MiB':>10}{'faster':>10}{'smaller':>10}"
    print(f"{'':10}{'requests':>10}{'ms':>10}{'MiB':>8}{peer_titles if peer else ''}")
    for name, scenario in scenarios.items():
        ours = measure(command, scenario)
        ratios = compare(ours, measure(peer, scenario)) if peer else ""
        figures = f"{ours.requests:10,}{ours.wall_ms:10,.1f}{ours.peak_mib:8.1f}"
        print(f"{name:10}{figures}{ratios}", flush=True)


def print_instructions(command: str, peer: str | None, scenarios: dict[str, Path]) -> None:
    peer_titles = f"{'peer':>16}{'change':>10}"
    print(f"{'':10}{'instructions':>16}{peer_titles if peer else ''}")
    for name, scenario in scenarios.items():
        ours = instructions(command, scenario)
        theirs = instructions(peer, scenario) if peer else None
        change = f"{theirs:16,}{ours / theirs - 1:+10.1%}" if theirs else ""
        print(f"{name:10}{ours:16,}{change}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("command", type=executable)
    parser.add_argument("--peer", type=executable, help="aisimulate, or another build of servecast")
    parser.add_argument("--only", action="append", choices=SCENARIOS)
    parser.add_argument("--instructions", action="store_true", help="count them; needs valgrind")
    options = parser.parse_args()
    if options.instructions and not shutil.which("valgrind"):
        parser.error("--instructions needs valgrind")
    scenarios = {name: SCENARIOS[name].resolve() for name in options.only or SCENARIOS}

    os.environ["HF_HUB_OFFLINE"] = "1"
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        chat_trace.write(Path("chat.jsonl"))
        agent_trace.write(Path("agents.jsonl"))
        report = print_instructions if options.instructions else print_times
        report(options.command, options.peer, scenarios)


if __name__ == "__main__":
    main()
