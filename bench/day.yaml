# A day on 1,024 workers: ten million requests, as four-turn chats over 32 system prompts.
engine:
  model: meta-llama/Meta-Llama-3.1-8B
  hardware: h100_sxm
  backend: vllm
  workers:
    aggregated:
      parallelism: {replicas: 1024}
traffic:
  source:
    type: synthetic-session
    new_input_tokens_per_turn: 512
    output_tokens_per_turn: 128
    session: {turns: 4, inter_turn_delay_ms: 2000, shared_prefix_ratio: 0.5, prefix_groups: 32}
  load: {type: poisson, sessions_per_second: 29}
  stop: {sessions: 2500000}
