#include "cluster/foresight.h"

#include <algorithm>

namespace servecast::cluster {
namespace {

using engine::Role;
using kv::Future;

std::size_t pool_of(Role role) { return role == Role::kPrefill ? 1 : 0; }

bool lacks_future(const PoolSettings& pool) {
  return pool.engine.eviction.policy == EvictionPolicy::kBelady &&
         pool.engine.eviction.future == nullptr;
}

Future::Visit visit(const workload::Request& request, Tokens generated, Role role) {
  // A rank that computes the prompt needs its last token's logits, so it never takes that token.
  return {.tokens = request.tokens,
          .hittable = request.prompt_tokens - (role == Role::kDecode ? 0 : 1),
          .computed =
              request.prompt_tokens + (role == Role::kPrefill ? 0 : std::max(0, generated - 1))};
}

}  // namespace

bool lacks_future(const Deployment& deployment) {
  return lacks_future(deployment.serving) || lacks_future(deployment.first());
}

Deployment without_belady(Deployment deployment) {
  for (PoolSettings* pool : {&deployment.serving, &deployment.first()})
    if (lacks_future(*pool)) pool->engine.eviction.policy = EvictionPolicy::kLru;
  return deployment;
}

void VisitLog::on_arrival(const workload::Request& request) {
  tree_->retain(request.tokens.edge);
  entries_.push_back({request, request.output_tokens});
}

void VisitLog::on_placement(workload::RequestId id, const Rank& rank) {
  placements_[pool_of(rank.role)].emplace_back(id, rank.index);
}

void VisitLog::on_plan(const Rank& rank, const engine::Pass& pass, Time /*now*/) {
  for (const engine::Pass::Admission& admission : pass.admitted)
    admissions_[pool_of(rank.role)].emplace_back(admission.id, rank.index);
}

void VisitLog::on_outcome(const workload::Outcome& outcome) {
  entries_[outcome.id].generated = outcome.generated;
  entries_[outcome.id].ended = true;
}

Foresight::Foresight(const VisitLog& log, Deployment& deployment) {
  for (const VisitLog::Entry& entry : log.entries_)
    first_ids_.emplace(name_of(entry.request), entry.request.id);
  for (PoolSettings* pool : {&deployment.serving, &deployment.first()})
    if (lacks_future(*pool)) foresee(log, *pool);
}

void Foresight::foresee(const VisitLog& log, PoolSettings& pool) {
  const std::size_t which = pool_of(pool.engine.role);
  std::vector<Future::Place>& places = places_[which];
  places.resize(log.entries_.size());
  std::vector<std::vector<Future::Visit>> visits;  // by rank
  const auto add = [&](workload::RequestId id, std::uint32_t rank) {
    if (places[id].visit != Future::kNoVisit) return;
    if (rank >= visits.size()) visits.resize(rank + 1);
    places[id] = {rank, static_cast<Future::VisitId>(visits[rank].size())};
    const VisitLog::Entry& entry = log.entries_[id];
    visits[rank].push_back(visit(entry.request, entry.generated, pool.engine.role));
  };
  for (const auto& [id, rank] : log.admissions_[which]) add(id, rank);
  // Those still queued at a time cap may get further in the second run.
  for (const auto& [id, rank] : log.placements_[which])
    if (!log.entries_[id].ended) add(id, rank);
  for (const auto& of_rank : visits)
    futures_[which].add_rank(*log.tree_, pool.engine.block_size, of_rank);
  pool.engine.eviction.future = &futures_[which];
}

void Foresight::on_arrival(const workload::Request& request) {
  const auto known = first_ids_.lower_bound(name_of(request));
  if (known == first_ids_.end() || known->first != name_of(request)) return;
  for (std::size_t pool = 0; pool < futures_.size(); ++pool)
    if (!places_[pool].empty()) futures_[pool].on_arrival(request.id, places_[pool][known->second]);
  first_ids_.erase(known);
}

void Foresight::on_outcome(const workload::Outcome& outcome) {
  for (Future& future : futures_) future.on_outcome(outcome.id);
}

}  // namespace servecast::cluster
