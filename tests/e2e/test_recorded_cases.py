"""Runs the answers recorded from AISimulate, where they lie beside the checkout."""

import subprocess
from pathlib import Path

import pytest

CHECKER = Path(__file__).resolve().parents[2] / "../shared/bin/check-cases"
GROUPS = sorted({path.name.split("-")[0] + "-*" for path in CHECKER.parent.glob("../cases/*-*")})


@pytest.mark.skipif(not CHECKER.exists(), reason="AISimulate's recorded answers are not here")
@pytest.mark.parametrize("group", GROUPS)
def test_the_answers_are_aisimulates(servecast, group):
    command = [CHECKER, servecast.path, "--only", group]
    run = subprocess.run(command, capture_output=True, text=True, check=False)
    assert run.returncode == 0, run.stdout
