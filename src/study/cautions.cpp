#include "study/cautions.h"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>
#include <utility>

#include "base/spelling.h"

namespace servecast::study {
namespace {

using config::Engine;
using config::Worker;

void check_scheduler(const Engine& engine, const Worker& worker, const Pool& pool,
                     model::Remarks& remarks) {
  const bool overlaps = worker.host_loop || worker.scheduler.async_scheduling;
  if (engine.backend == Backend::kSglang && engine.rules == config::RuleSet::kAisimulate &&
      !overlaps && pool.max_batched_tokens != 8192)
    remarks.warnings.emplace_back(
        "Under AISimulate's rules SGLang's chunks are 8,192 tokens, whatever max_batched_tokens "
        "says; set engine.rules to native, or host_loop to true.");
  const bool in_lock_step = pool.layout.attention_data > pool.independent_ranks;
  if (worker.scheduler.prefill_schedule_interval > 1 && !in_lock_step)
    remarks.warnings.emplace_back(
        "prefill_schedule_interval has no effect without attention-DP ranks in lock-step.");
  if (!runs_native_vllm(engine) || !pool.memory) return;
  const std::int64_t longest = std::min(pool.memory->kv_tokens, pool.pool_tokens());
  if (longest < pool.context_length)
    remarks.warnings.push_back(fmt::format(
        "vLLM starts only if its cache holds one request of the full context. Give it a "
        "--max-model-len of at most {}; here that is --context-length.",
        longest));
}

void check_eviction(const Engine& engine, const Worker& worker, model::Remarks& remarks) {
  const config::KvCache& cache = worker.kv_cache;
  if (cache.eviction_policy == EvictionPolicy::kLru) return;
  const bool needs_radix = engine.backend == Backend::kSglang &&
                           engine.rules == config::RuleSet::kNative &&
                           worker.role == config::Role::kDecode;
  if (!cache.prefix_caching)
    remarks.warnings.emplace_back("eviction_policy has no effect without prefix_caching.");
  else if (needs_radix && !cache.decode_radix_cache)
    remarks.warnings.emplace_back(
        "eviction_policy has no effect on a decode worker without decode_radix_cache.");
}

void check_model(const Engine& engine, const Worker& worker, const Pool& pool,
                 const model::Architecture& model, model::Remarks& remarks) {
  const std::string name = printable(model.name);
  if (engine.context_length_of(worker) && pool.context_length > model.max_context)
    remarks.warnings.push_back(
        fmt::format("The context length is beyond the {} tokens that {} declares; a server would "
                    "need RoPE scaling.",
                    fmt::group_digits(model.max_context), name));
  if (!model.is_moe() && (pool.layout.moe_expert > 1 || engine.precision_of(worker).moe_quant_mode))
    remarks.warnings.push_back(
        fmt::format("{} has no experts, so moe_expert and moe_quant_mode have no effect.", name));
  if (engine.speculation.kind == config::DrafterKind::kMtp && model.mtp_layers == 0)
    remarks.warnings.push_back(
        fmt::format("{} has no MTP layer; the drafter is taken to be one more of its own.", name));
}

void check_drafter(const model::Setup& setup, model::Remarks& remarks) {
  if (setup.drafter.kind != model::Drafter::Kind::kDraftModel || !setup.drafter.model) return;
  // Embeddings are padded by different amounts within one family.
  const double ratio = 1.0 * setup.drafter.model->vocabulary / setup.model.vocabulary;
  if (ratio < 0.99 || ratio > 1.01)
    remarks.warnings.emplace_back(
        "The draft model has another vocabulary than the model, which engines refuse.");
}

}  // namespace

void add_cautions(const Engine& engine, std::span<const Pool> pools, model::Remarks& remarks) {
  for (std::size_t i = 0; i < pools.size(); ++i) {
    const Pool& pool = pools[i];
    check_scheduler(engine, engine.workers[i], pool, remarks);
    check_eviction(engine, engine.workers[i], remarks);
    if (!pool.setup) continue;
    check_model(engine, engine.workers[i], pool, pool.setup->model, remarks);
    check_drafter(*pool.setup, remarks);
  }
  const std::vector<double>& rates = engine.speculation.acceptance_rates;
  if (rates.empty()) return;
  const double tokens = std::accumulate(rates.rbegin(), rates.rend(), 1.0,
                                        [](double later, double rate) { return 1 + rate * later; });
  remarks.notes.push_back(
      fmt::format("Speculation verifies {} drafts a pass, which gives {:.3g} tokens on average.",
                  rates.size(), tokens));
}

std::vector<std::string> without_repeats(std::vector<std::string> sentences) {
  std::vector<std::string> kept;
  for (std::string& sentence : sentences)
    if (std::ranges::find(kept, sentence) == kept.end()) kept.push_back(std::move(sentence));
  return kept;
}

}  // namespace servecast::study
