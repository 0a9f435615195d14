"""A seeded hour of chats in the Mooncake format, about 12,000 requests."""

import itertools
import json
import math
import random
from collections.abc import Iterator
from pathlib import Path

BLOCK_TOKENS = 512
CHATS = 4000
CONTEXT_TOKENS = 40_000
HOUR_MS = 3_600_000
SYSTEM_PROMPTS = 8

Row = tuple[int, int, int, list[int]]


def chat(draw: random.Random, new_ids: Iterator[int], hours: int) -> Iterator[Row]:
    """Each turn repeats the whole blocks of the one before."""
    time_ms = draw.uniform(0, hours * HOUR_MS)
    history = [draw.randrange(SYSTEM_PROMPTS)]
    prompt = BLOCK_TOKENS + int(draw.lognormvariate(8.3, 1))
    for _ in range(draw.randint(1, 5)):
        output = 1 + int(draw.expovariate(1 / 350))
        if prompt + output > CONTEXT_TOKENS:
            return
        blocks = math.ceil(prompt / BLOCK_TOKENS)
        ids = history + list(itertools.islice(new_ids, blocks - len(history)))
        yield int(time_ms), prompt, output, ids
        history = ids[: prompt // BLOCK_TOKENS]
        prompt += output + int(draw.lognormvariate(6.5, 1))
        time_ms += draw.uniform(15_000, 90_000)


def write(path: Path, hours: int = 1) -> None:
    draw = random.Random(1)
    new_ids = itertools.count(SYSTEM_PROMPTS)
    rows = sorted(row for _ in range(hours * CHATS) for row in chat(draw, new_ids, hours))
    keys = ("timestamp", "input_length", "output_length", "hash_ids")
    path.write_text("".join(json.dumps(dict(zip(keys, row, strict=True))) + "\n" for row in rows))
