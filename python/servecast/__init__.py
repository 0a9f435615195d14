"""Predict how an LLM deployment behaves, without a GPU.

>>> run = servecast.predict(model="Qwen/Qwen3-32B", hardware="h200", tp=2, trace="chat.jsonl")
>>> run.summary["p99_ttft_ms"]
"""

import importlib
from typing import TYPE_CHECKING

from servecast._core import VERSION, Error
from servecast._predict import Run, predict
from servecast._studies import Capacity, Comparison, Recommendation, capacity, compare, recommend

if TYPE_CHECKING:
    from servecast._hints import HintsTransport, conversation
    from servecast._metrics import metrics

__all__ = [
    "Capacity",
    "Comparison",
    "Error",
    "HintsTransport",
    "Recommendation",
    "Run",
    "capacity",
    "compare",
    "conversation",
    "metrics",
    "predict",
    "recommend",
]
__version__ = VERSION

# What talks to live servers is loaded on first use, to keep the import quick.
_LIVE = {"HintsTransport": "_hints", "conversation": "_hints", "metrics": "_metrics"}


def __dir__() -> list[str]:
    return [*__all__, "__version__"]


def __getattr__(name: str) -> object:
    if name not in _LIVE:
        raise AttributeError(f"module 'servecast' has no attribute {name!r}")
    return getattr(importlib.import_module(f"servecast.{_LIVE[name]}"), name)
