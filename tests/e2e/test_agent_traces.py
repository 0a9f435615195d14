"""The formats that hold agent runs. A prefill takes 40 ms and a decode 10, so 3 tokens take 60."""

import copy
import gzip
import json

import pytest

WORKER = {
    "timing": {"type": "fixed", "prefill_ms": 40, "decode_ms": 10},
    "kv_cache": {"block_size": 16, "capacity": {"type": "fixed", "blocks": 5000}},
}
ENGINE = {"model": "Qwen/Qwen3-8B", "hardware": "h200_sxm", "workers": {"aggregated": WORKER}}
EPOCH_MS = 1_800_000_000_000


def lines(rows):
    return "".join(json.dumps(row) + "\n" for row in rows)


@pytest.fixture
def run(servecast):
    def finished(*files, flags=(), **source):
        """A file is its rows, its text or its bytes."""
        names = [f"t{number}.jsonl" for number in range(len(files))]
        for name, content in zip(names, files, strict=True):
            text = lines(content) if isinstance(content, list) else content
            (servecast.folder / name).write_bytes(text.encode() if isinstance(text, str) else text)
        document = {"engine": ENGINE, "traffic": {"source": {"paths": names, **source}}}
        (servecast.folder / "in.yaml").write_text(json.dumps(document))
        saving = ["--output-dir=out", "--overwrite", "--capture-per-request", "--format=json"]
        return servecast("predict", "-c", "in.yaml", *saving, *flags)

    return finished


@pytest.fixture
def predict(run):
    def report_of(*files, **options):
        result = run(*files, **options)
        assert result.returncode == 0, result.stderr
        return json.loads(result.stdout)

    return report_of


def column(report, key="arrival_time_ms"):
    return [row[key] for row in report["per_request"]]


def reuse(report):
    return column(report, "first_admission_reused_input_tokens")


def waiting(name, *awaited, **more):
    """A row of agentic Mooncake without a header."""
    row = {"request_id": name, "input_length": 600, "output_length": 3, "hash_ids": [1, 2]}
    return {**row, **({"wait_for": list(awaited)} if awaited else {"timestamp": 0}), **more}


def header(**changes):
    source = {"format": "test", "digest": "none"}
    keys = {"schema": "dynamo.agentic_mooncake", "version": 2, "hash_id_scope": "local"}
    return {**keys, "block_size": 16, "source": source, **changes}


def node(name, *awaited, trigger="completion", relation="sequence", **more):
    """A row of version 2. The first letter of `name` is its play."""
    edge = {"trigger": trigger, "relation": relation, "delay_ms": 5}
    return {
        "request_id": name,
        "play_id": name[0],
        "session_id": "main",
        "model": "m",
        "input_length": 40,
        "output_length": 3,
        "hash_ids": [1, 2, 3],
        "not_before_ms": 0,
        "dependencies": [{"request_id": other, **edge} for other in awaited],
        **more,
    }


def call(t, ids, **more):
    """A request of a Weka play, which took a second."""
    lengths = {"in": 16 * len(ids) + 1, "out": 3}
    return {"t": t, "type": "n", "model": "big", **lengths, "hash_ids": ids, "api_time": 1, **more}


def subagent(t, *requests, status="completed"):
    marker = {"t": t, "type": "subagent", "agent_id": "kid", "subagent_type": "Explore"}
    return {**marker, "status": status, "requests": list(requests)}


def play(*requests, **more):
    keys = {"id": "demo", "models": ["big"], "block_size": 16, "hash_id_scope": "local"}
    return {**keys, "requests": list(requests), **more}


def event(name, start, session=None, parent=None, ids=(1, 2, 3), took=100):
    """A request of a Dynamo trace."""
    replay = {"trace_block_size": 16, "input_length": 40, "input_sequence_hashes": list(ids)}
    times = {"request_received_ms": EPOCH_MS + start, "total_time_ms": took}
    record = {
        "schema": "dynamo.request.trace.v1",
        "event_type": "request_end",
        "event_time_unix_ms": EPOCH_MS + start + took,
        "request": {"request_id": name, "output_tokens": 3, **times, "replay": replay},
    }
    if session:
        record["agent_context"] = {"session_id": session, "parent_session_id": parent}
    return record


HEADERLESS = [waiting("a"), waiting("b", "a", delay=10, tool_wait_ms=300), waiting("c", "a", "b")]
VERSION_2 = [header(), node("pa"), node("pb", "pa"), node("pc", "pb")]
WEKA = [
    play(
        call(0, [1, 2]),
        subagent(2, call(0.5, [7], model="undeclared")),
        call(4, [1, 2, 3]),
    )
]
DYNAMO = [event("a", 0, "main"), event("b", 70, "kid", "main"), event("c", 400, "main")]
SAMPLES = {
    "headerless": (HEADERLESS, "agentic_mooncake", [0, 370, 430]),
    "version 2": (VERSION_2, "agentic_mooncake", [0, 65, 130]),
    "weka": (WEKA, "weka", [0, 2500, 4000]),
    "dynamo": (DYNAMO, "dynamo", [0, 70, 360]),
}
SAVED = {
    "as it is": lines,
    "crlf and blank lines": lambda rows: lines(rows).replace("\n", "\r\n\r\n"),
    "a byte order mark and a comment": lambda rows: "\ufeff# agents\n" + lines(rows),
    "an indented array": lambda rows: json.dumps(rows, indent=2),
    "sorted keys": lambda rows: "\n".join(json.dumps(row, sort_keys=True) for row in rows),
    "gzip in members": lambda rows: b"".join(gzip.compress(lines([r]).encode()) for r in rows),
}


@pytest.mark.parametrize("saved", SAVED)
@pytest.mark.parametrize("sample", SAMPLES)
def test_the_format_comes_from_the_content(predict, sample, saved):
    rows, name, arrivals = SAMPLES[sample]
    report = predict(SAVED[saved](rows))
    assert report["agentic_input_format"] == name
    assert column(report) == arrivals


@pytest.mark.parametrize("sample", SAMPLES)
def test_resolved_yaml_reads_the_trace_again(servecast, predict, sample):
    first = predict(SAMPLES[sample][0])
    again = servecast("predict", "-c", "out/resolved.yaml", "--output-dir=again", "--format=json")
    assert json.loads(again.stdout)["agentic_lifecycle_digest"] == first["agentic_lifecycle_digest"]


@pytest.mark.parametrize("sample", SAMPLES)
def test_a_cut_file_names_its_last_line(run, sample):
    rows = SAMPLES[sample][0] * (2 if sample == "weka" else 1)
    result = run(lines(rows)[:-20])
    assert result.returncode == 1
    assert f"t0.jsonl:{len(rows)}: " in result.stderr
    assert "cut short" in result.stderr


@pytest.mark.parametrize("sample", ["headerless", "dynamo"])
def test_rows_may_be_in_any_order_and_in_several_files(predict, sample):
    (first, second, third), _, arrivals = SAMPLES[sample]
    assert column(predict([third, first], [second])) == arrivals


@pytest.mark.parametrize(
    "rows_with",
    [
        lambda id_: [waiting("a", hash_ids=[2**64 - 1, 2]), waiting("b", "a", hash_ids=[id_, 2])],
        lambda id_: [
            header(),
            node("pa", hash_ids=[2**64 - 1, 2, 3]),
            node("pb", "pa", hash_ids=[id_, 2, 3]),
        ],
        lambda id_: [play(call(0, [2**64 - 1, 2]), call(2, [id_, 2]))],
        lambda id_: [
            event("a", 0, "s", ids=[2**64 - 1, 2, 3]),
            event("b", 200, "s", ids=[id_, 2, 3]),
        ],
        lambda id_: [event("a", 0, ids=[2**64 - 1, 2, 3]), event("b", 200, ids=[id_, 2, 3])],
    ],
)
def test_hashes_that_a_double_would_confuse_stay_apart(predict, rows_with):
    assert reuse(predict(rows_with(2**64 - 1)))[1] > 0
    assert reuse(predict(rows_with(2**64 - 2)))[1] == 0


def changed(record, *path, to):
    record = inner = copy.deepcopy(record)
    for key in path[:-1]:
        inner = inner[key]
    inner[path[-1]] = to
    return record


BAD = [
    ([waiting("a", "b"), waiting("b", "a")], 2, "cycle: 'b' waits for 'a', which waits for 'b'"),
    ([waiting("a"), waiting("b", "b")], 2, "'b' waits for itself"),
    ([waiting("a"), waiting("b", "x")], 2, "waits for 'x', but no request has that id"),
    ([waiting("a"), waiting("b", "a"), waiting("a")], 3, "'a' is also at t0.jsonl:1"),
    ([waiting("a"), waiting("b", "a", tool_wait_ms=-1)], 2, "tool_wait_ms is -1"),
    ([waiting("a"), waiting("b", "a", input_length=None)], 2, "input_length is null"),
    ([waiting("a"), waiting(" ", "a")], 2, "no request_id"),
    ([header(version=3), node("pa")], 1, "version is 3"),
    ([node("pa")], 1, "does not start with its header"),
    ([header(), node("pa"), node("qa", "pa")], 3, "dependencies stay within a play"),
    ([header(), node("pa"), node("pb", "pa", trigger="dispatch")], 3, "only a spawn may"),
    ([header(), node("pa"), node("pb", "pa", relation="after")], 3, "sequence or spawn or join"),
    ([header(), node("pa", hash_ids=[1, 2, 3, 4])], 2, "check the header's block_size"),
    ([header(), node("pa", source_play_ordinal=1)], 2, "number the plays from 0"),
    ([*WEKA, play(call(0, [1]), call(-1, [1]))], 2, "requests[1]: t is -1"),
    ([*WEKA, play(call(0, [1], out=None))], 2, "requests[0]: out is null"),
    ([*WEKA, play(call(0, [1.5]))], 2, "hash_ids holds 1.5"),
    ([*WEKA, play(call(0, [1]), block_size=64)], 2, "block size is 64, but 16 at t0.jsonl:1"),
    ([play(subagent(0, call(0, [1])), call(5, [1]))], 1, "before any request"),
    ([play(call(0, [1]), subagent(1, call(0, [2]), status="lost"))], 1, "completed or async"),
    ([*DYNAMO, event("a", 900, "main")], 4, "'a' is also at t0.jsonl:1"),
    ([*DYNAMO, event("d", 900, "stray", "gone")], 4, "parent session 'gone' has no request"),
    ([*DYNAMO, event("d", 450, "main")], 4, "50 ms before the end of its session's previous"),
    ([*DYNAMO, event("d", 900)], 4, "it has no agent_context"),
    ([*DYNAMO, event("d", 900, "main", ids=[1])], 4, "do not cover an input of 40"),
    ([*DYNAMO, changed(DYNAMO[0], "schema", to="dynamo.next")], 4, "schema is"),
]


@pytest.mark.parametrize(("rows", "line", "words"), BAD, ids=[words for *_, words in BAD])
def test_a_bad_row_names_file_line_and_cause(servecast, run, rows, line, words):
    result = run(rows)
    assert result.returncode == 1
    assert f"t0.jsonl:{line}: " in result.stderr
    assert words in " ".join(result.stderr.split())
    assert not (servecast.folder / "out" / "prediction.json").exists()


def test_skipping_a_bad_row_skips_those_that_wait_for_it(predict):
    rows = [waiting("a"), waiting("b", "x"), waiting("c", "b"), waiting("d", "a")]
    report = predict(rows, flags=["--skip-bad-rows"])
    assert column(report, "request_id") == ["a", "d"]
    assert any("skipped 2 bad rows" in warning for warning in report["warnings"])


def test_agents_do_not_merge_with_another_format(run):
    result = run(WEKA, DYNAMO)
    assert result.returncode == 1
    assert "t1.jsonl: a trace in the format dynamo cannot be merged" in result.stderr


def test_a_chain_may_be_long(predict):
    chain = [waiting(f"r{i}", *([f"r{i - 1}"] if i else [])) for i in reversed(range(3000))]
    assert predict(chain)["mean_trajectory_e2e_latency_ms"] == 3000 * 60


def test_a_row_without_a_session_is_not_the_session_of_its_label(predict):
    def report_with(**session):
        return predict([waiting("a", **session), waiting("b", "a", **session)])

    anonymous = report_with()
    (label,) = set(column(anonymous, "session_id"))
    named = report_with(session_id=label)
    assert named["agentic_graph"]["graph_digest"] != anonymous["agentic_graph"]["graph_digest"]


def test_weka_plays_share_no_ids_and_start_together(predict):
    twice = play(call(100, [1, 2]), call(102, [1, 2, 3]))
    report = predict([twice], [twice], flags=["--concurrency=1"])
    assert reuse(report) == [0, 32, 0, 32]
    assert column(predict([twice, twice])) == [0, 2000, 0, 2000]


def test_a_folder_of_weka_plays_is_read_in_order_of_path(servecast, predict):
    (servecast.folder / "plays" / "b").mkdir(parents=True)
    for path, name in [("b/x.json.gz", "second"), ("a.json", "first")]:
        text = json.dumps(play(call(0, [1]), id=name), indent=1).encode()
        data = gzip.compress(text) if path.endswith(".gz") else text
        (servecast.folder / "plays" / path).write_bytes(data)
    outcomes = predict(paths=["plays"])["agentic_play_outcomes"]
    assert [outcome["play_id"].split(":")[-1] for outcome in outcomes] == ["first", "second"]


def test_one_early_subagent_request_makes_all_nested_times_relative(predict):
    late = [play(call(0, [1]), subagent(2, call(3, [7])))]
    alone = predict(late)
    assert (alone["weka_nested_timestamp_basis"], column(alone)[1]) == ("absolute", 3000)
    both = predict(late, WEKA)
    assert (both["weka_nested_timestamp_basis"], column(both)[1]) == ("relative", 5000)
    assert column(predict(late, nested_timestamp_basis="relative"))[1] == 5000


@pytest.mark.parametrize(("status", "resumed"), [("completed", 6520), ("async_launched", 4000)])
def test_only_a_blocking_subagent_holds_up_its_caller(predict, status, resumed):
    slow = subagent(2, call(0, [7], out=349), status=status)
    assert column(predict([play(call(0, [1]), slow, call(4, [1, 2]))]))[2] == resumed


def test_a_context_edit_stays_in_its_conversation_but_an_overlap_forks(predict):
    def conversations(second_start):
        report = predict([play(call(0, [1, 2, 3]), call(second_start, [1, 2, 9]))])
        return len(set(column(report, "session_id")))

    assert (conversations(2), conversations(0.5)) == (1, 2)


def test_weka_without_ids_runs_again_from_its_resolved_yaml(servecast, predict):
    report = predict([play(call(0, [1], hash_ids=None))])
    assert any("prefix reuse is unknown" in warning for warning in report["warnings"])
    assert servecast("predict", "-c", "out/resolved.yaml", "--output-dir=again").returncode == 0


def test_dynamo_without_agents_is_a_plain_trace(predict):
    report = predict([event("b", 500), event("a", 20)])
    assert "agentic_graph" not in report
    assert list(zip(column(report, "request_id"), column(report), strict=True)) == [
        ("a", 0),
        ("b", 480),
    ]


def test_older_dynamo_captures_name_trajectories(predict):
    def older(record):
        context = record["agent_context"]
        names = {
            "session_id": "whole run",
            "trajectory_id": context["session_id"],
            "parent_trajectory_id": context["parent_session_id"],
        }
        inner = {**record, "schema": "dynamo.agent.trace.v1", "agent_context": names}
        return {"timestamp": 7, "event": inner}

    assert column(predict([older(record) for record in DYNAMO])) == SAMPLES["dynamo"][2]


def test_a_dynamo_tool_call_says_which_request_spawned_a_session(predict):
    link = {"source_request_id": "a", "child_session_id": "kid", "execution_mode": "background"}
    tool = {**DYNAMO[0], "event_type": "tool_end", "tool": {"tool_call_id": "t", "claude": link}}
    rows = [event("a", 0, "main"), event("b", 200, "main"), event("c", 250, "kid", "main")]
    spawners = [
        predict(trace)["per_request"][2]["agentic"]["parent_id"] for trace in (rows, [*rows, tool])
    ]
    assert spawners == ["b", "a"]


def test_waits_may_be_written_in_csv(predict):
    text = (
        "request_id,timestamp,wait_for,delay,input_length,output_length\n"
        "a,0,,,600,3\nb,,a,310,600,3\nc,,\"['a', 'b']\",,600,3\n"
    )
    assert column(predict(text)) == [0, 370, 430]


def test_only_a_row_without_a_session_has_a_turn(predict):
    rows = [waiting("a"), waiting("b", "a", session_id="s")]
    assert column(predict(rows), "turn_index") == [0, None]


def test_hash_ids_in_wekas_metadata_pass_through(predict):
    metadata = {"hash_ids": [1, 2, 9]}
    report = predict([play(call(0, [1, 2], metadata=metadata), call(4, [1, 2, 9]))])
    assert report["per_request"][0]["metadata"] == metadata
    assert reuse(report) == [0, 32]


def test_what_has_no_effect_is_said(run):
    assert "no effect on a row without" in run([waiting("a", delay=5), waiting("b", "a")]).stderr
    assert "--time-unit has no effect" in run(DYNAMO, flags=["--time-unit=s"]).stderr
