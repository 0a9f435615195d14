"""The wheel of `make wheel`, or the one in SERVECAST_WHEELS, in an environment of its own."""

import json
import os
import re
import subprocess
import sys
import urllib.request
import venv
from pathlib import Path

import numpy
import pytest

ROOT = Path(__file__).resolve().parents[2]
WHEELS = ROOT / os.environ.get("SERVECAST_WHEELS", "build/wheel")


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


@pytest.mark.parametrize("modules", ["numpy, servecast", "servecast, numpy"])
def test_the_module_lives_beside_numpy(prefix, tmp_path, modules):
    script = (
        f"import sys; sys.path.append({str(Path(numpy.__file__).parents[1])!r}); import {modules}\n"
        "try: servecast.predict(model='Qwen/Qwen3-32B', hardware='h200', tp=3)\n"
        "except servecast.Error as error: print(error, numpy.fft.fft([1, 2])[0].real)"
    )
    said = output(prefix / "bin" / "python", "-c", script, cwd=tmp_path)
    assert "cannot run at TP 3" in said
    assert said.endswith(" 3.0\n")


def test_a_live_command_serves(prefix):
    command = [prefix / "bin" / "servecast", "serve", "--model", "Qwen/Qwen3-8B", "--port", "0"]
    command += ["--hardware", "h200", "--kv-events", "tcp://127.0.0.1:0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, env={}, text=True) as server:
        try:
            url = server.stdout.readline().strip()
            body = json.dumps({"prompt": "word " * 40, "max_tokens": 3}).encode()
            urllib.request.urlopen(url + "/v1/completions", body, timeout=30).read()
            page = urllib.request.urlopen(url + "/metrics", timeout=30).read().decode()
        finally:
            server.kill()
    assert re.search(r"^vllm:generation_tokens_total\{.*\} 3$", page, re.MULTILINE)


@pytest.mark.parametrize(
    "binary", ["bin/servecast", "bin/servecast-live", "lib/*/site-packages/servecast/_core.*.so"]
)
def test_libraries_come_from_the_wheel_or_the_system(prefix, binary):
    (path,) = prefix.glob(binary)
    found = dict(line.split()[0:3:2] for line in output("ldd", path).splitlines() if "=>" in line)
    system = ("libc.", "libdl.", "libm.", "libgcc_s.", "libpthread.", "librt.", "libstdc++.")
    shipped = {name for name, place in found.items() if place.startswith(str(prefix))}
    assert shipped == {name for name in found if not name.startswith(system)} != set()


def test_every_locked_package_that_ships_has_its_licence(prefix):
    lock = (ROOT / "cmake" / "dependencies.lock").read_text()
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


def test_a_portable_wheel_needs_no_more_than_its_tag_allows(prefix):
    if not any(WHEELS.glob("*manylinux_2_34*.whl")):
        pytest.skip("run `make portable-wheel`, and set SERVECAST_WHEELS=dist")
    # From auditwheel's policy for that tag.
    newest = {"GLIBC": [2, 34], "GLIBCXX": [3, 4, 29], "CXXABI": [1, 3, 13], "GCC": [7, 0, 0]}
    binaries = [prefix / "bin/servecast", prefix / "bin/servecast-live", *prefix.rglob("*.so*")]
    for binary in binaries:
        needs = output("objdump", "-p", binary).partition("Version References:")[2]
        versions = re.findall(rf" ({'|'.join(newest)})_([\d.]+)$", needs, re.MULTILINE)
        assert versions, binary
        for library, version in versions:
            assert [int(part) for part in version.split(".")] <= newest[library], binary
