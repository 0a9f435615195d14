#include <cmath>
#include <nlohmann/json.hpp>

#include "report/json/sections.h"

namespace servecast::report {
namespace {

Json jobs_json(const kv::JobTotals& jobs) {
  Json json;
  json["submitted_jobs"] = jobs.submitted_jobs;
  json["completed_jobs"] = jobs.completed_jobs;
  json["cancelled_jobs"] = 0;
  json["completed_bytes"] = std::llround(jobs.completed_bytes);
  json["transfer_ms"] = to_ms(jobs.transfer_time);
  return json;
}

Json storage_json(const kv::StorageTotals& storage) {
  Json json;
  json["lookup_probes"] = storage.lookup_probes;
  json["lookup_hits"] = storage.lookup_hits;
  json["lookup_pending"] = storage.lookup_pending;
  json["evictions"] = storage.evictions;
  json["cross_worker_read_blocks"] = storage.cross_worker_read_blocks;
  json["resident_blocks"] = storage.resident_blocks;
  json["pending_blocks"] = storage.pending_blocks;
  json["read"] = jobs_json(storage.read);
  json["write"] = jobs_json(storage.write);
  return json;
}

Json peers_json(const kv::PeerTotals& peers) {
  Json json;
  json["pulls"]["success"] = peers.pulls.completed_jobs - peers.partial_pulls;
  json["pulls"]["partial"] = peers.partial_pulls;
  json["blocks"] = peers.blocks;
  json["bytes"] = std::llround(peers.pulls.completed_bytes);
  json["loaded_blocks"] = peers.loaded_blocks;
  json["source_wait_ms"] = to_ms(peers.source_wait);
  json["remote_deliver_ms"] = to_ms(peers.pulls.transfer_time);
  return json;
}

}  // namespace

void add_tiers(Json& json, const Prediction& prediction) {
  if (!prediction.setup.has_host_tier()) return;
  const Summary& summary = prediction.summary;
  json["first_admission_gpu_reused_ratio"] = summary.share_of_input(summary.gpu_reused_tokens());
  json["first_admission_host_reused_ratio"] = summary.share_of_input(summary.host_reused_tokens);
  json["first_admission_storage_reused_ratio"] =
      summary.share_of_input(summary.storage_reused_tokens);
  json["kv_efficiency_score"] = summary.kv_efficiency();
  const kv::TierTotals& tiers = prediction.record.tiers;
  for (const kv::Occupancy& pool : tiers.shared_hosts) {
    Json& domain = json["g2_domains"].emplace_back();
    domain["capacity_blocks"] = pool.capacity_blocks;
    domain["resident_blocks"] = pool.resident_blocks;
    domain["used_blocks"] = pool.used_blocks;
  }
  if (tiers.peers) json["kvcr"] = peers_json(*tiers.peers);
  if (tiers.storage) json["g3_offload"] = storage_json(*tiers.storage);
}

}  // namespace servecast::report
