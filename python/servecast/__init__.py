"""Predict how an LLM deployment behaves, without a GPU.

>>> run = servecast.predict(model="Qwen/Qwen3-32B", hardware="h200", tp=2, trace="chat.jsonl")
>>> run.summary["p99_ttft_ms"]
"""

from servecast._core import VERSION, Error
from servecast._predict import Run, predict
from servecast._studies import Capacity, Comparison, Recommendation, capacity, compare, recommend

__all__ = [
    "Capacity",
    "Comparison",
    "Error",
    "Recommendation",
    "Run",
    "capacity",
    "compare",
    "predict",
    "recommend",
]
__version__ = VERSION
