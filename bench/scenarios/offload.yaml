# The hour of chats on GPU caches far too small for it, with a host tier behind each.
engine:
  model: meta-llama/Meta-Llama-3.1-8B
  hardware: h100_sxm
  backend: vllm
  workers:
    aggregated:
      parallelism: {replicas: 2}
      kv_cache:
        host_offload: {num_host_blocks: 65536}
traffic:
  source: {type: trace, format: mooncake, paths: [chat.jsonl]}
  load: {type: trace_timestamps}
