#pragma once

#include <cstdint>
#include <vector>

#include "report/explain/cause.h"
#include "report/explain/spans.h"
#include "timing/pass_timer.h"
#include "workload/request.h"

namespace servecast::report {

/// What the time of each rank went to, and the little more about requests than a `RunRecord` has
/// that it takes to split their latencies. Ids and times are the cluster's.
struct TimeLog {
  /// Ranks that run their passes together.
  struct Worker {
    Spans prefill;  ///< passes in which any of them computes a prompt
    Spans excess;   ///< the part of those beyond what their decodes would take alone
    Spans stalls;   ///< passes wait for copies between tiers; apart from the other two
  };
  struct Rank {
    std::vector<Time> admissions;  ///< when it planned passes that admit
    // When it had each `engine::Lack`.
    Spans no_slots;
    Spans no_kv;
    Spans backed_up;
  };
  struct Pool {
    std::vector<Worker> workers;
    std::vector<Rank> ranks;
    Spans outages{};  ///< when none of them took requests
  };
  struct Placement {
    Time at = kNever;
    std::uint32_t rank = 0;
  };
  struct Request {
    Placement first;   ///< in the pool that prefills
    Placement decode;  ///< if that is another
    /// Its share, by tokens, of the passes that first computed its prompt.
    Duration own_prefill{};
    Time last_token_made = kNever;
    bool has_token = false;
    bool lost_before_token = false;  ///< its worker was; the placements are then the retry's
  };
  /// A time in which a request makes no headway, whatever its rank does.
  struct Detour {
    workload::RequestId request = 0;
    Cause cause{};
    Time begin{};
    Time end{};
    std::uint32_t rank = 0;  ///< after a fault: where it decodes next
  };

  Pool first;
  Pool decode;
  /// Hand-offs reserve their decode room before they prefill.
  bool reserves_first = false;
  timing::FrontEnd front_end;
  std::vector<Request> requests;
  std::vector<Detour> detours;  ///< by request, then beginning; they may overlap
};

}  // namespace servecast::report
