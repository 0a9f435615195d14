"""The wheel of `make wheel`, installed in an environment of its own."""

import json
import subprocess
import sys
import venv
from pathlib import Path

import pytest

WHEELS = Path(__file__).resolve().parents[2] / "build" / "wheel"


def output(*command, cwd=None):
    environment = {"PATH": "/usr/bin:/bin", "HF_HUB_OFFLINE": "1"}
    return subprocess.check_output(command, cwd=cwd, env=environment, text=True)


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    wheels = list(WHEELS.glob("*.whl"))
    assert len(wheels) == 1, "run `make wheel` first"
    prefix = tmp_path_factory.mktemp("installed").resolve()
    venv.create(prefix)
    pip = [sys.executable, "-m", "pip", "--python", prefix / "bin" / "python"]
    subprocess.run([*pip, "install", "--quiet", "--no-index", "--no-deps", *wheels], check=True)
    return prefix


def test_the_command_and_the_module_give_the_same_answer(prefix, tmp_path):
    flags = ["--model", "Qwen/Qwen3-32B", "--hardware", "h200", "--tp", "2", "--format", "json"]
    summary = json.loads(output(prefix / "bin" / "servecast", "predict", *flags, cwd=tmp_path))
    script = (
        "import servecast\n"
        "run = servecast.predict(model='Qwen/Qwen3-32B', hardware='h200', tp=2)\n"
        "print(run.summary['mean_ttft_ms'])"
    )
    from_python = float(output(prefix / "bin" / "python", "-c", script, cwd=tmp_path))
    assert from_python == summary["mean_ttft_ms"] > 0


@pytest.mark.parametrize(
    "binary", ["bin/servecast", "bin/servecast-live", "lib/*/site-packages/servecast/_core.*.so"]
)
def test_libraries_come_from_the_wheel_or_the_system(prefix, binary):
    (path,) = prefix.glob(binary)
    found = dict(line.split()[0:3:2] for line in output("ldd", path).splitlines() if "=>" in line)
    system = ("libc.", "libm.", "libgcc_s.", "libpthread.", "librt.", "libstdc++.")
    shipped = {name for name, place in found.items() if place.startswith(str(prefix))}
    assert shipped == {name for name in found if not name.startswith(system)} != set()


def test_every_locked_package_that_ships_has_its_licence(prefix):
    lock = (WHEELS.parents[1] / "cmake" / "dependencies.lock").read_text()
    packages = {line.split("/")[1].rsplit("-", 2)[0] for line in lock.splitlines()}
    licences = prefix.glob("lib/*/site-packages/servecast-*/licenses/third_party/*/*")
    assert {path.parent.name for path in licences} == packages - {"gtest"} | {
        "nanobind",
        "plotly",
        "robin-map",
    }


def test_the_downloader_and_the_type_marker_are_installed(prefix):
    assert (prefix / "bin" / "servecast-hub").exists()
    assert list(prefix.glob("lib/*/site-packages/servecast/py.typed"))
