#pragma once

#include <array>
#include <map>
#include <tuple>
#include <vector>

#include "cluster/deployment.h"
#include "cluster/observer.h"
#include "kv/eviction/future.h"

/// `belady` takes two runs: a `VisitLog` watches the first, and a `Foresight` the second.
namespace servecast::cluster {

/// Whether a pool evicts by `belady` and has not been shown the future.
bool lacks_future(const Deployment& deployment);
/// `deployment` with `lru` in place of `belady`, for the first run.
Deployment without_belady(Deployment deployment);

/// Notes which ranks admit each request, and in what order. It never lets go of a prompt.
class VisitLog final : public Observer {
 public:
  void on_start(workload::PrefixTree& tree, const Time& /*now*/) override { tree_ = &tree; }
  void on_arrival(const workload::Request& request) override;
  void on_placement(workload::RequestId id, const Rank& rank) override;
  void on_plan(const Rank& rank, const engine::Pass& pass, Time now) override;
  void on_outcome(const workload::Outcome& outcome) override;

 private:
  friend class Foresight;

  struct Entry {
    workload::Request request;
    Tokens generated = 0;  // if it has not ended, all that it asked for
    bool ended = false;
  };

  workload::PrefixTree* tree_ = nullptr;
  std::vector<Entry> entries_;  // by request
  // For the serving and the prefill pool, with repeats: the request, and its rank's index.
  using Stays = std::vector<std::pair<workload::RequestId, std::uint32_t>>;
  std::array<Stays, 2> admissions_;
  std::array<Stays, 2> placements_;
};

/// Recognizes the requests of the first run as they arrive again, and tells the pools.
class Foresight final : public Observer {
 public:
  /// Points the `belady` pools of `deployment` at itself. The tree of the first run must still be
  /// alive.
  Foresight(const VisitLog& log, Deployment& deployment);
  Foresight(const Foresight&) = delete;
  Foresight& operator=(const Foresight&) = delete;

  void on_arrival(const workload::Request& request) override;
  void on_outcome(const workload::Outcome& outcome) override;

 private:
  /// Unlike its id, these do not depend on when a request is sent.
  using Name = std::tuple<std::uint32_t, std::uint32_t, workload::Phase, Tokens>;

  static Name name_of(const workload::Request& request) {
    return {request.session, request.turn, request.phase, request.prompt_tokens};
  }
  void foresee(const VisitLog& log, PoolSettings& pool);

  std::multimap<Name, workload::RequestId> first_ids_;  // of those yet to arrive
  // For the serving and the prefill pool.
  std::array<kv::Future, 2> futures_;
  std::array<std::vector<kv::Future::Place>, 2> places_;  // by id in the first run
};

}  // namespace servecast::cluster
