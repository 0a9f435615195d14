"""Whichever command is killed or fills the disk, the old results stay and the next run works."""

import contextlib
import os
import resource
import signal
import subprocess
from pathlib import Path

import pytest
from live import wait_until
from operator_tables import gemms, write_table

MODEL = "--model Qwen/Qwen3-8B --hardware h200"
TRACE = """\
{"request_id": "a", "timestamp": 0, "input_length": 90, "output_length": 4, "hash_ids": [1]}
{"request_id": "b", "wait_for": ["a"], "input_length": 99, "output_length": 3, "hash_ids": [1]}
"""
REQUESTS = "timestamp,input_length,output_length\n0,90,4\n500,99,3\n"
RUNS = "isl,osl,concurrency,requests,ttft_ms,tpot_ms\n500,4,1,2,61.5,9.25\n"
SAVE = "--output-dir out --overwrite"
SEARCH = "--slo p99_ttft<1s --set optimizer.max_trials=2"
# Each command reads the file `input`, and writes in `out`.
WRITERS = {
    "predict": (REQUESTS, f"predict {MODEL} --trace input {SAVE} --capture-telemetry"),
    "compare": (REQUESTS, f"compare {MODEL} --trace input {SAVE} --vary replicas=1,2"),
    "recommend": (REQUESTS, f"recommend {MODEL} --trace input {SAVE} {SEARCH}"),
    "capacity": (REQUESTS, f"capacity {MODEL} --trace input {SAVE} --slo p99_ttft<1ms"),
    "calibrate": (RUNS, f"calibrate {MODEL} input {SAVE}"),
    "calibrate -o": (RUNS, f"calibrate {MODEL} input -o out/mine.cal --overwrite"),
    "profile": (TRACE, "profile input --hints-out out/hints.json"),
}


def tree_of(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


def with_little_room():
    resource.setrlimit(resource.RLIMIT_FSIZE, (200, 200))


def check_a_full_disk(servecast, arguments, folder):
    before = tree_of(folder)
    run = servecast(*arguments, preexec_fn=with_little_room)
    assert (run.returncode, "File too large" in run.stderr) == (1, True), run.stderr
    assert tree_of(folder) == before


@contextlib.contextmanager
def running(servecast, arguments):
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    with subprocess.Popen([servecast.path, *arguments], cwd=servecast.folder, **quiet) as process:
        try:
            yield process
        finally:
            process.kill()


@pytest.mark.parametrize("name", WRITERS)
def test_a_full_disk_and_each_signal_leave_the_old_results(servecast, tmp_path, name):
    text, command = WRITERS[name]
    arguments = command.split()
    source, out = tmp_path / "input", tmp_path / "out"
    out.mkdir()
    source.write_text(text)
    first = servecast(*arguments)
    before = tree_of(out)
    assert before, first.stderr
    check_a_full_disk(servecast, arguments, out)

    source.unlink()
    os.mkfifo(source)
    for sent, status in [(signal.SIGINT, 130), (signal.SIGTERM, 143), (signal.SIGKILL, -9)]:
        with running(servecast, arguments) as process, source.open("wb"):
            process.send_signal(sent)
            assert process.wait(timeout=30) == status
        assert tree_of(out) == before

    source.unlink()
    source.write_text(text)
    assert servecast(*arguments).returncode == first.returncode
    assert tree_of(out).keys() == before.keys()


def test_a_run_that_is_killed_while_it_writes_leaves_nothing(servecast, tmp_path):
    def is_writing(process):
        with contextlib.suppress(FileNotFoundError):
            files = Path(f"/proc/{process.pid}/fd").iterdir()
            return any(str(tmp_path) in str(file.readlink()) and file.is_file() for file in files)

    arguments = f"predict {MODEL} {SAVE} --capture-kv-events --export-trace --online".split()
    arguments += ["--telemetry-sample-interval-ms", "0.5", "--requests", "2000"]
    with running(servecast, arguments) as process:
        wait_until(lambda: is_writing(process))
    assert process.returncode == -signal.SIGKILL
    assert tree_of(tmp_path) == {}


def test_a_full_disk_leaves_the_old_page(servecast, tmp_path):
    assert servecast(*f"predict {MODEL} --requests 2 {SAVE} --export-html".split()).returncode == 0
    check_a_full_disk(servecast, ["report", "out", "--overwrite"], tmp_path / "out")


def test_an_import_survives_a_full_disk_and_reuses_a_killed_ones_draft(servecast, tmp_path):
    write_table(tmp_path / "systems", "gemm_perf", gemms(0.01, [1, 2]))
    (tmp_path / "out").mkdir()
    arguments = ["data", "import", "systems", "--output", "out/a.store"]
    assert servecast(*arguments).returncode == 0
    before = tree_of(tmp_path / "out")
    check_a_full_disk(servecast, arguments, tmp_path / "out")
    (tmp_path / "out/.a.store.draft").write_bytes(bytes(100_000))
    assert servecast(*arguments).returncode == 0
    assert tree_of(tmp_path / "out") == before


def test_one_file_can_be_written_in_a_folder_that_a_run_holds(servecast, tmp_path):
    (tmp_path / "out").mkdir()
    (tmp_path / "agents").write_text(TRACE)
    os.mkfifo(tmp_path / "input")
    with running(servecast, WRITERS["predict"][1].split()), (tmp_path / "input").open("wb"):
        assert servecast("profile", "agents", "--hints-out", "out/hints.json").returncode == 0
