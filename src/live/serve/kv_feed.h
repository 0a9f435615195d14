#pragma once

#include <map>
#include <memory>
#include <vector>

#include "cluster/observer.h"
#include "kv/block_hashes.h"
#include "live/events/publisher.h"
#include "live/serve/flight.h"
#include "live/serve/rank_numbers.h"

namespace servecast::live::serve {

/// Publishes the KV events of each rank on sockets of its own. As in the engines, a rank publishes
/// what its GPU cache did when its next pass ends, and the tiers below publish at once.
class KvFeed final : public cluster::Observer {
 public:
  /// `options` are those of rank 0.
  KvFeed(Loop& loop, events::Publisher::Options options, RankNumbers& numbers,
         const Flights& flights);
  ~KvFeed() override;

  /// By rank.
  std::vector<events::Source> sources() const;

  void on_start(workload::PrefixTree& tree, const Time& now) override;
  kv::Listener* listen(const cluster::Rank& rank, kv::Tier tier) override;
  void on_pass_end(const cluster::Rank& rank, const engine::Pass& pass, FineTime end,
                   FineTime received) override;
  void on_worker(const cluster::WorkerChange& change) override;

 private:
  class Outlet;
  class Tap;

  Outlet& outlet(int number);

  Loop& loop_;
  events::Publisher::Options options_;
  RankNumbers& numbers_;
  const Flights& flights_;
  const workload::PrefixTree* tree_ = nullptr;
  std::map<Tokens, kv::BlockHasher> hashers_;  // by block size
  std::vector<std::unique_ptr<Outlet>> outlets_;
  std::vector<std::unique_ptr<Tap>> taps_;  // also of workers that have stopped
};

}  // namespace servecast::live::serve
