#include "cluster/retries.h"

#include <algorithm>

namespace servecast::cluster {

void Retries::interrupt(workload::RequestId id, Tokens generated, Time resume) {
  Attempt& attempt = attempts_.at(id);
  attempt.earlier_tokens += generated;
  attempt.request.prompt_tokens += generated;
  attempt.request.output_tokens -= generated;
  interrupted_.push_back({id, resume});
}

Time Retries::next_event(Time now) const {
  Time next = kNever;
  for (const Interrupted& request : interrupted_)
    if (request.resume > now) next = std::min(next, request.resume);
  return next;
}

std::optional<workload::Request> Retries::retry(workload::RequestId id) {
  Attempt& attempt = attempts_.at(id);
  if (attempt.retries == settings_.most) return std::nullopt;
  if (attempt.earlier_tokens > 0 && !settings_.resumes_streams) return std::nullopt;
  ++attempt.retries;
  attempt.request.is_retry = true;
  return attempt.request;
}

}  // namespace servecast::cluster
