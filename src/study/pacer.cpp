#include "study/pacer.h"

#include <algorithm>
#include <thread>

#include "workload/workload.h"

namespace servecast::study {

void Pacer::on_run(cluster::Cluster& /*cluster*/, workload::Workload& clients) {
  clients_ = &clients;
  start_ = std::chrono::steady_clock::now();
}

Time Pacer::on_lull(Time next) {
  constexpr std::chrono::milliseconds kLongestSleep{100};
  const auto due = start_ + next.time_since_epoch();
  for (auto now = std::chrono::steady_clock::now(); now < due;
       now = std::chrono::steady_clock::now()) {
    const auto planned = static_cast<double>(clients_->planned_requests());
    progress_("pacing", ended_ / std::max({planned, ended_, 1.0}));
    std::this_thread::sleep_until(std::min(due, now + kLongestSleep));
  }
  return next;
}

}  // namespace servecast::study
