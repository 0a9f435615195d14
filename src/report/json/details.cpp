#include <algorithm>
#include <nlohmann/json.hpp>

#include "report/json/sections.h"
#include "report/skipped_details.h"
#include "report/typical_passes.h"

namespace servecast::report {
namespace {

constexpr std::string_view kMemoryScope = "capacity_estimate_per_rank";

Json section(std::string_view scope, std::string_view status) {
  Json json;
  json["scope"] = scope;
  json["status"] = status;
  return json;
}

Json role_memory(const Role& role) {
  Json json = section(kMemoryScope, role.memory ? "available" : "unavailable");
  json["stage"] = "before_native_capacity_adjustments";
  if (!role.memory) {
    json["unavailable_reason"] = kNoMemoryEstimate;
    return json;
  }
  const MemoryEstimate& memory = *role.memory;
  json["source"] = "native";
  json["total_gpu_capacity_bytes"] = memory.gpu_bytes;
  json["total_kv_size_bytes"] = memory.kv_bytes;
  json["total_kv_size_tokens"] = memory.kv_tokens;
  json["kv_size_per_token_bytes"] = memory.kv_bytes_per_token;
  json["estimated_num_gpu_blocks"] = memory.blocks;
  json["scheduler_block_size_tokens"] = memory.block_size;
  json["kvcache_quant_mode"] = memory.kv_dtype;
  json["tolerance_adjusted"] = nullptr;
  Json& parts = json["memory_breakdown"];
  parts["weights_bytes"] = memory.weights_bytes;
  parts["activations_bytes"] = memory.activations_bytes;
  parts["runtime_overhead_bytes"] = memory.runtime_overhead_bytes;
  parts["comm_overhead_bytes"] = memory.comm_overhead_bytes;
  parts["reserved_bytes"] = memory.reserved_bytes;
  parts["cuda_graph_reserved_bytes"] = memory.cuda_graph_reserved_bytes;
  return json;
}

Json passes_json(const Prediction& prediction) {
  Json passes = Json::object();
  for (const TypicalPass& pass : typical_passes(prediction)) {
    Json& json = passes[pass.phase];
    json["tokens"] = pass.tokens;
    json["context_tokens"] = pass.context_tokens;
    json["latency_ms"] = pass.ms;
    for (const timing::PassTerm& term : pass.terms) json["terms_ms"][term.name] = term.ms;
  }
  return passes;
}

void add_memory_detail(Json& details, const Setup& setup) {
  const auto estimates =
      std::ranges::count_if(setup.roles, [](const Role& role) { return role.memory.has_value(); });
  if (estimates == 0) {
    details["skipped"]["memory"] = kNoMemoryEstimate;
    return;
  }
  Json& memory = details["sections"]["memory"];
  memory = section(kMemoryScope, estimates == std::ssize(setup.roles) ? "available" : "partial");
  memory["roles"] = memory_diagnostics(setup);
}

void add_energy_detail(Json& details, const Json& diagnostics) {
  if (diagnostics.contains("unavailable_reason")) {
    details["skipped"]["energy"] = diagnostics["unavailable_reason"];
    return;
  }
  details["sections"]["energy"] = {{"scope", diagnostics["scope"]},
                                   {"status", diagnostics["publication_status"]},
                                   {"diagnostics", diagnostics}};
}

}  // namespace

Json memory_diagnostics(const Setup& setup) {
  Json json;
  for (const Role& role : setup.roles) json[role.name()] = role_memory(role);
  return json;
}

Json details_json(const Prediction& prediction, const Details& wanted, const Json& summary) {
  Json details;
  details["schema_version"] = "1.0";
  details["sections"] = details["skipped"] = Json::object();
  const Json serving =
      section("serving_workload", prediction.valid() ? "available" : "not_observed");
  if (wanted.summary) {
    Json& json = details["sections"]["summary"] = serving;
    json["metrics"] = summary;
  }
  if (wanted.memory) add_memory_detail(details, prediction.setup);
  if (wanted.time) {
    Json& json = details["sections"]["time"] = serving;
    json["latency_unit"] = "ms";
    json["serving_metrics"] = prediction.valid() ? latencies(prediction.summary) : Json::object();
    json["diagnostics"] = performance_diagnostics(prediction);
    json["typical_passes"] = passes_json(prediction);
  }
  if (wanted.energy) add_energy_detail(details, power_diagnostics(prediction));
  if (wanted.source && prediction.operators) {
    details["sections"]["source"] = performance_diagnostics(prediction);
  } else if (wanted.source) {
    details["skipped"]["source"] = kNoSources;
  }
  return details;
}

}  // namespace servecast::report
