#include "config/cross_checks.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/error.h"
#include "base/spelling.h"
#include "config/field.h"

namespace servecast::config {
namespace {

std::string_view where_other_roles_apply(const Engine& engine) {
  if (engine.mode == Mode::kAfd)
    return engine.hands_off() ? "afd.phase both" : "afd.phase prefill or decode";
  return engine.hands_off() ? "mode aggregated" : "mode disaggregated";
}

void check_roles(const Scenario& scenario) {
  const Value* workers = scenario.written.find_path("engine.workers");
  if (!workers || workers->items.empty()) return;
  const Engine& engine = scenario.engine;
  for (const Value& pool : workers->items) {
    if (pool.is_null() || pool.key == "encoder") continue;
    if ((pool.key == name_of(Role::kAggregated)) == engine.hands_off())
      fail_usage("{}engine.workers.{} would have no effect: it applies only to engine.{}",
                 pool.place.prefix(), pool.key, where_other_roles_apply(engine));
  }
  for (const Worker& worker : engine.workers)
    if (engine.mode == Mode::kDisaggregated && !workers->find(name_of(worker.role)))
      fail_usage("{} lacks {}; write {{}} there for the defaults", scenario.where("engine.workers"),
                 name_of(worker.role));
}

void check_frontend(const Scenario& scenario, const Frontend& frontend, const std::string& prefix) {
  if (frontend.profile_path && !frontend.stages.empty())
    fail_usage("{} excludes frontend.stages; give one of them",
               scenario.where(prefix + "host_profile"));
}

void check_topology(const Scenario& scenario) {
  const Engine& engine = scenario.engine;
  if (engine.mode == Mode::kAfd && engine.afd.combined_with_pd != engine.hands_off())
    fail_usage("{} must be {} with this phase", scenario.where("engine.afd.combined_with_pd"),
               engine.hands_off());
  if (scenario.has_encoder() && !scenario.has_images())
    fail_usage("{} would have no effect without traffic.source.images",
               scenario.where("engine.workers.encoder"));
  check_frontend(scenario, engine.encoder.frontend, "engine.workers.encoder.");
  check_frontend(scenario, engine.workers.front().frontend, engine.workers.front().key(""));
}

void check_capacity(const Scenario& scenario, const Worker& worker) {
  const KvCache& cache = worker.kv_cache;
  if (cache.capacity.type != CapacityType::kFixed) return;
  const std::string where = scenario.where(worker.key("kv_cache.capacity"));
  if (cache.capacity.blocks.has_value() == cache.capacity.bytes.has_value())
    fail_usage("{} of type fixed needs exactly one of blocks and bytes", where);
  if (!cache.capacity.bytes) return;
  if (!cache.block_size || !cache.bytes_per_token ||
      !scenario.given(worker.key("kv_cache.block_size")))
    fail_usage("{}.bytes needs numbers for kv_cache.block_size and kv_cache.bytes_per_token",
               where);
  const std::int64_t block_bytes = *cache.block_size * *cache.bytes_per_token;
  if (*cache.capacity.bytes < block_bytes)
    fail_usage("{}.bytes is less than one block of {} bytes", where, block_bytes);
}

void check_scheduler(const Scenario& scenario, const Worker& worker) {
  const Scheduler& scheduler = worker.scheduler;
  if (scheduler.policy > QueuePolicy::kPriority && scenario.engine.backend != Backend::kSglang)
    fail_usage("{} is one of SGLang's; other backends take fcfs or priority",
               scenario.where(worker.key("scheduler.policy")));
  if ((scheduler.batch_wait_timeout_iters > 0) != (scheduler.batch_wait_max_tokens_ratio > 0))
    fail_usage("{}: batch_wait_timeout_iters and batch_wait_max_tokens_ratio need each other",
               scenario.where(worker.key("scheduler")));
}

}  // namespace

void check_engine(const Scenario& scenario) {
  check_roles(scenario);
  check_topology(scenario);
  if (lower_case(scenario.engine.hardware) == "auto")
    fail_usage("{} must name a GPU, not auto; `servecast data list` shows them",
               scenario.where("engine.hardware"));
  for (const Worker& worker : scenario.engine.workers) {
    const Parallelism& layout = worker.parallelism;
    if (std::int64_t{layout.replicas} * layout.attention_data > kMaxRanks)
      fail_usage("{}: replicas x attention_data is over the limit of {}",
                 scenario.where(worker.key("parallelism")), kMaxRanks);
    check_capacity(scenario, worker);
    check_scheduler(scenario, worker);
    check_tiers(scenario, worker);
  }
}

void warn_of_timeouts(Scenario& scenario) {
  const auto resources = std::ranges::find(sections(), "execution.resources.", &Section::prefix);
  for (const Field& field : resources->fields) {
    if (!field.path.ends_with("_timeout_seconds")) continue;
    const std::string key = fmt::format("{}{}", resources->prefix, field.path);
    const Value* written = scenario.written.find_path(key);
    if (written && written->as_number() != field.default_value().as_number())
      scenario.warnings.push_back(scenario.where(key) +
                                  " has no effect: servecast starts no process to supervise");
  }
}

}  // namespace servecast::config
