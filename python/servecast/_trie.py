"""A prediction trie, as NeMo Agent Toolkit and `servecast profile --hints-out` write it."""

import json
import math
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

from servecast._core import Error

_MOST_BYTES = 16 << 20


class Prediction(NamedTuple):
    remaining_calls: int
    output_tokens: int
    interarrival_ms: int
    latency_sensitivity: int | None


def _amount(value: Any) -> int:
    if isinstance(value, bool) or not isinstance(value, int | float) or not 0 <= value < math.inf:
        raise ValueError(f"{value!r:.40} is not a number of 0 or more")
    return int(value)


def _prediction(found: Any) -> Prediction:
    sensitivity = found.get("latency_sensitivity")
    return Prediction(
        _amount(found["remaining_calls"]["mean"]),
        _amount(found["output_tokens"]["p90"]),
        _amount(found["interarrival_ms"]["mean"]),
        None if sensitivity is None else _amount(sensitivity),
    )


class Trie:
    def __init__(self, node: Any) -> None:
        indexed = node.get("predictions_by_call_index") or {}
        self._by_index = {int(index): _prediction(found) for index, found in indexed.items()}
        any_index = node.get("predictions_any_index")
        self._any_index = None if any_index is None else _prediction(any_index)
        self._children = {name: Trie(child) for name, child in (node.get("children") or {}).items()}

    def find(self, path: Sequence[str], index: int | None) -> Prediction | None:
        """That of the deepest node on `path` that has one, for that call or else for any."""
        child = self._children.get(path[0]) if path else None
        deeper = child.find(path[1:], index) if child else None
        return deeper or (self._by_index.get(index) if index else None) or self._any_index


def read_trie(path: str | os.PathLike[str]) -> Trie:
    try:
        with Path(path).expanduser().open("rb") as file:
            text = file.read(_MOST_BYTES + 1)
        if len(text) > _MOST_BYTES:
            raise ValueError(f"it is larger than {_MOST_BYTES >> 20} MiB")
        document = json.loads(text)
        if document["version"] != "1.0":
            raise ValueError('its version is not "1.0", the one that this release reads')
        return Trie(document["root"])
    except OSError as error:
        raise Error(f"cannot read {path}: {error.strerror}") from None
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError) as error:
        cause = f"{error} is missing" if isinstance(error, KeyError) else error
        raise Error(
            f"{path} is not a prediction trie: {cause}; "
            "`servecast profile TRACE --hints-out FILE` writes one"
        ) from None
