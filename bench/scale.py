"""Time each scenario beside this file at ten times its requests, and a day on 1,024 workers."""

import argparse
import os
import re
import tempfile
from pathlib import Path

import agent_trace
import chat_trace
from run import SCENARIOS, Measurement, executable, measure

DAY = Path(__file__).resolve().with_name("day.yaml")
TIMES = 10


def scaled(scenario: Path, times: int) -> Path:
    """A copy in this folder. Traces are longer already, and synthetic traffic stops later."""
    text = re.sub(
        r"(stop: \{\w+: )(\d+)",
        lambda stop: f"{stop[1]}{int(stop[2]) * times}",
        scenario.read_text("utf-8"),
    )
    Path(scenario.name).write_text(text, "utf-8")
    return Path(scenario.name)


def measure_all(command: str, scenarios: dict[str, Path], times: int) -> dict[str, Measurement]:
    chat_trace.write(Path("chat.jsonl"), hours=times)
    agent_trace.write(Path("agents.jsonl"), plays=times * agent_trace.PLAYS)
    return {name: measure(command, scaled(path, times)) for name, path in scenarios.items()}


def figures(name: str, run: Measurement) -> str:
    return f"{name:10}{run.requests:12,}{run.wall_ms:10,.0f}{run.peak_mib:8,.0f}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("command", type=executable)
    command = parser.parse_args().command
    scenarios = {name: path.resolve() for name, path in SCENARIOS.items()}

    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        plain = measure_all(command, scenarios, 1)
        print(f"{'':10}{'requests':>12}{'ms':>10}{'MiB':>8}{'time':>8}{'bytes/request':>15}")
        for name, large in measure_all(command, scenarios, TIMES).items():
            small = plain[name]
            added = (large.peak_mib - small.peak_mib) * 2**20 / (large.requests - small.requests)
            print(f"{figures(name, large)}{large.wall_ms / small.wall_ms:7.1f}x{added:15,.0f}")
        print(figures("day", measure(command, DAY)))


if __name__ == "__main__":
    main()
