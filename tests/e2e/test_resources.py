import pytest

LONG_RUN = ["--model", "Qwen/Qwen3-8B", "--hardware", "h100", "--rate", 5, "--requests", 1_000_000]


@pytest.mark.parametrize("command", [["predict"], ["capacity"], ["compare", "--vary", "tp=1,2"]])
def test_a_run_past_the_memory_limit_stops_and_writes_nothing(servecast, tmp_path, command):
    limit = "execution.resources.memory_limit_gb=0.001"
    done = servecast(*command, *LONG_RUN, "--set", limit, "--output-dir", "run")
    assert done.returncode == 3
    assert "0.001 GB of memory that memory_limit_gb allows" in done.stderr
    assert not (tmp_path / "run").exists()


def test_a_small_run_is_not_stopped_by_a_reserve(servecast):
    reserve = "execution.resources.reserve_memory_fraction=1"
    assert servecast("predict", *LONG_RUN[:-1], 20_000, "--set", reserve).returncode == 0
