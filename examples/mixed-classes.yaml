# Chat and batch jobs share one H100 through a burst of traffic. Run it with
#
#   servecast predict -c examples/mixed-classes.yaml --output-dir mixed-run
#
# Each class is judged by its own limits. Add
# --set engine.workers.aggregated.scheduler.policy=fcfs to see what priority buys the chats.
engine:
  model: Qwen/Qwen3-8B
  hardware: h100_sxm
  defaults: backend
  workers:
    aggregated:
      scheduler: {policy: priority}

traffic:
  source:
    input_tokens: 800 # the mean
    input_distribution: {type: lognormal, stddev: 600}
    output_tokens: 150
    output_distribution: {type: exponential}
  classes:
    - {name: chat, weight: 4, priority: 1, sla: {ttft_ms: 1000}}
    - {name: batch, weight: 1, input_tokens: 8000, output_tokens: 50, sla: {e2e_ms: 30000}}
  load:
    type: gamma
    requests_per_second: 5
    cv: 2 # 1 would be Poisson
    rate_schedule: # three times the rate in the middle of the first minute
      - {at_seconds: 10, factor: 1}
      - {at_seconds: 30, factor: 3}
      - {at_seconds: 50, factor: 1}
  stop: {requests: 600}
