"""Run the scenarios beside this file with a command that counts its branches, for the compiler.

usage: train.py COMMAND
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


def main() -> None:
    command = Path(sys.argv[1]).resolve()
    runs = [(path.stem, "") for path in sorted(SCENARIOS.glob("*.yaml"))] + VARIANTS
    with tempfile.TemporaryDirectory() as folder:
        # The tables that a user has imported must not change what is compiled.
        environment = os.environ | {"SERVECAST_DATA": folder}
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


if __name__ == "__main__":
    main()
