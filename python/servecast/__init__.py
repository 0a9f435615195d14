"""Predict how an LLM deployment behaves, without a GPU.

>>> run = servecast.predict(model="Qwen/Qwen3-32B", hardware="h200", tp=2, trace="chat.jsonl")
>>> run.summary["p99_ttft_ms"]
"""

from servecast._core import VERSION, Error
from servecast._predict import Run, predict
from servecast._studies import Comparison, compare

__all__ = ["Comparison", "Error", "Run", "compare", "predict"]
__version__ = VERSION
