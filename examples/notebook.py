# Size a fleet from Python, and see how it behaves at lighter loads.
#
#   python examples/notebook.py
import servecast

chat = {"model": "Qwen/Qwen3-32B", "hardware": "h200", "isl": 2000, "osl": 300, "rate": 8}
run = servecast.predict(**chat, tp=4, requests=500)
print(f"One worker of 4 GPUs: p99 TTFT {run.summary['p99_ttft_ms']:.0f} ms")

found = servecast.recommend(**chat, requests=500, slo="p99_ttft<1s")
best = found.configurations[0]
print(servecast.compare(best, vary={"rate": [4, 6, 8]}))
