#include "cluster/survey.h"

#include <algorithm>

#include "cluster/cluster.h"

namespace servecast::cluster {
namespace {

void survey_host(const kv::Port& port, const Rank& rank, std::vector<HostSurvey>& hosts) {
  const bool shared = port.settings().host.shared;
  if (shared && std::ranges::any_of(hosts, [](const HostSurvey& host) { return !host.owner; }))
    return;
  const kv::TierPool& pool = port.host();
  hosts.push_back({shared ? std::nullopt : std::optional(rank),
                   {pool.capacity(), pool.resident(), pool.used()},
                   port.settings().block_bytes});
}

}  // namespace

void Cluster::survey(Time at, Survey& survey) {
  survey.hosts.clear();
  if (prefill_) prefill_->survey(at, survey.prefill, survey.hosts);
  serving_.survey(at, survey.serving, survey.hosts);
}

void Pool::survey(Time at, PoolSurvey& pool, std::vector<HostSurvey>& hosts) {
  pool.ranks.clear();
  pool.router_pending = static_cast<std::int64_t>(waiting_);
  for (std::size_t index = 0; index < workers_.size(); ++index)
    workers_[index].survey(at, replicas_[index / independent_ranks_].state, pool, hosts);
}

void Worker::survey(Time at, WorkerState state, PoolSurvey& pool, std::vector<HostSurvey>& hosts) {
  const Stretch made = catch_up(at);
  for (std::size_t i = 0; i < ranks_.size(); ++i) {
    RankSurvey& rank = pool.ranks.emplace_back();
    rank.rank = ranks_[i];
    rank.state = state;
    if (is_up()) rank.gauges = schedulers_[i]->gauges();
    if (const std::optional<engine::Lookups>& past = past_lookups_[i]) {
      std::optional<engine::Lookups>& lookups = rank.gauges.lookups;
      (lookups ? *lookups : lookups.emplace()).add(*past);
    }
    if (!is_up()) continue;
    if (const kv::Port* port = schedulers_[i]->tiers()) survey_host(*port, ranks_[i], hosts);
    if (has_passes()) rank.pass = &flight(0).passes[i];
    if (made.passes == 0 || rank.steady() == 0) continue;
    rank.made = made;
    rank.received = detokenizers_.empty()
                        ? std::array{made, Stretch{}}
                        : Detokenizer(detokenizers_[i]).deliver(made, rank.steady());
  }
}

}  // namespace servecast::cluster
