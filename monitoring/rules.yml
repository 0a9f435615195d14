# Gives vLLM the series that SGLang has, and both a cache efficiency, under the names that NeMo Agent
# Toolkit's dashboard reads.
groups:
  - name: vllm
    rules:
      - record: vllm:cache_hit_efficiency
        expr: |
          (
            sum by (instance, model_name) (rate(vllm:request_prompt_tokens_sum[10s]))
            - sum by (instance, model_name) (rate(vllm:request_prefill_kv_computed_tokens_sum[10s]))
          ) / (sum by (instance, model_name) (rate(vllm:request_prompt_tokens_sum[10s])) > 0)
      - record: vllm:gen_throughput
        expr: rate(vllm:generation_tokens_total[10s])
      - record: vllm:token_usage
        expr: vllm:kv_cache_usage_perc
      - record: vllm:num_queue_reqs
        expr: vllm:num_requests_waiting
      - record: vllm:num_running_reqs
        expr: vllm:num_requests_running
      # vLLM gives its capacity only as labels, which a query cannot multiply; the router reads them.
      - record: vllm:num_used_tokens
        expr: |
          max by (instance) (
            label_replace(dynamo_component_kvstats_active_blocks, "instance", "$1", "worker_id", "(.+)")
          ) * scalar(max(dynamo_frontend_model_kv_cache_block_size))
          and on (instance) vllm:kv_cache_usage_perc

  - name: sglang
    rules:
      # SGLang has no series of cached tokens before its first hit.
      - record: sglang:cache_hit_efficiency
        expr: |
          (
            sum by (instance, model_name) (rate(sglang:cached_tokens_total[10s]))
            or 0 * sum by (instance, model_name) (sglang:prompt_tokens_total)
          ) / (sum by (instance, model_name) (rate(sglang:prompt_tokens_total[10s])) > 0)
