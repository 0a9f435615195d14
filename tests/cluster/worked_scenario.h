#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "cluster/cluster.h"

namespace servecast::testing {

/// A few requests, named A, B, C..., on a deployment whose passes all take 10 ms.
class WorkedScenario final : private cluster::Observer {
 public:
  struct Arrival {
    int at_ms;
    Tokens prompt;
    Tokens output;
    int family = 0;  ///< prompts of one family, if not 0, are prefixes of one text
    int priority = 0;
  };

  /// Native rules, no overlap, blocks of 4 (SGLang: 1), and ample memory, slots and budget.
  explicit WorkedScenario(Backend backend);

  engine::Settings& engine() { return deployment_.serving.engine; }
  /// Adds a host tier of `blocks`, to and from which a token takes 1 ms.
  kv::OffloadSettings& add_host(std::int64_t blocks, kv::WritePolicy write);
  /// Adds a prefill pool like the serving one, and a link.
  void disaggregate(double ms_per_token);

  /// Each pass's start and its tokens by request, as in "0: A8 | 10: A2 B5 | 20-40: A1". A row that
  /// emits nothing is a star. Stepping and fast-forwarding must agree on it.
  std::string passes(const std::vector<Arrival>& arrivals);
  /// Of the last run.
  std::vector<int> token_times(char request) const { return token_times_.at(request - 'A'); }
  int time_of(char request, cluster::Milestone milestone) const {
    return milestones_.at({request - 'A', milestone});
  }

 private:
  std::string run(const std::vector<Arrival>& arrivals);
  void step(const cluster::Rank& rank, int end_ms);

  void on_pass_end(const cluster::Rank& rank, const engine::Pass& pass, FineTime end,
                   FineTime received) override;
  void on_stretch(const cluster::Rank& rank, const cluster::Stretch& stretch) override;
  void on_handoff(workload::RequestId id, cluster::Milestone milestone, Time now) override;
  void on_forwarded_token(workload::RequestId id, Time now, FineTime received) override;

  cluster::Deployment deployment_;
  std::map<int, std::map<char, Tokens>> rows_;  // by start, then request
  std::map<std::uint32_t, std::set<workload::RequestId>> steady_;
  std::map<workload::RequestId, std::vector<int>> token_times_;
  std::map<std::pair<workload::RequestId, cluster::Milestone>, int> milestones_;
};

}  // namespace servecast::testing
