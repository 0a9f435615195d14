"""The commands and the Python of the docs, the examples and the help texts, run in their order."""

import re
import shlex
import shutil
import subprocess
import sys

import pytest
from conftest import ROOT, Command
from documents import commands_of_example, commands_of_help, commands_of_page, python_of_page
from ray_cluster import ray_cluster
from reader import ADDRESS, Shell, at_own_servers, write_own_files
from stack import require, stack, status

PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")])
EXAMPLES = [path for path in sorted(ROOT.glob("examples/**/*.*")) if "cpp" not in path.parts]

# By how they start. The flags of those that are this project's are checked all the same.
NOT_RUN = {
    r"servecast up .*--gpus": "needs GPUs",
    r"python3? bench/": "a benchmark of minutes, some on outside data",
    r"build/fit_timing ": "needs the measurements, which are outside data",
    r"make\b|\.ci/run|cmake |\S+ (build/tests/|\S+/pytest)": "builds or tests, as this run does",
    r"python3 -m venv |\. \S+/activate|pip ": "needs the network; test_wheel.py installs the wheel",
    r"aisimulate |\S+ docker compose ": "another project's program",
    r".*completion (zsh|fish)": "for another shell; see test_completion.py",
}
RUNNABLE = r"servecast |curl |python examples/|eval \"\$\(servecast "

# What the Python of the docs takes for the reader's own.
PRELUDE = """
import servecast
messages = [{"role": "user", "content": "Hello"}]
def run_my_agents(): pass
"""


@pytest.fixture(scope="module")
def own_files(command_path, tmp_path_factory):
    servecast = Command(command_path, tmp_path_factory.mktemp("reader"))
    write_own_files(servecast)
    return servecast.folder


@pytest.fixture(scope="module")
def servers(command_path, tmp_path_factory):
    servecast = Command(command_path, tmp_path_factory.mktemp("servers"))
    flags = ["--model", "Qwen/Qwen3-32B", "--hardware", "h200", "--replicas", 2, "--speedup", 100]
    with stack(servecast, *flags) as started:
        assert started.returncode == 0, started.stderr
        yield status(servecast)


class Reader:
    def __init__(self, servecast, request):
        self.servecast = servecast
        self.shell = Shell(servecast)
        self.request = request
        shutil.copytree(request.getfixturevalue("own_files"), servecast.folder, dirs_exist_ok=True)

    def localize(self, text):
        """Nothing that runs may name a server that these tests did not start."""
        assert "://" not in re.sub(ADDRESS, "", text), f"an address with no counterpart: {text}"
        if not re.search(ADDRESS, text) and "workers.txt" not in text:
            return text
        if ":9090" in text:
            require("prometheus")
        parts = self.request.getfixturevalue("servers")
        (self.shell.folder / "workers.txt").write_text(at_own_servers("http://gpu1:8000", parts))
        return at_own_servers(text, parts)

    def check_flags(self, command):
        words = shlex.split(command.split(" && ")[0])
        if words[0] == "make":
            subprocess.run([*words, "--dry-run"], cwd=ROOT, capture_output=True, check=True)
            return
        if words[0] == "servecast":
            program = [self.servecast.path, words[1]]
        elif words[0].startswith("python") and words[1].startswith("bench/"):
            program = [sys.executable, ROOT / words[1]]
        elif words[0] == "build/fit_timing":
            program = [self.servecast.path.with_name("fit_timing")]
            if not program[0].exists():
                pytest.skip("fit_timing is not built")
        else:
            return
        usage = subprocess.run([*program, "--help"], capture_output=True, text=True, check=False)
        known = re.findall(r"--[\w-]+", usage.stdout + usage.stderr)
        assert [word for word in words if word.startswith("--") and word not in known] == []

    def type(self, command):
        if any(re.match(start, command, re.DOTALL) for start in NOT_RUN):
            self.check_flags(command)
            return
        assert re.match(RUNNABLE, command), f"run this, or give a reason in NOT_RUN: {command}"
        command = re.sub(r"(--[\w-]*port) \d+", r"\1 0", command)
        command = command.replace("| kubectl apply -f -", "")
        name = command.split()[1]
        if name == "serve":
            self.shell.serve(re.sub(ADDRESS, "tcp://127.0.0.1:0", command) + " --port 0")
        elif name == "route":
            self.shell.serve(self.localize(command) + " --port 0")
        elif name == "up":
            self.request.addfinalizer(lambda: self.shell.run("servecast down"))
            self.shell.run(self.localize(command) + " --port 0 --no-monitoring")
        elif name == "observe" and "--test-live" not in command:
            self.shell.run(self.localize(command) + " --duration 0.5")
        elif name == "collect":  # measuring needs a GPU
            self.shell.run(command + " --dry-run")
        elif "--ray" in command:
            with ray_cluster(1) as cluster:
                self.shell.run(re.sub(r"--ray[ =]\S+", f"--ray {cluster.address}", command))
        else:
            self.shell.run(self.localize(command))

    def run_python(self, code):
        assert "ray=" not in code, "this would join a cluster that the test did not start"
        (self.shell.folder / "page.py").write_text(PRELUDE + self.localize(code))
        self.shell.run("python page.py")


@pytest.fixture
def reader(servecast, request):
    return Reader(servecast, request)


def has_code(page):
    return re.search(r"^```(sh|console|python|)\n(?!\n)", page.read_text("utf-8"), re.MULTILINE)


@pytest.mark.parametrize("page", list(filter(has_code, PAGES)), ids=lambda page: page.name)
def test_a_page_runs(reader, page):
    text = page.read_text("utf-8")
    for command in commands_of_page(text):
        reader.type(command)
    if code := python_of_page(text):
        reader.run_python(code)


@pytest.mark.parametrize("example", EXAMPLES, ids=lambda example: example.name)
def test_an_example_runs_as_its_head_says(reader, example):
    commands = commands_of_example(example.read_text("utf-8"))
    # These are read by other examples.
    assert commands or example.name in ("README.md", "config.json", "support-desk.jsonl")
    for command in commands:
        reader.type(command)


@pytest.mark.parametrize(
    "command",
    [
        *("", "predict", "recommend", "capacity", "compare", "calibrate", "collect", "report"),
        *("deploy", "profile", "schema", "completion", "serve", "route", "observe", "metrics"),
        *("data", "data import", "data sources", "data audit", "data diff", "up", "status", "down"),
    ],
)
def test_the_examples_of_a_help_text_run(reader, command):
    usage = reader.servecast(*command.split(), "--help").stdout
    assert max(map(len, usage.splitlines())) <= 100
    if command in ("collect", "data sources", "data diff"):
        reader.type("servecast data import systems")
    if command == "status":
        reader.type("servecast up --model Qwen/Qwen3-8B --hardware h200")
    examples = commands_of_help(usage)
    assert examples
    for example in examples:
        reader.type(example)


def test_commands_are_found_whole():
    page = "```sh\n# why\na 'b\nc' # d\ne \\\n f\n```\n```console\n$ g \\\n h\nanswer\n```\n"
    assert commands_of_page(page) == ["a 'b\nc'", "e  f", "g  h"]
