#include "report/html/telemetry_lines.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <map>
#include <nlohmann/json.hpp>
#include <string>

#include "io/rows.h"

namespace servecast::report::html {
namespace {

using Json = nlohmann::json;

/// Null if it is absent, as what was not measured may be.
const Json& member(const Json& object, std::string_view key) {
  static const Json null;
  const auto found = object.find(key);
  return found == object.end() ? null : *found;
}

double number(const Json& object, std::string_view key) {
  const Json& value = member(object, key);
  return value.is_null() ? 0 : value.get<double>();
}

/// The gauges of some ranks, summed.
struct Load {
  double running = 0;
  double waiting = 0;
  double capacity = 0;
  double active = 0;
  double resident = 0;

  void add(const Json& rank) {
    const double size = number(rank, "total_blocks") + number(rank, "kv_cache_capacity_bytes");
    running += number(rank, "running_requests");
    waiting += number(rank, "waiting_requests");
    capacity += size;
    active += size * number(rank, "active_cache_usage");
    resident += size * number(rank, "physical_cache_usage");
  }
};

class Sample {
 public:
  Sample(const Json& row, Series& series)
      : row_(row),
        series_(series),
        from_ms_(row.at("interval_start_ms").get<double>()),
        to_ms_(row.at("sampled_at_ms").get<double>()) {}

  void add() {
    add_pool("prefill");
    add_pool("decode");
    add_host_caches();
    const Json& traffic = row_.at("traffic");
    counter("delivered", number(traffic, "delivered_output_tokens"));
    counter("prefilled", number(traffic, "committed_prefill_tokens"));
    average("accept_length", number(traffic, "avg_accept_length"),
            number(traffic, "accept_length_forward_count"));
    average("router_hit_rate", number(traffic, "avg_router_kv_hit_rate"),
            number(traffic, "router_kv_hit_rate_count"));
  }

 private:
  void average(std::string_view name, double value, double weight) {
    if (weight > 0) series_.mean(name).spread(from_ms_, to_ms_, value * weight, weight);
  }
  void ratio(std::string_view name, double part, double whole) {
    average(name, part / whole, whole);
  }
  void gauge(std::string_view name, double value) { average(name, value, to_ms_ - from_ms_); }
  void counter(std::string_view name, double amount) {
    series_.rate(name).spread(from_ms_, to_ms_, amount);
  }

  void add_load(const std::string& whose, const Load& load) {
    gauge(whose + ".running", load.running);
    gauge(whose + ".waiting", load.waiting);
    if (load.capacity > 0) gauge(whose + ".kv_active", load.active / load.capacity);
  }

  void add_pool(const std::string& pool) {
    const Json& ranks = member(row_, pool + "_scheduler_metrics");
    const Json& starting = member(row_, "starting_" + pool + "_ids");
    const Json& down = member(row_, "down_" + pool + "_ids");
    // An aggregated deployment reports as a decode pool.
    if (pool == "prefill" && ranks.empty() && starting.empty() && down.empty()) return;
    Load total;
    std::map<int, Load> workers;
    for (const Json& rank : ranks) {
      total.add(rank);
      const int worker = rank.at("worker_id").get<int>();
      if (worker < kMostWorkers) workers[worker].add(rank);
    }
    add_load(pool, total);
    if (total.capacity > 0) gauge(pool + ".kv_resident", total.resident / total.capacity);
    for (const auto& [worker, load] : workers) add_load(fmt::format("{}.{}", pool, worker), load);
    gauge(pool + ".at_router", number(row_, "router_pending_" + pool + "_requests"));
    for (const char* state : {"active", "starting", "draining", "down"})
      gauge(fmt::format("{}.workers_{}", pool, state),
            member(row_, fmt::format("{}_{}_ids", state, pool)).size());

    const Json& counters = member(row_, pool + "_interval_metrics");
    const Json& lookups = member(counters, "native_prefix_cache_lookup");
    counter(pool + ".preemptions", number(counters, "preemptions"));
    ratio(pool + ".lookup_hits", number(lookups, "matched_tokens"),
          number(lookups, "queried_tokens"));
    ratio(pool + ".pass_hits", number(counters, "cache_hit_tokens"),
          number(counters, "cache_total_tokens"));
  }

  void add_host_caches() {
    std::map<std::string, Load> by_owner;
    for (const Json& cache : member(row_, "host_caches")) {
      const Json& role = member(cache, "role");
      const char* pool = role == "prefill" ? "prefill" : "decode";
      Load& load = by_owner[role.is_null() ? "shared" : pool];
      load.capacity += number(cache, "capacity_blocks");
      load.resident += number(cache, "resident_blocks");
      load.active += number(cache, "used_blocks");
    }
    for (const auto& [owner, load] : by_owner) {
      if (load.capacity == 0) continue;
      gauge(owner + ".host_resident", load.resident / load.capacity);
      gauge(owner + ".host_used", load.active / load.capacity);
    }
  }

  const Json& row_;
  Series& series_;
  double from_ms_;
  double to_ms_;
};

void add_row(std::string_view line, Series& warmup, Series& measured,
             void (*add)(const Json&, Series&)) try {
  const Json row = Json::parse(line);
  add(row, row.at("phase") == "profile" ? measured : warmup);
} catch (const Json::exception&) {
  throw io::BadRow("this is not a whole row of telemetry");
}

}  // namespace

void add_sample(std::string_view line, Series& warmup, Series& measured) {
  add_row(line, warmup, measured,
          [](const Json& row, Series& series) { Sample(row, series).add(); });
}

void add_lifecycle_event(std::string_view line, Series& warmup, Series& measured) {
  add_row(line, warmup, measured, [](const Json& row, Series& series) {
    constexpr std::array<std::string_view, 5> kEvents = {"dispatch", "causal_terminal", "quiescent",
                                                         "skipped", "play_quiescent"};
    const auto event = row.at("event").get<std::string>();
    if (std::ranges::count(kEvents, event) > 0)
      series.rate("lifecycle." + event).add(row.at("at_ms").get<double>(), 1);
  });
}

}  // namespace servecast::report::html
