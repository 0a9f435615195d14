"""The limits of docs/limits.md that no reader's own tests hold."""

import json
import resource

import pytest

MODEL = ("--model", "Qwen/Qwen3-8B", "--hardware", "h200")
LARGE_MODEL = ("--model", "Qwen/Qwen3-235B-A22B", "--hardware", "h200")
ROW = {"timestamp": 0, "input_length": 9, "output_length": 2}
AGENT = json.dumps(ROW | {"request_id": "a", "wait_for": [], "hash_ids": [1]})
CHATS = "traffic={source: {session: {turns: 21}}, load: {concurrency: 1}, stop: {sessions: 1e8}}"


def refusal(servecast, *args):
    """Work that ran away would pass these bounds, which no load on the machine moves."""

    def bound():
        resource.setrlimit(resource.RLIMIT_CPU, (10, 10))

    run = servecast(*args, preexec_fn=bound)
    assert run.returncode in (1, 2), run.stderr
    return run.stderr


@pytest.mark.parametrize(
    ("args", "said"),
    [
        ((*MODEL, "--isl", 10**8 + 1), "from 1 to 1e+08"),
        ((*MODEL, "--requests", 10**8 + 1), "from 1 to 1e+08"),
        ((*MODEL, "--set", CHATS), "more than 2000000000 requests"),
        ((*MODEL, "--rate", 1e-12), "limit of 1000000000000 ms"),
        ((*MODEL, "--replicas", 1000, "--dp", 101), "limit of 100000"),
        ((*LARGE_MODEL, "--tp", 64, "--dp", 64, "--pp", 32), "at most 65536 GPUs"),
        ((*MODEL, "--replicas", 100_000, "--tp", 8, "--pp", 16), "limit of 10000000 GPUs"),
    ],
)
def test_a_run_past_a_limit_is_refused(servecast, args, said):
    assert said in refusal(servecast, "predict", *args)


def test_a_day_on_1024_workers_is_within_the_limits(servecast):
    day = ("--replicas", 1024, "--tp", 8, "--requests", 10**7, "--rate", 10**7 / 86_400)
    # Memory is first checked once the run is under way.
    run = servecast("predict", *MODEL, *day, "--set", "execution.resources.memory_limit_gb=0.001")
    assert (run.returncode, "memory_limit_gb allows" in run.stderr) == (3, True), run.stderr


def test_too_many_variants_or_steps_are_refused(servecast):
    values = ",".join(map(str, range(1, 33)))
    vary = ("--vary", f"replicas={values}", "--vary", f"isl={values}")
    assert "more than 1000 variants" in refusal(servecast, "compare", *MODEL, *vary)
    steps = "router.temperature={range: {min: 0, max: 2, step: 1.0e-9}}"
    assert "more than 1e+09 steps" in refusal(servecast, "recommend", *MODEL, "--set", steps)


@pytest.mark.parametrize(
    ("rows", "said"),
    [
        (lambda i: ROW | {f"key{i}": 1}, "over 1000 different keys"),
        (lambda i: ROW | {"policy_class": f"class{i}"}, "over 1000 different values"),
    ],
)
def test_a_trace_has_limited_keys_and_classes(servecast, tmp_path, rows, said):
    (tmp_path / "t.jsonl").write_text("\n".join(json.dumps(rows(i)) for i in range(1001)))
    assert said in refusal(servecast, "predict", *MODEL, "--trace", "t.jsonl")


def test_a_calibration_takes_limited_runs(servecast, tmp_path):
    (tmp_path / "runs.csv").write_text("isl,osl,concurrency,ttft_ms\n" + "9,2,1,50\n" * 2001)
    assert "over 2000 runs" in refusal(servecast, "calibrate", *MODEL, "runs.csv")


SHAPES = {
    "deep": lambda: '{"a": ' + "[" * 200_000 + "]" * 200_000 + ', "b": 1, "c": 2}',
    "many keys": lambda: json.dumps({f"k{i}": 1 for i in range(100_000)}),
    "many objects": lambda: json.dumps({"a": [{}] * 150_000}),
}


@pytest.mark.parametrize("shape", SHAPES)
def test_no_shape_of_json_overflows_the_stack_or_takes_quadratic_time(servecast, tmp_path, shape):
    (tmp_path / "odd.json").write_text(SHAPES[shape]())
    (tmp_path / "t.jsonl").write_text(AGENT)
    for flags in [
        ("--calibration", "odd.json"),
        ("--model", "odd.json"),
        ("--trace", "t.jsonl", "--router", "thompson_nat", "--set", "router.hints=odd.json"),
    ]:
        assert "odd.json" in refusal(servecast, "predict", *MODEL, *flags)


@pytest.mark.parametrize("command", [("predict",), ("compare", "--vary", "tp=1,2")])
def test_a_run_needs_no_thread_but_its_own(servecast, command):
    def leave_no_room_for_a_stack():
        resource.setrlimit(resource.RLIMIT_STACK, (8 << 30, 8 << 30))
        resource.setrlimit(resource.RLIMIT_AS, (4 << 30, 4 << 30))

    if resource.getrlimit(resource.RLIMIT_STACK)[1] != resource.RLIM_INFINITY:
        pytest.skip("the size of stacks has a hard limit")
    flags = (*MODEL, "--replicas", 4, "--isl", 300, "--osl", 4, "--rate", 200, "--requests", 200)
    alone = servecast(*command, *flags, preexec_fn=leave_no_room_for_a_stack)
    assert (alone.returncode, alone.stdout) == (0, servecast(*command, *flags).stdout)
