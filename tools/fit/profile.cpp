#include "fit/profile.h"

#include <utility>

#include "cluster/replay.h"

namespace servecast::fit {
namespace {

using cluster::Rank;

class Profiler final : public cluster::Observer {
 public:
  explicit Profiler(const cluster::Deployment& deployment)
      : prefill_(deployment.prefill.value_or(deployment.serving)), serving_(deployment.serving) {}

  Profile finish() { return {before_.typical(*prefill_.timer), after_.typical(*serving_.timer)}; }

  void on_arrival(const workload::Request& /*request*/) override {
    started_.push_back(false);
    ++waiting_;
  }

  void on_pass_end(const Rank& rank, const engine::Pass& pass, FineTime /*end*/,
                   FineTime /*received*/) override {
    Pool& pool = pool_of(rank);
    if (pass.load.tokens() > 0) {
      const FineDuration time = pool.timer->pass_time(pass.load);
      if (time > pool.slowest_time) {
        pool.slowest_time = time;
        pool.slowest = pass.load;
      }
    }
    for (const engine::Pass::Emission& emission : pass.emitted) emitted_.push_back(emission.id);
    if ((rank.index + 1) % pool.ranks != 0) return;

    // The pass after a stretch is like those in it, but for their shorter contexts.
    const std::int64_t skipped = std::exchange(pool.skipped[rank.index / pool.ranks], 0);
    pool.slowest.decode_context -= pool.slowest.decode_requests * skipped / 2;
    const double passes = std::exchange(pool.slowest_time, {}) > FineDuration{} ? 1 + skipped : 0;
    if (rank.role != engine::Role::kDecode) before_.add(pool.slowest, passes * waiting_);
    if (rank.role != engine::Role::kPrefill) after_.add(pool.slowest, passes * decoding_);
    for (const workload::RequestId id : emitted_) start(id);
    emitted_.clear();
  }

  void on_stretch(const Rank& rank, const cluster::Stretch& stretch) override {
    Pool& pool = pool_of(rank);
    pool.skipped[rank.index / pool.ranks] = stretch.passes;
  }

  void on_outcome(const workload::Outcome& outcome) override {
    start(outcome.id);
    --decoding_;
  }

  void on_forwarded_token(workload::RequestId id, Time /*now*/, FineTime /*received*/) override {
    start(id);
  }

 private:
  /// A worker's ranks end a pass one after another, and the slowest has set its time.
  struct Pool {
    explicit Pool(const cluster::PoolSettings& settings)
        : timer(settings.make_timer()),
          ranks(settings.engine.attention_dp),
          skipped(settings.workers) {}

    std::unique_ptr<timing::PassTimer> timer;
    int ranks;
    std::vector<std::int64_t> skipped;  ///< by worker
    timing::PassLoad slowest;
    FineDuration slowest_time{};
  };

  Pool& pool_of(const Rank& rank) {
    return rank.role == engine::Role::kPrefill ? prefill_ : serving_;
  }

  void start(workload::RequestId id) {
    if (started_[id]) return;
    started_[id] = true;
    --waiting_;
    ++decoding_;
  }

  Pool prefill_;
  Pool serving_;
  PassMix before_;
  PassMix after_;
  std::vector<bool> started_;  ///< by request
  std::vector<workload::RequestId> emitted_;
  std::int64_t waiting_ = 0;
  std::int64_t decoding_ = 0;
};

}  // namespace

Profile profile_run(const cluster::Deployment& deployment, const workload::Traffic& traffic) {
  workload::PrefixTree tree;
  const auto clients = workload::make_workload(traffic, tree);
  Profiler profiler(deployment);
  cluster::Cluster cluster(deployment, tree, profiler);
  cluster::replay(cluster, *clients, kNever, ignore_progress);
  return profiler.finish();
}

}  // namespace servecast::fit
