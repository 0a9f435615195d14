"""The commands of the README and the docs, as they stand there."""

import re
import shlex
import shutil
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
OFFLINE = ("predict", "recommend", "capacity", "compare", "report", "deploy", "profile")
# These have tests of their own, which set up what they need.
NEEDS_MORE = ("--ray", "systems_paths", "--calibration")
STAND_INS = {
    "chat.yaml": ["a.yaml", "deployment.yaml", "run.yaml", "out/recommendations/0001.yaml"],
    "prefill-decode.yaml": ["b.yaml"],
    "support-desk.jsonl": ["chat.jsonl", "traffic.jsonl", "plays.jsonl", "support-desk.jsonl"],
    "replay.yaml": ["agent.yaml"],
}


def commands_of(page):
    blocks = re.findall(r"```(?:sh|console)\n(.*?)```", page.read_text("utf-8"), re.DOTALL)
    lines = [line.removeprefix("$ ") for line in "".join(blocks).replace("\\\n", " ").splitlines()]
    starts = tuple(f"servecast {name} " for name in OFFLINE)
    return [
        shlex.split(line.split(" > ")[0], comments=True)[1:]
        for line in lines
        if line.startswith(starts) and not any(word in line for word in NEEDS_MORE)
    ]


PAGES = [
    page for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))] if commands_of(page)
]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_offline_commands_run(servecast, tmp_path, page):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    for example, names in STAND_INS.items():
        for name in names:
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / "examples" / example, tmp_path / name)
    for command in commands_of(page):
        for saved in (word for word in command if word.endswith("-run")):
            servecast("predict", "-c", "a.yaml", "--output-dir", saved)
        done = servecast(*command)
        assert done.returncode == 0, f"{shlex.join(command)}\n{done.stderr}"
        shutil.rmtree(tmp_path / "aisimulate-output", ignore_errors=True)
