#include "cluster/stage.h"

#include <algorithm>

#include "cluster/instant.h"

namespace servecast::cluster {
namespace {

Duration scaled(Duration duration, double factor) {
  return factor == 1 ? duration : from_ms(to_ms(duration) * factor);
}

}  // namespace

void Stage::start(Time now) {
  if (waiting_.empty() || busy_ == settings_.servers) return;
  progress_ += scaled(now - progress_at_, 1 / slowdown());
  if (!events_.empty()) progress_ = std::min(progress_, events_.top().progress);
  progress_at_ = now;

  for (; !waiting_.empty() && busy_ < settings_.servers; ++busy_) {
    const auto last =
        waiting_.begin() + std::min<std::int64_t>(settings_.batch, std::ssize(waiting_));
    std::int64_t size = 0;
    for (auto job = waiting_.begin(); job != last; ++job) size += job->size;
    const Duration service = from_ms(settings_.service_ms(size));
    for (auto job = waiting_.begin(); job != last; ++job)
      events_.push({progress_ + service, next_order_++, *job});
    events_.push({progress_ + scaled(service, 1 / settings_.duty), next_order_++, std::nullopt});
    waiting_.erase(waiting_.begin(), last);
  }
}

void Stage::clear() {
  waiting_.clear();
  events_ = {};
  busy_ = 0;
}

Time Stage::next_event() const {
  if (events_.empty()) return kNever;
  return within_run(progress_at_ + scaled(events_.top().progress - progress_, slowdown()));
}

std::optional<Job> Stage::take_event() {
  progress_at_ = next_event();
  const Event event = events_.top();
  events_.pop();
  progress_ = event.progress;
  if (!event.job) --busy_;
  return event.job;
}

}  // namespace servecast::cluster
