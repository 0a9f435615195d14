#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <utility>
#include <vector>

#include "cluster/deployment.h"
#include "cluster/observer.h"
#include "kv/events.h"
#include "report/json_stream.h"
#include "report/prediction.h"

namespace servecast::report {

/// The most blocks that the caches of a captured run may store, which makes about 3 GB of events.
inline constexpr std::int64_t kMaxCapturedBlocks = 30'000'000;

/// Writes `kv-events.jsonl` as a run goes. The run must not fast-forward.
///
/// As in the engines, a rank publishes what its GPU cache did when its next pass ends. The tiers
/// below publish at once.
class KvEventWriter final : public cluster::Observer {
 public:
  /// `identity` and `sink` outlive it.
  KvEventWriter(const cluster::Deployment& deployment,
                const decltype(Prediction::identity)& identity, const Sink& sink);
  ~KvEventWriter() override;

  /// Publishes what no pass did before the run's `end`.
  void finish(Time end);

  void on_start(workload::PrefixTree& tree, const Time& now) override;
  kv::Listener* listen(const cluster::Rank& rank, kv::Tier tier) override;
  void on_arrival(const workload::Request& request) override;
  void on_pass_end(const cluster::Rank& rank, const engine::Pass& pass, FineTime end,
                   FineTime received) override;
  void on_worker(const cluster::WorkerChange& change) override;

 private:
  class Source;
  struct RankState {
    cluster::Rank rank;
    Source* gpu = nullptr;
    std::int64_t events = 0;
  };
  struct Turn {
    std::uint32_t session;
    std::uint32_t turn;
  };

  void publish(Source& source, Time at);
  /// Opens an event, and its `data`.
  void begin_event(Source& source, Time at);
  void end_event();
  void write_stored(const kv::Event& event, kv::Tier tier);
  void write_removed(const kv::Event& event);
  void write_hash(std::uint64_t hash);

  const decltype(Prediction::identity)& identity_;
  JsonStream json_;
  Tokens block_size_;
  Tokens prefill_block_size_;
  std::map<Tokens, kv::BlockHasher> hashers_;  // by block size
  const workload::PrefixTree* tree_ = nullptr;
  const Time* now_ = nullptr;
  Time published_at_{};
  std::int64_t blocks_stored_ = 0;
  std::map<std::pair<engine::Role, std::uint32_t>, RankState> ranks_;
  std::vector<std::unique_ptr<Source>> sources_;
  std::vector<std::optional<Turn>> turns_;  // by request, if it has a session
};

}  // namespace servecast::report
