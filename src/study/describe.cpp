#include "study/describe.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <optional>
#include <string>

#include "base/spelling.h"
#include "model/layout.h"
#include "study/estimator.h"
#include "timing/fitted.h"

namespace servecast::study {
namespace {

using config::Engine;
using config::TimingType;
using config::Worker;

const char* name_of(Backend backend) {
  if (backend == Backend::kVllm) return "vLLM";
  return backend == Backend::kSglang ? "SGLang" : "TensorRT-LLM";
}

const char* estimator(TimingType type, const Pool& pool) {
  if (pool.operators.model) return "op_level";
  if (type == TimingType::kDefault) return "fitted";
  return type == TimingType::kFixed ? "fixed" : "polynomial";
}

const char* kv_dtype_source(const config::Precision& written, const model::Precision& used) {
  if (written.kvcache_quant_mode) return "user_override";
  return used.declared_kv ? "checkpoint" : "aisimulate_policy";
}

report::MemoryEstimate describe_memory(const model::Memory& memory, Tokens block_size,
                                       const config::Precision& written,
                                       const model::Precision& used) {
  return {.gpu_bytes = memory.gpu_bytes,
          .weights_bytes = memory.weights_bytes,
          .activations_bytes = memory.activations_bytes,
          .runtime_overhead_bytes = memory.runtime_overhead_bytes,
          .comm_overhead_bytes = memory.comm_overhead_bytes,
          .cuda_graph_reserved_bytes = memory.cuda_graph_reserved_bytes,
          .kv_bytes = memory.kv_bytes,
          .kv_bytes_per_token = memory.cache.sequence_bytes(1),
          .kv_tokens = memory.kv_tokens,
          .blocks = memory.kv_blocks,
          .block_size = block_size,
          .kv_dtype = std::string(model::name_of(used.kv)),
          .kv_dtype_source = kv_dtype_source(written, used)};
}

report::Role describe_role(const config::Scenario& scenario, const Worker& worker,
                           const Pool& pool) {
  const Engine& engine = scenario.engine;
  report::Role role{.kind = pool.role,
                    .workers = worker.parallelism.replicas,
                    .gpus_per_worker = pool.gpus_per_worker(),
                    .ranks_per_worker = pool.layout.attention_data,
                    .layout = model::describe(pool.layout),
                    .estimator = estimator(worker.timing.type, pool),
                    .context_length = pool.context_length,
                    .has_own_context_length = worker.context_length.has_value(),
                    .max_batched_tokens = pool.max_batched_tokens,
                    .kv_capacity_tokens = pool.pool_tokens(),
                    .block_size = pool.block_size,
                    .has_host_tier = scenario.given(worker.key("kv_cache.host_offload")) ||
                                     scenario.given(worker.key("kv_cache.hicache")),
                    .has_storage_tier = scenario.given(worker.key("kv_cache.g3_offload")),
                    .state_cache = pool.state_report};
  if (pool.memory && pool.setup)
    role.memory = describe_memory(*pool.memory, pool.block_size, engine.precision_of(worker),
                                  pool.setup->model.precision);
  if (pool.afd) {
    const model::Setup setup = pool.lock_step_setup();
    role.layout = fmt::format("{} for attention and {} for the FFN", role.layout,
                              model::describe_ffn(setup, pool.afd->layout));
    role.explain_pass = [setup, afd = *pool.afd](const timing::PassLoad& load) {
      return timing::explain_afd_pass(setup, afd, load);
    };
  } else if (pool.operators.model) {
    role.operators = pool.operators.model;
    role.data_version = pool.data_version;
    role.explain_pass = [operators = pool.operators](const timing::PassLoad& load) {
      return timing::explain_pass(operators, load);
    };
  } else if (worker.timing.type == TimingType::kDefault) {
    role.explain_pass = [setup = pool.lock_step_setup()](const timing::PassLoad& load) {
      return timing::explain_pass(setup, load);
    };
  }
  return role;
}

report::Trust trust(const Engine& engine, std::span<const Pool> pools) {
  const auto any_is = [&](TimingType type) {
    return std::ranges::any_of(engine.workers,
                               [&](const Worker& worker) { return worker.timing.type == type; });
  };
  if (any_is(TimingType::kDefault) &&
      (any_is(TimingType::kFixed) || any_is(TimingType::kPolynomial)))
    return {.sentence =
                "Configured pass times for one pool, and the fitted model's for the other."};
  if (any_is(TimingType::kPolynomial))
    return {.sentence = "AISimulate's generic polynomial, whatever the model and the GPU."};
  if (any_is(TimingType::kFixed))
    return {.sentence = "Fixed pass times from the configuration, whatever the batch."};

  if (is_ideal(pools))
    return {
        .sentence =
            "The speed of light: each operator at the datasheet's rates. No server is this fast."};

  const timing::Interval ttft = timing::mean_ttft_interval(engine.hands_off());
  const timing::Interval tpot = timing::kMeanTpotInterval;
  report::Trust fitted{.sentence = "An estimate, from a model fitted to measurements on real GPUs.",
                       .factors = {{.ttft = {ttft.low, ttft.high}, .tpot = {tpot.low, tpot.high}}}};
  for (const Pool& pool : pools) {
    if (pool.operators.model)
      return {.sentence = "The sum of operators, from tables measured on real GPUs."};
    if (pool.setup && fitted.extrapolation.empty())
      fitted.extrapolation = timing::extrapolation(*pool.setup).value_or("");
  }
  return fitted;
}

void add_unmeasured_topology(const config::Scenario& scenario, std::string& extrapolation) {
  const auto add = [&](std::string_view sentence) {
    extrapolation.append(extrapolation.empty() ? "" : " ").append(sentence);
  };
  if (scenario.engine.mode == config::Mode::kAfd)
    add("No measured deployment had attention and FFN on different GPUs, so their times are an "
        "extrapolation.");
  if (scenario.has_images())
    add("No vision tower was measured, so the time to encode images is an extrapolation.");
}

std::string hardware(const Engine& engine) {
  const std::string& first = engine.hardware_of(engine.workers.front());
  const std::string& last = engine.hardware_of(engine.workers.back());
  return first == last ? printable(first) : printable(first) + " and " + printable(last);
}

}  // namespace

std::optional<report::Sla> describe_sla(const config::Sla& sla) {
  if (!sla.ttft_ms && !sla.itl_ms && !sla.e2e_ms) return std::nullopt;
  return report::Sla{.ttft_ms = sla.ttft_ms, .itl_ms = sla.itl_ms, .e2e_ms = sla.e2e_ms};
}

report::Setup describe(const config::Scenario& scenario, std::span<const Pool> pools) {
  const Engine& engine = scenario.engine;
  report::Setup setup{
      .model = printable(engine.model),
      .hardware = hardware(engine),
      .backend = name_of(engine.backend),
      .open_loop = scenario.traffic.load.type != config::LoadType::kConcurrency &&
                   !scenario.traffic.agents.lanes,
      .splits_ffn = engine.mode == config::Mode::kAfd,
      .sla = describe_sla(scenario.sla),
      .eviction_policy = std::string(name_of(engine.workers.front().kv_cache.eviction_policy)),
      .trust = trust(engine, pools)};
  add_unmeasured_topology(scenario, setup.trust.extrapolation);
  for (const Worker& worker : engine.workers)
    setup.roles.push_back(describe_role(scenario, worker, pools[setup.roles.size()]));
  return setup;
}

}  // namespace servecast::study
