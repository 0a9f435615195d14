"""A hundred seeded agent runs in the Weka format, about 5,000 requests."""

import itertools
import json
import random
from collections.abc import Iterator
from pathlib import Path

BLOCK_TOKENS = 64
CONTEXT_TOKENS = 120_000
PLAYS = 100

Entry = dict[str, object]


def conversation(
    draw: random.Random, new_ids: Iterator[int], turns: int, start_s: float
) -> Iterator[tuple[float, Entry]]:
    """Each request, after the time at which it ends. A prompt extends the one before."""
    ids: list[int] = []
    prompt = draw.randint(8000, 24_000)
    for _ in range(turns):
        output = 1 + int(draw.expovariate(1 / 400))
        if prompt + output > CONTEXT_TOKENS:
            return
        ids = ids + list(itertools.islice(new_ids, prompt // BLOCK_TOKENS - len(ids)))
        took_s = 1 + output / 80
        request = {"t": start_s, "type": "n", "model": "m", "in": prompt, "out": output}
        yield start_s + took_s, {**request, "hash_ids": ids, "api_time": took_s}
        prompt += output + int(draw.lognormvariate(6.5, 1))
        start_s += took_s + draw.expovariate(1 / 10)


def play(draw: random.Random, number: int) -> Entry:
    new_ids = itertools.count(1)
    entries: list[Entry] = []
    for end_s, request in conversation(draw, new_ids, draw.randint(10, 80), 0):
        entries.append(request)
        if draw.random() < 0.02:
            inner = [inner for _, inner in conversation(draw, new_ids, 8, end_s)]
            marker = {"t": end_s, "type": "subagent", "agent_id": f"a{len(entries)}"}
            kind = {"subagent_type": "Explore", "status": "async_launched"}
            entries.append({**marker, **kind, "requests": inner})
    keys = {"id": f"play-{number}", "block_size": BLOCK_TOKENS, "hash_id_scope": "local"}
    return {**keys, "requests": entries}


def write(path: Path, plays: int = PLAYS) -> None:
    draw = random.Random(1)
    path.write_text("".join(json.dumps(play(draw, number)) + "\n" for number in range(plays)))
