#include "cluster/links.h"

#include <algorithm>

namespace servecast::cluster {

void Links::start(const Transfer& transfer, Time now) {
  if (transfer.source >= sending_.size()) sending_.resize(transfer.source + 1);
  if (transfer.destination >= receiving_.size()) receiving_.resize(transfer.destination + 1);
  moving_.push_back({transfer, now + transfer.at_full_speed});
  ++sending_[transfer.source];
  ++receiving_[transfer.destination];
  reshare(now);
}

const std::vector<workload::RequestId>& Links::finish() {
  const Time now = next_end_;
  finished_.clear();
  std::erase_if(moving_, [&](const Moving& transfer) {
    if (transfer.end > now) return false;
    --sending_[transfer.source];
    --receiving_[transfer.destination];
    finished_.push_back(transfer.id);
    return true;
  });
  std::ranges::sort(finished_);
  reshare(now);
  return finished_;
}

std::size_t Links::drop(workload::RequestId id, Time now) {
  const std::size_t dropped = std::erase_if(moving_, [&](const Moving& transfer) {
    if (transfer.id != id) return false;
    --sending_[transfer.source];
    --receiving_[transfer.destination];
    return true;
  });
  reshare(now);
  return dropped;
}

void Links::reshare(Time now) {
  next_end_ = kNever;
  for (Moving& transfer : moving_) {
    const std::int32_t sharers =
        shared_ ? std::max(sending_[transfer.source], receiving_[transfer.destination]) : 1;
    if (sharers != transfer.sharers) {
      transfer.end = now + from_ms(to_ms(transfer.end - now) * sharers / transfer.sharers);
      transfer.sharers = sharers;
    }
    next_end_ = std::min(next_end_, transfer.end);
  }
}

}  // namespace servecast::cluster
