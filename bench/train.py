"""Run the scenarios beside this file with a command that counts its branches, for the compiler.

usage: train.py COMMAND FILE_OF_COUNTS...
"""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

import agent_trace
import chat_trace

SCENARIOS = Path(__file__).resolve().parent / "scenarios"
# Each scenario runs as it is. These add the paths that none of them takes.
VARIANTS = [
    ("trace", "--router kv_router --capture-telemetry"),
    ("trace", "--backend sglang"),
    ("pressure", "--backend trtllm"),
]
REMEDY = (
    "To build without this step, set SERVECAST_PGO to OFF: for pip, add "
    "-C cmake.define.SERVECAST_PGO=OFF, and for make, CMAKE_FLAGS=-DSERVECAST_PGO=OFF."
)


def train(command: Path) -> None:
    runs = [(path.stem, "") for path in sorted(SCENARIOS.glob("*.yaml"))] + VARIANTS
    with tempfile.TemporaryDirectory() as folder:
        # A user's imported tables must not change the counts, nor gcov's settings move them.
        environment = {name: text for name, text in os.environ.items() if "GCOV" not in name}
        environment["SERVECAST_DATA"] = folder
        chat_trace.write(Path(folder, "chat.jsonl"))
        agent_trace.write(Path(folder, "agents.jsonl"))
        for name, flags in runs:
            arguments = ["-c", str(SCENARIOS / f"{name}.yaml"), "--overwrite", *flags.split()]
            subprocess.run(
                [str(command), "predict", *arguments],
                cwd=folder,
                env=environment,
                stdout=subprocess.DEVNULL,
                check=True,
            )


def main() -> None:
    command, *counts = (Path(argument).resolve() for argument in sys.argv[1:])
    for file in counts:
        file.unlink(missing_ok=True)
    try:
        train(command)
    except (OSError, subprocess.CalledProcessError) as error:
        sys.exit(f"The training run failed: {error}\n{REMEDY}")
    if missing := [file for file in counts if not file.exists()]:
        sys.exit(f"The training run did not write {missing[0]}.\n{REMEDY}")


if __name__ == "__main__":
    main()
