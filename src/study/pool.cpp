#include "study/pool.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <string>
#include <string_view>

#include "config/cross_checks.h"
#include "model/layout.h"
#include "study/backend_defaults.h"
#include "study/state_cache.h"
#include "study/tiers.h"

namespace servecast::study {
namespace {

using config::Engine;
using config::Scenario;
using config::Worker;

engine::Role role_of(const Worker& worker) {
  if (worker.role == config::Role::kAggregated) return engine::Role::kAggregated;
  return worker.role == config::Role::kPrefill ? engine::Role::kPrefill : engine::Role::kDecode;
}

model::Layout written_layout(const config::Parallelism& sizes) {
  return {.tensor = sizes.tensor.value_or(1),
          .attention_data = sizes.attention_data,
          .moe_tensor = sizes.moe_tensor.value_or(1),
          .moe_expert = sizes.moe_expert.value_or(1),
          .pipeline = sizes.pipeline,
          .prefill_context = sizes.prefill_context,
          .decode_context = sizes.decode_context};
}

timing::AfdSettings afd_settings(const config::Afd& afd) {
  using Overlap = timing::AfdOverlap;
  constexpr std::array kOverlaps = {Overlap::kOptimistic, Overlap::kConservative, Overlap::kSerial};
  return {.layout = {afd.n_a_nodes, afd.n_f_nodes, afd.tp_a, afd.f_moe_ep_size},
          .micro_batches = afd.num_microbatches,
          .overlap = kOverlaps.at(static_cast<std::size_t>(afd.pipeline_model)),
          .link_factor = afd.comm_overhead_factor,
          .logits_on_attention = afd.boundary_on_attn};
}

/// `max` is the model's limit; but AISimulate applies it only to vLLM.
Tokens context_length(const Engine& engine, const Worker& worker, const Specs& specs) {
  if (const std::optional<Tokens> written = engine.context_length_of(worker)) return *written;
  const bool limited =
      engine.backend == Backend::kVllm || engine.defaults == config::Defaults::kBackend;
  return limited && specs.model ? specs.model->max_context : kNoContextLimit;
}

model::QuantModes quant_modes(const Engine& engine, const Worker& worker) {
  const config::Precision precision = engine.precision_of(worker);
  return {.gemm = precision.gemm_quant_mode.value_or(""),
          .moe = precision.moe_quant_mode.value_or(""),
          .kvcache = precision.kvcache_quant_mode.value_or(""),
          .fmha = precision.fmha_quant_mode.value_or(""),
          .comm = precision.comm_quant_mode.value_or(""),
          .kv_inference = engine.defaults == config::Defaults::kBackend
                              ? model::KvInference::kDeclaredOnly
                              : model::KvInference::kFromWeights};
}

/// Works out one pool, and writes each choice back into its worker's settings.
class PoolSizer {
 public:
  PoolSizer(const Scenario& scenario, Worker& worker, model::Remarks& remarks)
      : scenario_(scenario), engine_(scenario.engine), worker_(worker), remarks_(remarks) {}

  Pool size(const Specs& specs, const std::optional<model::Gpu>& gpu,
            std::int64_t longest_request) {
    pool_.role = role_of(worker_);
    pool_.layout = written_layout(worker_.parallelism);
    pool_.context_length = context_length(engine_, worker_, specs);
    // Without a GPU nothing is open, and the capacity is fixed.
    if (gpu) defaults_ = backend_defaults(engine_.backend, *gpu);
    pool_.max_batched_tokens = choose(worker_.scheduler.max_batched_tokens,
                                      defaults_.max_batched_tokens, "max_batched_tokens");
    pool_.block_size = choose(worker_.kv_cache.block_size, defaults_.block_size, "block_size");
    if (specs.model) {
      model::Setup& setup = pool_.setup.emplace(model::Setup{
          *specs.model, gpu.value_or(model::Gpu{}), engine_.backend, pool_.layout, specs.drafter});
      model::set_precision(setup, quant_modes(engine_, worker_));
      if (engine_.is_afd(worker_)) {
        blaming(scenario_, "engine.afd", Error::Kind::kRun, [&] { split_ffn(setup); });
      } else {
        choose_layout(setup, std::min<std::int64_t>(longest_request, pool_.context_length));
        blaming(scenario_, worker_.key("parallelism"), sizing_error_kind(worker_),
                [&] { fit(setup); });
        // Only experts join vLLM's ranks.
        if (runs_native_vllm(engine_) && !setup.model.is_moe())
          pool_.independent_ranks = pool_.layout.attention_data;
      }
    }
    pool_.blocks = pool_.memory ? usable_blocks(*pool_.memory) : fixed_blocks();
    pool_.max_sequences =
        choose(worker_.scheduler.max_sequences, default_max_sequences(), "max_sequences");
    size_state_cache(scenario_, worker_, pool_);
    pool_.offload = size_tiers(scenario_, worker_, pool_);
    if (!chosen_.empty())
      note(fmt::format("the engine's own defaults: {}", fmt::join(chosen_, ", ")));
    return pool_;
  }

 private:
  template <typename Value>
  Value choose(std::optional<Value>& setting, Value by_default, std::string_view name) {
    if (!setting) {
      setting = by_default;
      chosen_.push_back(fmt::format("{} {}", name, by_default));
    }
    return *setting;
  }

  void note(std::string_view choice) {
    remarks_.notes.push_back(
        worker_.role == config::Role::kAggregated
            ? fmt::format("Chose {}.", choice)
            : fmt::format("For {}, chose {}.", config::name_of(worker_.role), choice));
  }

  void choose_layout(model::Setup& setup, std::int64_t tokens_needed) {
    config::Parallelism& sizes = worker_.parallelism;
    const model::OpenSizes open{
        .tensor = !sizes.tensor, .moe_tensor = !sizes.moe_tensor, .moe_expert = !sizes.moe_expert};
    if (!open.tensor && !open.moe_tensor && !open.moe_expert) return;
    if (open.tensor && !setup.model.is_moe() && sizes.moe_expert > 1)
      fail_usage("{}: the model has no experts; give --tp instead",
                 scenario_.where(worker_.key("parallelism.moe_expert")));

    // SGLang's fraction falls as TP grows; what fits at a whole node's fits at any smaller one's.
    const double fraction = worker_.kv_cache.capacity.memory_fraction.value_or(
        default_memory_fraction(setup.gpu, sizes.tensor.value_or(setup.gpu.gpus_per_node)));
    pool_.layout = model::smallest_layout(setup, open, memory_settings(fraction), tokens_needed);
    setup.layout = pool_.layout;
    sizes.tensor = pool_.layout.tensor;
    sizes.moe_tensor = pool_.layout.moe_tensor;
    sizes.moe_expert = pool_.layout.moe_expert;
    if (open.tensor)
      note(model::describe(pool_.layout) + ", the smallest layout that fits");
    else if (setup.model.is_moe() && open.moe_tensor && open.moe_expert && pool_.layout.gpus() > 1)
      note(fmt::format("moe_tensor {} and moe_expert {}", *sizes.moe_tensor, *sizes.moe_expert));
  }

  void split_ffn(model::Setup& setup) {
    const model::AfdLayout& sides = pool_.afd.emplace(afd_settings(engine_.afd)).layout;
    model::check_afd_layout(setup, sides);
    setup.layout = {.tensor = sides.attention_tensor,
                    .attention_data = sides.attention_ranks(setup.gpu)};
    if (std::int64_t{worker_.parallelism.replicas} * setup.layout.attention_data >
        config::kMaxRanks)
      fail_run("replicas x attention ranks is over the limit of {}", config::kMaxRanks);
    pool_.layout = setup.layout;
    worker_.scheduler.max_sequences = engine_.afd.a_batch_size;
    if (worker_.kv_cache.capacity.type == config::CapacityType::kDefault)
      pool_.memory = model::checked_attention_memory(setup, sides, chosen_memory_settings(setup));
  }

  model::MemorySettings chosen_memory_settings(const model::Setup& setup) {
    return memory_settings(choose(worker_.kv_cache.capacity.memory_fraction,
                                  default_memory_fraction(setup.gpu, setup.layout.tensor),
                                  "memory_fraction"));
  }

  void fit(const model::Setup& setup) {
    if (worker_.kv_cache.capacity.type == config::CapacityType::kDefault) {
      pool_.memory = model::checked_memory(setup, chosen_memory_settings(setup));
    } else if (worker_.timing.type == config::TimingType::kDefault) {
      model::check_layout(setup);
    }
  }

  model::MemorySettings memory_settings(double fraction) const {
    return {.fraction = fraction,
            .cuda_graph_reserved_bytes = worker_.kv_cache.capacity.cuda_graph_reserved_bytes,
            .max_batched_tokens = pool_.max_batched_tokens,
            .block_size = pool_.block_size,
            .whole_cache_on_each_stage = engine_.rules == config::RuleSet::kAisimulate};
  }

  double default_memory_fraction(const model::Gpu& gpu, int tensor) const {
    if (engine_.backend != Backend::kSglang) return defaults_.memory_fraction;
    return sglang_memory_fraction(gpu, pool_.max_batched_tokens, tensor);
  }

  int default_max_sequences() const {
    if (engine_.backend != Backend::kSglang) return defaults_.max_sequences;
    return sglang_max_sequences(pool_.pool_tokens(), pool_.context_length);
  }

  /// vLLM keeps one block as a placeholder.
  std::int64_t usable_blocks(const model::Memory& memory) const {
    return runs_native_vllm(engine_) ? std::max<std::int64_t>(memory.kv_blocks - 1, 1)
                                     : memory.kv_blocks;
  }

  std::int64_t fixed_blocks() const {
    const config::KvCache& cache = worker_.kv_cache;
    if (cache.capacity.blocks) return *cache.capacity.blocks;
    return cache.capacity.bytes.value_or(0) / cache.bytes_per_token.value_or(1) / pool_.block_size;
  }

  const Scenario& scenario_;
  const Engine& engine_;
  Worker& worker_;
  model::Remarks& remarks_;
  BackendDefaults defaults_;
  std::vector<std::string> chosen_;
  Pool pool_;
};

}  // namespace

model::Setup Pool::lock_step_setup() const {
  if (!setup) broken_invariant("the model was looked up", std::source_location::current());
  model::Setup group = *setup;
  group.layout.attention_data /= independent_ranks;
  return group;
}

std::vector<Pool> size_pools(Scenario& scenario, const Specs& specs, std::int64_t longest_request,
                             model::Remarks& remarks) {
  Engine& engine = scenario.engine;
  if (engine.defaults == config::Defaults::kBackend && engine.backend == Backend::kTrtllm &&
      !scenario.given("engine.enable_chunked_prefill")) {
    engine.enable_chunked_prefill = false;
    remarks.notes.emplace_back("Chose no chunked prefill, as TensorRT-LLM does.");
  }
  std::vector<Pool> pools;
  for (Worker& worker : engine.workers) {
    const std::optional<model::Gpu>& gpu = specs.gpus[pools.size()];
    pools.push_back(PoolSizer(scenario, worker, remarks).size(specs, gpu, longest_request));
    constexpr std::int64_t kMaxGpus = 10'000'000;
    if (std::int64_t{worker.parallelism.replicas} * pools.back().gpus_per_worker() > kMaxGpus)
      fail_usage("{}: the pool is over the limit of {} GPUs; simulate a part of the fleet",
                 scenario.where(worker.key("parallelism")), kMaxGpus);
  }
  check_shared_tiers(scenario, pools);
  return pools;
}

}  // namespace servecast::study
