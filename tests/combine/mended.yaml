# Drawn scenarios that showed a fault, shrunk, and how many of their requests complete.

a store to a shared host holds the blocks that a hand-off waits for:
  completed: 30
  scenario:
    engine:
      model: Qwen/Qwen3-8B
      hardware: h200
      mode: disaggregated
      workers:
        prefill: {}
        decode:
          kv_cache:
            block_size: 4
            capacity: {type: fixed, blocks: 126}
            host_offload: {scope: cluster_shared, num_host_blocks: 100, latency_to_first_byte_ms: 20}
    traffic:
      source: {input_tokens: 256, output_tokens: 2}
      load: {type: constant_rate, requests_per_second: 150}
      stop: {requests: 30}

the planner removes a worker that the bandit was to wait for, before the first request:
  completed: 4
  scenario:
    engine: {model: Qwen/Qwen3-8B, hardware: h200, workers: {aggregated: {parallelism: {replicas: 2}}}}
    traffic:
      source: {input_tokens: 100, output_tokens: 2}
      load:
        type: constant_rate
        requests_per_second: 10
        rate_schedule: [{at_seconds: 1, factor: 0}, {at_seconds: 2, factor: 1}]
      stop: {requests: 4}
    router: {policy: thompson_nat, thompson_nat: {infrastructure: {min_workers: 2}}}
    planner: {policy: enabled, load_adjustment_interval_seconds: 0.1}

a request is canceled while its tokens are being detokenized:
  completed: 5
  scenario:
    engine: {model: Qwen/Qwen3-8B, hardware: h200, detokenization: {base_ms: 12}}
    traffic:
      source: {paths: agentic_mooncake.1.jsonl}
      load:
        agentic_lanes: 2
        agentic_snapshot: {seed: 1}
        agentic_profile: {duration_seconds: 1.3, response_grace_seconds: 0.01}

the resolved file names the link's speed, so that only the model's windows call for the model:
  completed: 2
  scenario:
    engine:
      model: openai/gpt-oss-20b
      hardware: h200
      backend: sglang
      mode: disaggregated
      rules: native
      kv_transfer: {bytes_per_token: 20000}
      workers:
        prefill: &fixed
          timing: {type: fixed, prefill_ms: 5, decode_ms: 5}
          kv_cache: {capacity: {type: fixed, blocks: 5000}}
        decode: *fixed
    traffic: {source: {input_tokens: 200, output_tokens: 2}, load: {concurrency: 1}, stop: {requests: 2}}
