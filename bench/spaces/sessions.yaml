# The fewest GPUs for chats of four turns: modes, backends and routers.
engine:
  model: meta-llama/Meta-Llama-3.1-70B
  hardware: h200_sxm
  context_length: 16384
  workers:
    aggregated: {scheduler: {max_sequences: 256, max_batched_tokens: {choices: [1024, 4096, 16384]}}}
    prefill: {scheduler: {max_sequences: 16, max_batched_tokens: {choices: [8192, 16384]}}}
    decode: {scheduler: {max_sequences: 256}}
router: {policy: {choices: [round_robin, cache_aware]}}
traffic:
  source: {type: synthetic-session, new_input_tokens_per_turn: 800, output_tokens_per_turn: 200, session: {turns: 4, inter_turn_delay_ms: 3000}}
  load: {type: poisson, sessions_per_second: 4}
  stop: {sessions: 300}
evaluation: {slo: [p95_ttft<1s, p95_tpot<35ms]}
optimization: {target: min_gpus, constraints: {max_candidate_gpus: 14}}
