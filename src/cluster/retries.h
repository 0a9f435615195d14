#pragma once

#include <optional>
#include <unordered_map>
#include <vector>

#include "cluster/deployment.h"
#include "workload/request.h"

namespace servecast::cluster {

/// Remembers the requests under way, so that those of a lost worker can be sent again. A retry has
/// the tokens that the client has had in its prompt, and asks for the rest.
class Retries {
 public:
  explicit Retries(const RetrySettings& settings) : settings_(settings) {}

  void on_arrival(const workload::Request& request) {
    attempts_.emplace(request.id, Attempt{request});
  }
  /// Forgets a request, and returns the tokens of its earlier attempts.
  Tokens on_end(workload::RequestId id) { return attempts_.extract(id).mapped().earlier_tokens; }

  /// Its attempt is lost after `generated` tokens. Nothing follows before `resume`.
  void interrupt(workload::RequestId id, Tokens generated, Time resume);
  /// The earliest such time after `now`.
  Time next_event(Time now) const;
  /// Takes the interrupted requests that are due and that `is_free` accepts, oldest loss first.
  template <typename IsFree>
  std::vector<workload::RequestId> take_due(Time now, const IsFree& is_free) {
    std::vector<workload::RequestId> due;
    std::erase_if(interrupted_, [&](const Interrupted& request) {
      if (request.resume > now || !is_free(request.id)) return false;
      due.push_back(request.id);
      return true;
    });
    return due;
  }
  /// The next attempt of a request that was taken, unless it is to fail.
  std::optional<workload::Request> retry(workload::RequestId id);
  Tokens earlier_tokens(workload::RequestId id) const { return attempts_.at(id).earlier_tokens; }

 private:
  struct Attempt {
    workload::Request request;
    Tokens earlier_tokens = 0;
    int retries = 0;
  };
  struct Interrupted {
    workload::RequestId id = 0;
    Time resume{};
  };

  RetrySettings settings_;
  std::unordered_map<workload::RequestId, Attempt> attempts_;
  std::vector<Interrupted> interrupted_;
};

}  // namespace servecast::cluster
