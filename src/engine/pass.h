#pragma once

#include <cstdint>
#include <vector>

#include "timing/pass_timer.h"
#include "workload/request.h"

namespace servecast::engine {

struct Sequence;

/// What one rank does in one forward pass.
///
/// Requests that merely decode are not listed: they are in the rank's steady batch, and each gets
/// a token whenever `steady` is not zero. At the end of the pass, in this order: `left` have left
/// that batch, it gets its tokens, `emitted` get theirs, `joined` join it, and `ended` end.
struct Pass {
  struct Admission {
    workload::RequestId id;
    Tokens reused;
    Tokens from_host = 0;     ///< of `reused`: loaded from the host tier
    Tokens from_storage = 0;  ///< of those, first read from storage
  };
  struct Emission {
    workload::RequestId id;
    Tokens count;
  };
  struct Ending {
    Sequence* sequence;
    workload::Outcome outcome;
  };

  std::int64_t number = 0;  ///< counts a worker's passes
  timing::PassLoad load;
  std::vector<workload::RequestId> prefilled;  ///< whose each of `load.chunks` is
  std::int64_t committed_prefill_tokens = 0;
  bool prefills = false;  ///< even if `load` charges nothing for it
  /// The requests outside the steady batch that get tokens by decoding, and the drafts accepted for
  /// them, even beyond their last token.
  std::int32_t decoded = 0;
  std::int32_t accepted_drafts = 0;

  /// It waits for copies between the GPU and the host: it starts no earlier than the first, and
  /// ends no earlier than the second.
  Time not_before{};
  Time not_until{};
  Time started{};  ///< set by its worker

  // These happen when the pass is planned.
  std::vector<Admission> admitted;
  std::vector<workload::RequestId> preempted;

  std::vector<workload::RequestId> left;
  std::int64_t steady = 0;
  std::vector<Emission> emitted;
  std::vector<workload::RequestId> joined;
  std::vector<Ending> ended;

  /// Nothing happens but a step of the steady batch.
  bool quiet() const {
    return !prefills && load.decode_requests == steady && admitted.empty() && preempted.empty() &&
           left.empty() && emitted.empty() && joined.empty() && ended.empty() &&
           not_before == Time{};
  }

  void add_chunk(workload::RequestId id, Tokens start, Tokens end) {
    prefilled.push_back(id);
    load.add_chunk(start, end);
  }

  /// Keeps the vectors' capacity.
  void reset(std::int64_t pass_number) {
    number = pass_number;
    load.chunks.clear();
    load.prefill_tokens = load.decode_requests = load.decode_context = load.draft_tokens = 0;
    committed_prefill_tokens = steady = 0;
    decoded = accepted_drafts = 0;
    prefills = false;
    not_before = not_until = {};
    prefilled.clear();
    admitted.clear();
    preempted.clear();
    left.clear();
    emitted.clear();
    joined.clear();
    ended.clear();
  }
};

}  // namespace servecast::engine
