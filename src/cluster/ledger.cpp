#include "cluster/ledger.h"

#include <utility>

#include "base/error.h"

namespace servecast::cluster {

using workload::Outcome;
using workload::RequestId;

void Ledger::open(const workload::Request& request) {
  ensure(request.id == share_.id_at(next_++), "requests are numbered in order of arrival");
  entries_.push_back({request.session, request.tokens.edge});
}

void Ledger::cancel(RequestId id, Time now) {
  Entry& entry = (*this)[id];
  entry.canceled = true;
  tree_.retain(entry.edge);  // its client is about to let go of it
  answer({id, entry.session, now, workload::Status::kCanceled});
}

void Ledger::end(const Outcome& outcome) {
  ensure(share_.place_of(outcome.id) >= first_, "a request ends once");
  if (!(*this)[outcome.id].canceled) answer(outcome);
  let_go(outcome.id);
}

void Ledger::let_go(RequestId id) {
  Entry& entry = (*this)[id];
  ensure(entry.holders > 0, "a request ends once");
  if (--entry.holders > 0) return;
  if (entry.canceled) tree_.release(entry.edge);
  quiescent_.push_back(id);
  for (; !entries_.empty() && entries_.front().holders == 0; ++first_) entries_.pop_front();
}

void Ledger::answer(const Outcome& outcome) {
  ensure(!std::exchange((*this)[outcome.id].answered, true), "a request ends once");
  outcomes_.push_back(outcome);
  observer_.on_outcome(outcome);
}

}  // namespace servecast::cluster
