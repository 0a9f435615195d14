import os
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]


class Command:
    """The servecast under test. Calling it runs it in the test's own folder."""

    def __init__(self, path, folder):
        self.path = path
        self.folder = folder
        self.data = folder / ".data"  # so that tables which the user has imported change nothing

    def __call__(self, *args, cwd=None, env=None, timeout=120, **options):
        """Returns the finished process, with its output as text. `env` adds variables."""
        return subprocess.run(
            [self.path, *map(str, args)],
            cwd=cwd or self.folder,
            env={
                **os.environ,
                "HF_HUB_OFFLINE": "1",
                "SERVECAST_DATA": str(self.data),
                **(env or {}),
            },
            capture_output=True,
            text=True,
            timeout=timeout,
            check=False,
            **options,
        )


@pytest.fixture(scope="session")
def command_path():
    path = Path(os.environ.get("SERVECAST", ROOT / "build" / "servecast")).absolute()
    if not path.exists():
        pytest.fail(f"{path} does not exist; run `make`, or name the command in SERVECAST")
    return path


@pytest.fixture
def servecast(command_path, tmp_path):
    return Command(command_path, tmp_path)
