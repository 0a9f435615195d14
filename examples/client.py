# Time a stream from a stand-in server, with the OpenAI client (pip install openai).
#
#   servecast serve --model Qwen/Qwen3-32B --hardware h200
#   python examples/client.py http://127.0.0.1:8000
import sys
import time

import openai

client = openai.OpenAI(base_url=f"{sys.argv[1]}/v1", api_key="none")
start = time.monotonic()
stream = client.chat.completions.create(
    model="Qwen/Qwen3-32B",
    messages=[{"role": "user", "content": "Hello"}],
    max_tokens=20,
    stream=True,
)
for chunk in stream:
    print(f"{(time.monotonic() - start) * 1000:5.0f} ms {chunk.choices[0].delta.content}")
