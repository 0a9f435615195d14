"""Run clang-tidy on the C++ files of a build folder, skipping those that passed as they are.

usage: tidy.py BUILD_FOLDER

The sources of a directory are checked together, as they are compiled.
A pass is remembered in the user's cache folder, under a hash of the file, the project's headers
that it includes, its compiler flags and the linter's settings. Delete that folder to check all.
"""

import functools
import hashlib
import json
import os
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from importlib.metadata import version
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
PASSED = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "servecast-tidy"
SETTINGS = [ROOT / ".clang-tidy", ROOT / "cmake/dependencies.lock"]


@functools.cache
def included_by(path: Path) -> list[Path]:
    names = re.findall(r'^#include "(.+)"', path.read_text(encoding="utf-8"), re.MULTILINE)
    folders = (path.parent, ROOT / "include", ROOT / "src", ROOT / "tests", ROOT / "tools")
    return [folder / name for name in names for folder in folders if (folder / name).is_file()]


def fingerprint(source: Path, command: str) -> str:
    files = [source]
    for path in files:
        files.extend(header for header in included_by(path) if header not in files)
    digest = hashlib.sha256((version("clang-tidy") + command.replace(str(ROOT), "")).encode())
    for path in SETTINGS + files:
        digest.update(path.read_bytes().replace(bytes(ROOT), b""))
    return digest.hexdigest()


def check(build: Path, source: Path, stamp: Path) -> bool:
    gcc_flags_are_fine = "--extra-arg=-Wno-unknown-warning-option"
    command = ["clang-tidy", "--quiet", gcc_flags_are_fine, f"--config-file={SETTINGS[0]}"]
    command += ["-p", str(build), str(source)]
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    if result.returncode == 0:
        stamp.touch()
    else:
        print(result.stdout + result.stderr, flush=True)
    return result.returncode == 0


def main() -> int:
    build = Path(sys.argv[1]).resolve()
    PASSED.mkdir(parents=True, exist_ok=True)
    stamps = {
        source: PASSED / fingerprint(source, entry["command"])
        for entry in json.loads((build / "compile_commands.json").read_bytes())
        if "site-packages" not in (source := Path(entry["file"]).resolve()).parts
    }
    due = [source for source, stamp in stamps.items() if not stamp.exists()]
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        passed = list(pool.map(lambda source: check(build, source, stamps[source]), due))
    print(f"clang-tidy: checked {len(due)} of {len(stamps)} files; {passed.count(False)} failed")
    return 0 if stamps and all(passed) else 1


if __name__ == "__main__":
    sys.exit(main())
