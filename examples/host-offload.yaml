# Does host memory pay? These long sessions pause for a minute, and outgrow the GPUs' cache.
#
#   servecast compare -c examples/host-offload.yaml --vary host-cache=0,256GiB,1TiB,2TiB
engine:
  model: Qwen/Qwen3-32B
  hardware: h100_sxm
  defaults: backend
  workers:
    aggregated:
      parallelism: {tensor: 4}

traffic:
  source:
    type: synthetic-session
    new_input_tokens_per_turn: 3000
    output_tokens_per_turn: 200
    session: {turns: 8, inter_turn_delay_ms: 60000}
  load: {type: poisson, sessions_per_second: 0.14}
  stop: {sessions: 150}
