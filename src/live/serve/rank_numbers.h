#pragma once

#include <map>
#include <set>
#include <utility>
#include <vector>

#include "cluster/deployment.h"
#include "cluster/observer.h"

namespace servecast::live::serve {

/// Numbers the ranks of all pools as the data-parallel ranks of one server, those that prefill
/// first. The number of a rank that a planner has removed goes to the next that it adds.
class RankNumbers final : public cluster::Observer {
 public:
  explicit RankNumbers(const cluster::Deployment& deployment);

  int of(const cluster::Rank& rank) { return of(rank.role, rank.index); }
  std::vector<int> of_worker(engine::Role role, std::uint32_t worker);
  /// The pool of each number that has been given.
  const std::vector<const cluster::PoolSettings*>& pools() const { return pools_; }

  /// It must be the last observer to hear this.
  void on_worker(const cluster::WorkerChange& change) override;

 private:
  const cluster::PoolSettings& pool_of(engine::Role role) const;
  int of(engine::Role role, std::uint32_t index);

  const cluster::Deployment& deployment_;
  std::map<std::pair<engine::Role, std::uint32_t>, int> numbers_;
  std::vector<const cluster::PoolSettings*> pools_;
  std::map<engine::Role, std::set<int>> unused_;
};

}  // namespace servecast::live::serve
