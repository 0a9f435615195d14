#include "kv/tiers/link.h"

#include <algorithm>
#include <limits>

namespace servecast::kv {
namespace {

constexpr double kUnlimited = std::numeric_limits<double>::infinity();

double or_unlimited(double bytes_per_second) {
  return bytes_per_second > 0 ? bytes_per_second : kUnlimited;
}

Time after(Time start, double bytes, double bytes_per_second) {
  const double ms = bytes / bytes_per_second * 1e3;
  if (to_ms(start) + ms > kMaxRunMs)
    fail_run("a transfer between cache tiers outlasts the limit of {} ms; check their bandwidths",
             kMaxRunMs);
  return start + from_ms(ms);
}

}  // namespace

Time Link::start(const Transfer& transfer) {
  if (transfer.user >= users_.size()) users_.resize(transfer.user + 1);
  User& user = users_[transfer.user];
  if (service_ == Service::kInTurn) {
    user.free =
        after(std::max(user.free, transfer.first_byte), transfer.bytes, share(transfer, 1, 1));
    queued_.push({user.free, transfer.user, started_++, transfer.job});
    return user.free;
  }
  flows_.push_back({transfer});
  next_change_ = std::min(next_change_, transfer.first_byte);
  return after(transfer.first_byte, transfer.bytes,
               share(transfer, ++user.jobs, std::ssize(flows_)));
}

void Link::advance(Time now, std::vector<Job*>& ended) {
  for (; !queued_.empty() && queued_.top().end == now; queued_.pop())
    ended.push_back(queued_.top().job);
  std::erase_if(flows_, [&](Flow& flow) {
    const int change =
        flow.end == now ? -1 : static_cast<int>(!flow.moving && flow.first_byte == now);
    users_[flow.user].moving += change;
    moving_ += change;
    flow.moving |= change > 0;
    if (change >= 0) return false;
    --users_[flow.user].jobs;
    ended.push_back(flow.job);
    return true;
  });
  next_change_ = kNever;
  for (Flow& flow : flows_) {
    const double speed = flow.moving ? share(flow, users_[flow.user].moving, moving_) : 0;
    if (speed != flow.speed) {
      flow.bytes = std::max(0.0, flow.bytes - flow.speed * to_ms(now - flow.first_byte) / 1e3);
      flow.first_byte = now;
      flow.speed = speed;
      flow.end = after(now, flow.bytes, speed);
    }
    next_change_ = std::min(next_change_, flow.moving ? flow.end : flow.first_byte);
  }
}

double Link::share(const Transfer& transfer, std::int32_t of_user, std::int64_t of_link) const {
  return std::min(or_unlimited(transfer.bytes_per_second) / of_user,
                  or_unlimited(bytes_per_second_) / static_cast<double>(of_link));
}

}  // namespace servecast::kv
