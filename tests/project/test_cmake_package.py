"""The C++ library, installed and then moved, with examples/cpp built against it."""

import json
import os
import re
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
COMMAND = Path(os.environ.get("SERVECAST", ROOT / "build" / "servecast")).absolute()


def output(*command):
    return subprocess.check_output(command, text=True)


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    first = tmp_path_factory.mktemp("package").resolve() / "installed"
    output("cmake", "--install", COMMAND.parent, "--component", "library", "--prefix", first)
    return first.rename(first.with_name("moved"))


@pytest.fixture(scope="module")
def example(prefix):
    build = prefix.with_name("example")
    options = [f"-DCMAKE_PREFIX_PATH={prefix}", "-DCMAKE_CXX_FLAGS=-Wall -Wextra -Werror"]
    output("cmake", "-S", ROOT / "examples" / "cpp", "-B", build, "-G", "Ninja", *options)
    output("cmake", "--build", build)
    return build / "size_fleet"


def test_the_example_gets_the_answers_of_the_commands(example):
    flags = ["--model=Qwen/Qwen3-8B", "--hardware=h100", "--isl=2000", "--osl=50", "--rate=4"]
    flags += ["--requests=40", "--slo=p99_ttft<500ms"]
    text = output(example, "Qwen/Qwen3-8B", "h100")
    summary = json.loads(output(COMMAND, "predict", *flags, "--format=json"))
    assert text.startswith(f"p99 TTFT on one worker: {summary['p99_ttft_ms']:g} ms")
    for command in (["capacity"], ["compare", "--vary=tp=1,2"], ["recommend"]):
        verdict = output(COMMAND, *command, *flags).split("\n\n")[0]
        assert verdict in text != ""


def test_a_failure_has_the_commands_message_and_status(example):
    done = subprocess.run([example, "Qwen/Qwen3-8B", "h1000"], capture_output=True, check=False)
    assert done.returncode == 1
    assert re.match(rb"size_fleet: .*h1000.*h100", done.stderr, re.DOTALL)


def test_the_library_exports_only_its_header_and_brings_what_it_links(prefix):
    library = prefix / "lib" / "libservecast.so"
    symbols = output("nm", "--dynamic", "--defined-only", "--demangle", library)
    ours = set(re.findall(r" T servecast::([\w:]+)", symbols))
    assert ours == {"predict", "recommend", "capacity", "compare", "version", "Result::number"}
    linked = [line for line in output("ldd", library).splitlines() if "simdjson" in line]
    assert [str(prefix) in line for line in linked] == [True]
