"""The KV events of `serve`, as pyzmq sees them."""

import msgpack
import pytest
import zmq
from route_client import call
from stand_in import BLOCK, StandIn, cached, deployment, tokens

EVENTS = ("--kv-events", "tcp://127.0.0.1:0")


@pytest.fixture
def sockets():
    context = zmq.Context()
    context.rcvtimeo = 30_000
    yield context
    context.destroy(linger=0)


def replay(sockets, endpoint, start=0):
    """The topic, number and payload of each batch."""
    with sockets.socket(zmq.DEALER) as dealer:
        dealer.connect(endpoint)
        dealer.send_multipart([b"nonsense"])
        dealer.send_multipart([b"", start.to_bytes(8, "big")])
        return [frames[1:] for frames in iter(dealer.recv_multipart, [b"", b"", b"\xff" * 8, b""])]


def events_of(messages):
    return [event for *_, payload in messages for event in msgpack.unpackb(payload)[1]]


def held_prefixes(events, medium="GPU"):
    """What an indexer would make of them."""
    known, held = {None: ()}, set()
    for event in events:
        if event["type"] == "AllBlocksCleared":
            held.clear()
        elif event["type"] == "BlockStored":
            prefix = known[event["parent_block_hash"]]
            for index, block in enumerate(event["block_hashes"]):
                prefix += tuple(event["token_ids"][index * BLOCK : (index + 1) * BLOCK])
                known[block] = prefix
            held.update(event["block_hashes"] if event["medium"] == medium else ())
        elif event["medium"] == medium:
            held -= set(event["block_hashes"])
    return {known[block] for block in held}


def test_a_subscriber_and_a_replay_get_the_same_batches(servecast, sockets):
    with StandIn(servecast, None, *EVENTS, "--kv-events-topic", "kv") as server:
        endpoint, replay_endpoint = server.next_source()
        subscriber = sockets.socket(zmq.SUB)
        subscriber.subscribe(b"")
        subscriber.connect(endpoint)
        while not subscriber.poll(20):
            server.ask("/reset_prefix_cache", b"")
        messages = [{"role": "user", "content": "word " * 40}]
        server.chat(messages=messages, max_tokens=1, extra_headers={"x-dynamo-session-id": "s1"})
        while events_of([message := subscriber.recv_multipart()]) == [{"type": "AllBlocksCleared"}]:
            pass
        assert replay(sockets, replay_endpoint, int.from_bytes(message[1], "big")) == [message]
        ids = server.ask("/tokenize", {"messages": messages})[1]["tokens"]
    seconds, [event], rank = msgpack.unpackb(message[2])
    assert (message[0], type(seconds), rank) == (b"kv", float, 0)
    assert len(event.pop("block_hashes")) == len(ids) // BLOCK
    assert event == {
        "type": "BlockStored",
        "parent_block_hash": None,
        "token_ids": ids[: len(ids) // BLOCK * BLOCK],
        "block_size": BLOCK,
        "lora_id": None,
        "medium": "GPU",
        "lora_name": None,
        "session_id": "s1",
    }


@pytest.mark.parametrize("backend", ["vllm", "sglang", "trtllm"])
def test_the_events_tell_what_the_next_request_hits(servecast, sockets, backend):
    with StandIn(servecast, deployment(backend, blocks=14), *EVENTS) as server:
        _, endpoint = server.next_source()
        hits = []
        for first in (0, 1000, 0, 2000, 1000, 3000, 2000, 3000, 0):
            prompt = tokens(first, 4)
            held = held_prefixes(events_of(replay(sockets, endpoint)))
            expected = sum(tuple(prompt[: BLOCK * blocks]) in held for blocks in range(1, 5))
            hits.append(cached(server.complete(prompt, max_tokens=20)))
            assert hits[-1] == expected * BLOCK
        assert (max(hits), hits[-1]) == (4 * BLOCK, 0)


def test_each_rank_publishes_its_own_tiers(servecast, sockets):
    worker = {"parallelism": {"replicas": 2}, "kv_cache": {"host_offload": {"num_host_blocks": 50}}}
    with StandIn(servecast, deployment(blocks=8, worker=worker), *EVENTS) as server:
        endpoints = [server.next_source()[1] for _ in range(2)]
        for first in range(0, 6000, 1000):
            server.complete(tokens(first, 5), max_tokens=4)
        for rank, endpoint in enumerate(endpoints):
            messages = replay(sockets, endpoint)
            assert {msgpack.unpackb(payload)[2] for *_, payload in messages} == {rank}
            first = tuple(tokens(1000 * rank, 5, 0))
            assert first in held_prefixes(events_of(messages), "CPU")
            assert first not in held_prefixes(events_of(messages))


def test_it_can_connect_to_a_subscriber_that_listens(servecast, sockets):
    subscriber = sockets.socket(zmq.SUB)
    subscriber.subscribe(b"")
    subscriber.bind("tcp://127.0.0.1:0")
    flags = ["--kv-events", subscriber.last_endpoint.decode(), "--kv-events-connect"]
    with StandIn(servecast, None, *flags) as server:
        while not subscriber.poll(20):
            server.ask("/flush_cache")
        assert events_of([subscriber.recv_multipart()]) == [{"type": "AllBlocksCleared"}]


def test_a_session_that_is_not_utf8_does_not_spoil_its_batch(servecast, sockets):
    with StandIn(servecast, None, *EVENTS) as server:
        _, replay_endpoint = server.next_source()
        for word, session in [("one ", b"jos\xe9"), ("two ", ("a" + "é" * 200).encode())]:
            body = {"prompt": word * 99, "max_tokens": 1}
            assert call(server, body, {"x-session-id": session}, "/v1/completions").status == 200
        names = {event.get("session_id") for event in events_of(replay(sockets, replay_endpoint))}
    assert {name[:7] for name in names if name} == {r"jos\xe9", "a" + "é" * 6}
