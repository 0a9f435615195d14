# Qwen3-32B serving chats on eight H200s. Run it with
#
#   servecast predict -c examples/chat.yaml --output-dir chat-run --overwrite
#
# and try a change without editing the file: add --replicas 4 --tp 2, or --set KEY=VALUE.
engine:
  model: Qwen/Qwen3-32B
  hardware: h200_sxm
  backend: vllm
  defaults: backend # what is omitted is as `vllm serve` would set it on this GPU
  workers:
    aggregated:
      parallelism: {replicas: 2, tensor: 4} # two workers of four GPUs each

traffic:
  source:
    type: synthetic-session # each turn sends the whole chat so far, so the prefix cache matters
    new_input_tokens_per_turn: 800
    output_tokens_per_turn: 250
    session:
      turns: 5
      inter_turn_delay_ms: 8000 # the user reads and types
      shared_prefix_ratio: 0.5 # half of the first turn is a system prompt...
      prefix_groups: 4 # ...one of four
  load: {type: poisson, sessions_per_second: 1.5}
  stop: {sessions: 1000}

evaluation:
  sla: {ttft_ms: 500, itl_ms: 40} # requests within both limits count as goodput
