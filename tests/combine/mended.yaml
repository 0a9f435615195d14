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
