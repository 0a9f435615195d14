#include <array>

#include "config/fields/fleet.h"
#include "config/fields/router.h"
#include "config/fields/row.h"
#include "config/fields/tiers.h"

namespace servecast::config {
namespace {

using namespace row;

constexpr auto kSla = std::to_array<Field>({
    positive("ttft_ms", kMaxMs, "Limit on the time to first token. Any limit turns on goodput.")
        .into(kAt<&Sla::ttft_ms>),
    positive("itl_ms", kMaxMs, "Limit on a request's mean time between tokens.")
        .into(kAt<&Sla::itl_ms>),
    positive("e2e_ms", kMaxMs, "Limit on a request's whole time.").into(kAt<&Sla::e2e_ms>),
});

constexpr auto kResources = std::to_array<Field>({
    positive("cpu_limit", 1e6, "Most threads that simulate at once. It changes no result.")
        .or_word("auto"),
    positive("initialization_timeout_seconds", kMaxSeconds,
             "Has nothing to act on: there is no supervised process to start.")
        .by_default("60"),
    positive("shutdown_timeout_seconds", kMaxSeconds,
             "Has nothing to act on: there is no supervised process to stop.")
        .by_default("5"),
    positive("memory_limit_gb", 1e9,
             "Most memory for the whole process, checked every 50 ms of a run. With auto, the next "
             "three keys set it, from 0.5 GB up.")
        .or_word("auto"),
    number("reserve_memory_gb", 0, 1e9, "Memory left to others.").by_default("1"),
    number("reserve_memory_fraction", 0, 1, "Share of the machine's memory left to others.")
        .by_default("0"),
    positive("available_memory_fraction", 1,
             "Share of free memory, and of a container's limit, that may be used.")
        .by_default("0.9"),
});

}  // namespace

std::span<const Section> sections() {
  static const auto all = std::to_array<Section>({
      {"engine.", engine_fields()},
      {"engine.", speculation_fields()},
      {"engine.", host_fields()},
      {"engine.afd.", afd_fields()},
      {kRolePrefix, worker_fields()},
      {kRolePrefix, host_offload_fields()},
      {kRolePrefix, hicache_fields()},
      {kRolePrefix, storage_fields()},
      {kRolePrefix, other_tier_fields()},
      {kRolePrefix, scheduler_fields()},
      {kRolePrefix, worker_host_fields()},
      {"engine.workers.encoder.", encoder_fields()},
      {"traffic.", traffic_fields()},
      {"traffic.", agent_fields()},
      {"traffic.source.images.", image_fields()},
      {"router.", router_fields()},
      {"router.", router_queue_fields()},
      {"router.thompson_nat.", thompson_nat_fields()},
      {"router.", retry_fields()},
      {"planner.", planner_fields()},
      {"", fault_fields()},
      {"evaluation.sla.", kSla},
      {"execution.resources.", kResources},
      {"", search_fields()},
  });
  return all;
}

}  // namespace servecast::config
