"""What Prometheus saw while a block of code ran."""

import contextlib
import json
import os
import shutil
import subprocess
import sysconfig
import time
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from servecast._core import Error


def _command() -> str:
    """That of this package: in its build folder, or wherever its installer put scripts."""
    folders = [
        str(Path(__file__).parents[2]),
        sysconfig.get_path("scripts"),
        sysconfig.get_path("scripts", "posix_user"),
        *os.get_exec_path(),
    ]
    if found := shutil.which("servecast-live", path=os.pathsep.join(folders)):
        return found
    raise Error("cannot find servecast-live, which comes with this package; put it on PATH")


def _collect(arguments: list[str], start_ms: int, end_ms: int) -> dict[str, Any]:
    window = ["--start", f"{start_ms / 1000:.3f}", "--end", f"{end_ms / 1000:.3f}", "--settle"]
    command = [_command(), "metrics", "--format", "json", *window, *arguments]
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    if result.returncode != 0:
        raise Error(result.stderr.removeprefix("servecast: ").strip())
    return dict(json.loads(result.stdout))


def _now_ms() -> int:
    return time.time_ns() // 1_000_000


@contextlib.contextmanager
def metrics(
    prometheus_url: str, *, labels: Mapping[str, str] | None = None
) -> Iterator[dict[str, Any]]:
    """Give a dict that, once the block has ended, holds `servecast metrics` for that block.

    Entering and leaving each wait for a scrape, so that all of the block's requests count and no
    earlier ones. labels: only series that have these. If the block raises, the dict stays empty.
    """
    arguments = [f"--label={name}={value}" for name, value in (labels or {}).items()]
    arguments.append(prometheus_url)
    before_ms = _now_ms()
    _collect(arguments, before_ms - 1, before_ms)
    figures: dict[str, Any] = {}
    start_ms = _now_ms()
    yield figures
    figures.update(_collect(arguments, start_ms, _now_ms() + 1))
