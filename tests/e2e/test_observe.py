import json
import resource
import signal
import subprocess
from contextlib import contextmanager
from pathlib import Path

import msgpack
import pytest
import zmq
from live import wait_until
from stand_in import StandIn, deployment, tokens

END = b"\xff" * 8


class Publisher:
    """An engine's two sockets."""

    def __init__(self, context, endpoint="tcp://127.0.0.1:0"):
        self.events = context.socket(zmq.XPUB)
        self.events.bind(endpoint)
        self.replays = context.socket(zmq.ROUTER)
        self.replays.bind("tcp://127.0.0.1:0")
        self.endpoint = self.events.last_endpoint.decode()
        self.with_replay = f"{self.endpoint},{self.replays.last_endpoint.decode()}"

    def await_subscriber(self):
        assert self.events.recv() == b"\x01"

    def send(self, number, batch):
        self.events.send_multipart([b"topic", number.to_bytes(8, "big"), msgpack.packb(batch)])

    def replay(self, wanted, batches, topic=()):
        client, _, start = self.replays.recv_multipart()
        assert int.from_bytes(start, "big") == wanted
        for number, batch in batches.items():
            frames = [number.to_bytes(8, "big"), msgpack.packb(batch)]
            self.replays.send_multipart([client, b"", *topic, *frames])
        self.replays.send_multipart([client, b"", *topic, END, b""])


@pytest.fixture
def context():
    context = zmq.Context()
    context.rcvtimeo = 30_000
    context.linger = 0
    yield context
    context.destroy()


class Observation:
    def __init__(self, process, log):
        self.process = process
        self.log = log

    def batches(self):
        lines = self.log.read_text().split("\n")[:-1] if self.log.exists() else []
        return [json.loads(line) for line in lines]

    def await_batches(self, count):
        wait_until(lambda: len(self.batches()) >= count)

    def finish(self, count):
        """The summary, once that many batches have come."""
        self.await_batches(count)
        self.process.send_signal(signal.SIGINT)
        summary, self.lines = self.process.communicate(timeout=30)
        assert self.process.returncode == 0, self.lines
        return json.loads(summary)


@contextmanager
def observe(servecast, *args):
    log = servecast.folder / "log.jsonl"
    command = [servecast.path, "observe", *args, "--format", "json", "-o", log]
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True
    ) as run:
        try:
            yield Observation(run, log)
        finally:
            run.kill()


def stored(*hashes, **more):
    ids = [424242] * 2 * len(hashes)
    return {
        "type": "BlockStored",
        "block_hashes": hashes,
        "token_ids": ids,
        "block_size": 2,
        **more,
    }


def batch(*events):
    return [1.5, events, 0]


def counts(entry):
    return entry["stored_blocks"], entry["evicted_blocks"], entry["unique_hashes_current"]


def test_it_probes_a_publisher_that_is_silent(servecast, context):
    engine = Publisher(context)
    port = int(engine.endpoint.rsplit(":", 1)[1])

    def timers():
        rows = [line.split() for line in Path("/proc/net/tcp").read_text().splitlines()]
        return [row[5][:2] for row in rows if row[2].endswith(f":{port:04X}") and row[3] == "01"]

    with observe(servecast, engine.endpoint):
        engine.await_subscriber()
        wait_until(lambda: timers() == ["02"])  # the kernel's keep-alive timer


def test_it_reads_every_layout_and_counts_by_tier_and_session(servecast, context):
    engine = Publisher(context)
    digest = bytes(24) + (7).to_bytes(8, "big")
    batches = [
        batch(stored(9), ["AllBlocksCleared"]),
        [1, [["BlockStored", [1, -2], 0, [5, 6, 7, 8], 2, None]]],
        [1.5, [["BlockStored", [digest], 1, [], 2, None, "CPU_PINNED", {"cache_salt": "x"}]], None],
        {"ts": 1.5, "events": [stored(3, 4, 4, session_id="a\x1b")], "data_parallel_rank": 1},
        batch(["BlockRemoved", [2**64 - 2, 3], "GPU"], {"type": "Novel"}),
        batch(
            {"type": "BlockRemoved", "block_hashes": [7], "medium": "CPU"}, stored(1, medium="FS")
        ),
    ]
    with observe(servecast, engine.endpoint, "-v") as watch:
        engine.await_subscriber()
        for number, one in enumerate(batches):
            engine.send(number, one)
        summary = watch.finish(len(batches))
    tiers = {tier["medium"]: counts(tier) for tier in summary["tiers"]}
    assert tiers == {"GPU": (6, 2, 2), "CPU": (1, 1, 0), "STORAGE": (1, 0, 1)}
    assert [(one["session_id"], counts(one)) for one in summary["sessions"]] == [
        ("a\x1b", (3, 1, 1))
    ]
    expected = {"net_blocks": 5, "cleared_count": 1, "unknown_events": 1, "last_seq": 5, "gaps": 0}
    assert summary.items() >= (expected | {"cache_hit_rate": None, "bad_frames": 0}).items()
    assert "[REMOVED ] seq=4 hash=fffffffffffffffe medium=GPU\n" in watch.lines
    assert "\x1b" not in watch.lines
    assert [one["dp_rank"] for one in watch.batches()] == [0, None, None, 1, 0, 0]
    assert "424242" not in json.dumps([one["events"] for one in watch.batches()]) + watch.lines


def test_a_log_replaces_the_old_one_and_has_whole_lines_when_the_disk_fills(servecast, context):
    (servecast.folder / "log.jsonl").write_text("old\n")
    publisher = Publisher(context)
    with observe(servecast, publisher.endpoint, "--overwrite") as observation:
        resource.prlimit(observation.process.pid, resource.RLIMIT_FSIZE, (600, 600))
        publisher.await_subscriber()
        publisher.send(0, batch(stored(1)))
        publisher.send(1, batch(stored(*range(2, 500))))
        assert observation.process.wait(timeout=30) == 1
        assert len(observation.batches()) == 1
        assert observation.log.read_text().endswith("\n")


def test_bad_frames_are_counted_and_skipped(servecast, context):
    engine = Publisher(context)
    with observe(servecast, engine.endpoint) as watch:
        engine.await_subscriber()
        engine.send(0, batch(stored(1)))
        engine.events.send(b"one frame")
        engine.events.send_multipart([b"", b"short", msgpack.packb(batch())])
        engine.events.send_multipart([b"", (99).to_bytes(8, "big"), b"\xc1"])
        engine.send(1, batch({"type": "BlockStored", "block_hashes": "text"}))
        engine.send(2, batch(stored(2)))
        summary = watch.finish(2)
    assert (summary["bad_frames"], summary["gaps"], counts(summary)) == (4, 0, (2, 0, 2))


@pytest.mark.parametrize("topic", [(), (b"",)], ids=["old replay", "replay with a topic"])
def test_history_and_gaps_are_replayed(servecast, context, topic):
    engine = Publisher(context)
    batches = {number: batch(stored(number + 1)) for number in range(6)}
    with observe(servecast, engine.with_replay) as watch:
        engine.await_subscriber()
        engine.replay(0, {0: batches[0], 1: batches[1]}, topic)
        engine.send(1, batches[1])
        engine.send(4, batches[4])
        engine.replay(2, {number: batches[number] for number in (2, 3, 4)}, topic)
        engine.send(5, batches[5])
        summary = watch.finish(6)
    assert [one["seq"] for one in watch.batches()] == list(batches)
    assert (summary["gaps"], summary["lost_batches"], counts(summary)) == (1, 0, (6, 0, 6))


def test_what_was_held_is_forgotten_at_a_gap_that_stays(servecast, context):
    engine = Publisher(context)
    with observe(servecast, engine.with_replay) as watch:
        engine.await_subscriber()
        engine.replay(0, {0: batch(stored(1, 2))})
        engine.send(3, batch(stored(3)))  # and nobody answers the replay
        summary = watch.finish(2)
    assert (summary["gaps"], summary["lost_batches"], counts(summary)) == (1, 2, (3, 0, 1))


def test_a_new_publisher_is_noticed_even_if_its_numbers_go_on(servecast, context):
    with zmq.Context() as first_life:
        engine = Publisher(first_life)
        with observe(servecast, engine.endpoint) as watch:
            engine.await_subscriber()
            engine.send(0, batch(stored(1)))
            engine.send(0, batch(stored(2)))
            watch.await_batches(2)
            first_life.destroy(linger=0)
            engine = Publisher(context, engine.endpoint)
            engine.await_subscriber()
            engine.send(1, batch(stored(3)))
            summary = watch.finish(3)
    assert (summary["restarts"], counts(summary)) == (2, (3, 0, 1))


def test_it_reads_what_dynamos_mocker_sent(servecast, context):
    sample = Path(__file__).resolve().parents[2] / "../shared/data/live/kv-events.jsonl"
    if not sample.exists():
        pytest.skip("the recorded KV events are not here")
    rows = [json.loads(line) for line in sample.read_text().splitlines()]
    engine = Publisher(context)
    with observe(servecast, engine.endpoint) as watch:
        engine.await_subscriber()
        for row in rows:
            engine.events.send_multipart([bytes.fromhex(frame) for frame in row["frames"]])
        watch.finish(len(rows))
    logged = [event["block_hashes"] for one in watch.batches() for event in one["events"]]
    sent = [event["block_hashes"] for row in rows for event in row["decoded"][1]]
    assert [[int(text, 16) for text in hashes] for hashes in logged] == sent


@pytest.mark.parametrize("backend", ["vllm", "sglang"])
def test_the_live_test_passes_on_a_stand_in(servecast, backend):
    with StandIn(servecast, deployment(backend), "--kv-events", "127.0.0.1:0") as server:
        server.complete(tokens(0, 3), max_tokens=1, extra_headers={"x-session-id": "early"})
        flags = ["-m", server.url, "--test-live", server.url + "/v1", "--format", "json"]
        run = servecast("observe", ",".join(server.next_source()), *flags)
    assert run.returncode == 0, run.stderr
    summary = json.loads(run.stdout)
    assert summary["live_test"] == {"unique": 0, "repeated": 592 / 600, "passed": True}
    assert (summary["cache_hit_tokens"], summary["cache_query_tokens"]) == (10 * 592, 16 * 600)
    assert summary["window_efficiency"] == summary["cache_hit_rate"] == 10 * 592 / (16 * 600)
    assert counts(summary) == (3 + 6 * 37, 0, 3 + 6 * 37)
    assert [one["session_id"] for one in summary["sessions"]] == ["early"]


def test_the_live_test_fails_without_a_prefix_cache(servecast):
    document = deployment(worker={"kv_cache": {"prefix_caching": False}})
    with StandIn(servecast, document) as server:
        run = servecast("observe", "--test-live", server.url, "-d", 0.01)
    assert run.returncode == 1
    assert "failed: 0% of unique" in run.stdout


def test_mistakes_are_named(servecast):
    (servecast.folder / "kept.jsonl").write_text("kept")
    nobody = f"ipc://{servecast.folder}/nobody"
    for args, status, words in [
        ([], 2, "name an endpoint"),
        (["tcp://127.0.0.1"], 2, "not an endpoint"),
        ([nobody, "--model", "m"], 2, "need --test-live"),
        ([nobody, "-o", "kept.jsonl"], 2, "--overwrite"),
        ([nobody, "-d", 0.05, "-o", "kept.jsonl", "--overwrite"], 1, "nothing publishes"),
    ]:
        run = servecast("observe", *args)
        assert (run.returncode, words in run.stderr) == (status, True), run.stderr
    assert (servecast.folder / "kept.jsonl").read_text() == "kept"
