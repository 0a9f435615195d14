#include <algorithm>
#include <array>
#include <cmath>
#include <string_view>

#include "report/telemetry/streams.h"

namespace servecast::report {
namespace {

using cluster::PoolSurvey;
using cluster::WorkerState;

std::optional<std::int64_t> only_if(bool measured, std::int64_t value) {
  return measured ? std::optional(value) : std::nullopt;
}

void write_workers(JsonStream& json, const PoolSurvey& pool, WorkerState state) {
  json.open('[');
  for (const cluster::RankSurvey& rank : pool.ranks) {
    if (rank.state == state && rank.rank.target.dp_rank == 0)
      json.item().integer(rank.rank.target.worker);
  }
  json.close(']');
}

/// Only runs with faults have these keys.
void write_if_any_down(JsonStream& json, std::string_view key, const PoolSurvey& pool) {
  if (std::ranges::count(pool.ranks, WorkerState::kDown, &cluster::RankSurvey::state) > 0)
    write_workers(json.key(key), pool, WorkerState::kDown);
}

void write_counters(JsonStream& json, const PoolCounters& pool) {
  const bool measured = pool.cache_total_tokens > 0;
  json.open('{');
  json.key("cache_hit_tokens").integer(only_if(measured, pool.cache_hit_tokens));
  json.key("cache_total_tokens").integer(only_if(measured, pool.cache_total_tokens));
  json.key("native_prefix_cache_lookup");
  if (pool.lookups) {
    json.open('{');
    json.key("matched_tokens").integer(pool.lookups->matched_tokens);
    json.key("queried_tokens").integer(pool.lookups->queried_tokens);
    json.key("query_count").integer(pool.lookups->queries);
    json.close('}');
  } else {
    json.null();
  }
  json.key("preemptions").integer(pool.preemptions);
  json.close('}');
}

void write_gauges(JsonStream& json, const PoolSurvey& pool, Backend backend) {
  json.open('[');
  for (const cluster::RankSurvey& rank : pool.ranks) {
    if (!is_up(rank.state)) continue;
    const engine::Gauges& gauges = rank.gauges;
    const auto usage = [&](std::int64_t blocks) {
      return IntervalMean{static_cast<double>(blocks), gauges.total_blocks}.value();
    };
    const std::int64_t occupied = gauges.held_blocks + gauges.idle_blocks;
    const std::int64_t active = backend == Backend::kSglang ? occupied : gauges.held_blocks;
    json.item().open('{');
    json.key("active_blocks").integer(active);
    json.key("active_cache_usage").real(usage(active));
    json.key("dp_rank").integer(rank.rank.target.dp_rank);
    json.key("inactive_blocks").integer(occupied - active);
    json.key("physical_cache_usage").real(usage(occupied));
    json.key("running_requests").integer(gauges.running);
    json.key("total_blocks").integer(gauges.total_blocks);
    json.key("waiting_requests").integer(gauges.waiting);
    json.key("worker_id").integer(rank.rank.target.worker);
    json.close('}');
  }
  json.close(']');
}

void write_host(JsonStream& json, const cluster::HostSurvey& host) {
  constexpr std::array<std::string_view, 3> kRoles = {R"("agg")", R"("prefill")", R"("decode")"};
  const auto bytes = [&](std::int64_t blocks) {
    return std::llround(static_cast<double>(blocks) * host.block_bytes);
  };
  const kv::Occupancy& blocks = host.occupancy;
  const std::optional<cluster::Rank>& owner = host.owner;
  json.item().open('{');
  json.key("capacity_blocks").integer(blocks.capacity_blocks);
  json.key("capacity_bytes").integer(bytes(blocks.capacity_blocks));
  if (owner) json.key("dp_rank").integer(owner->target.dp_rank);
  json.key("resident_blocks").integer(blocks.resident_blocks);
  json.key("resident_bytes").integer(bytes(blocks.resident_blocks));
  json.key("role").raw(owner ? kRoles.at(static_cast<std::size_t>(owner->role)) : "null");
  json.key("scope").text(owner ? "dp_rank_local" : "cluster_shared");
  json.key("used_blocks").integer(blocks.used_blocks);
  json.key("used_bytes").integer(bytes(blocks.used_blocks));
  if (owner) json.key("worker_id").integer(owner->target.worker);
  json.close('}');
}

void write_sources(JsonStream& json, const PromptSources& sources) {
  json.open('{');
  json.key("hbm_reused_tokens").integer(sources.gpu_tokens);
  json.key("host_reused_tokens").integer(sources.host_tokens);
  json.key("input_tokens").integer(sources.input_tokens);
  json.key("requests").integer(sources.requests);
  json.key("uncached_tokens").integer(sources.uncached_tokens());
  json.close('}');
}

void write_traffic(JsonStream& json, const TrafficCounters& traffic, Duration duration) {
  json.open('{');
  json.key("accept_length_forward_count").integer(traffic.decodes);
  json.key("arriving_requests").integer(traffic.arrivals);
  json.key("avg_accept_length").real(traffic.accept_length());
  json.key("avg_isl").real(traffic.input_tokens.value());
  json.key("avg_itl_ms").real(traffic.tpot_ms.value());
  json.key("avg_osl").real(traffic.output_tokens.value());
  json.key("avg_router_kv_hit_rate").real(traffic.router_hit_rate.value());
  json.key("avg_ttft_ms").real(traffic.ttft_ms.value());
  json.key("committed_prefill_tokens").integer(traffic.committed_prefill_tokens);
  json.key("completed_requests").integer(traffic.completions());
  json.key("delivered_output_tokens").integer(traffic.delivered_tokens);
  json.key("duration_s").real(std::chrono::duration<double>(duration).count());
  write_sources(json.key("first_admission"), traffic.first_admission);
  json.key("itl_count").integer(traffic.tpot_ms.count);
  json.key("router_kv_hit_rate_count").integer(traffic.router_hit_rate.count);
  json.key("ttft_count").integer(traffic.ttft_ms.count);
  json.close('}');
}

}  // namespace

void write_sample(JsonStream& json, const TelemetrySample& sample, Backend backend) {
  constexpr std::array<std::string_view, 3> kKinds = {"baseline", "periodic", "final"};
  const PoolSurvey& prefill = sample.survey.prefill;
  const PoolSurvey& decode = sample.survey.serving;
  json.open('{');
  write_workers(json.key("active_decode_ids"), decode, WorkerState::kActive);
  write_workers(json.key("active_prefill_ids"), prefill, WorkerState::kActive);
  write_counters(json.key("decode_interval_metrics"), sample.serving);
  write_gauges(json.key("decode_scheduler_metrics"), decode, backend);
  write_if_any_down(json, "down_decode_ids", decode);
  write_if_any_down(json, "down_prefill_ids", prefill);
  write_workers(json.key("draining_decode_ids"), decode, WorkerState::kDraining);
  write_workers(json.key("draining_prefill_ids"), prefill, WorkerState::kDraining);
  json.key("host_caches").open('[');
  for (const cluster::HostSurvey& host : sample.survey.hosts) write_host(json, host);
  json.close(']');
  json.key("interval_start_ms").ms(sample.start);
  json.key("kind").text(kKinds.at(static_cast<std::size_t>(sample.kind)));
  json.key("phase").text(sample.preparation ? "preparation" : "profile");
  write_counters(json.key("prefill_interval_metrics"), sample.prefill);
  write_gauges(json.key("prefill_scheduler_metrics"), prefill, backend);
  json.key("router_pending_decode_requests").integer(decode.router_pending);
  json.key("router_pending_prefill_requests").integer(prefill.router_pending);
  json.key("sample_ordinal").integer(sample.ordinal);
  json.key("sampled_at_ms").ms(sample.at);
  write_workers(json.key("starting_decode_ids"), decode, WorkerState::kStarting);
  write_workers(json.key("starting_prefill_ids"), prefill, WorkerState::kStarting);
  write_traffic(json.key("traffic"), sample.traffic, sample.at - sample.start);
  json.close('}');
  json.raw("\n");
}

}  // namespace servecast::report
