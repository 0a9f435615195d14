"""Check that two builds write the same bytes for the scenarios beside this file.

Only the fields that measure the machine are left out.
"""

import argparse
import os
import re
import shutil
import sys
import tempfile
from pathlib import Path

import agent_trace
import chat_trace
from run import SCENARIOS, command_of, executable, wall_ms

CAPTURES = [["--capture-per-request"], ["--capture-telemetry", "--explain"]]
OF_THE_MACHINE = re.compile(rb'"(wall_time_ms|processed_\w*tokens_per_s)": ?[^,}]+')


def results(program: str, scenario: Path, flags: list[str]) -> dict[str, bytes]:
    wall_ms([*command_of(program, scenario), *flags])
    files = {
        path.name: OF_THE_MACHINE.sub(b"", path.read_bytes()) for path in Path("out").iterdir()
    }
    shutil.rmtree("out")
    return files


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("builds", nargs=2, type=executable, metavar="COMMAND")
    builds = parser.parse_args().builds
    scenarios = {name: path.resolve() for name, path in SCENARIOS.items()}

    all_same = True
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        chat_trace.write(Path("chat.jsonl"))
        agent_trace.write(Path("agents.jsonl"))
        for name, scenario in scenarios.items():
            for flags in CAPTURES:
                one, other = (results(build, scenario, flags) for build in builds)
                differ = sorted(file for file in one | other if one.get(file) != other.get(file))
                all_same &= not differ
                verdict = f"differs in {', '.join(differ)}" if differ else "same"
                print(f"{name} {' '.join(flags)}: {verdict}", flush=True)
    sys.exit(0 if all_same else 1)


if __name__ == "__main__":
    main()
