#include "workload/starts.h"

#include <algorithm>
#include <functional>
#include <queue>
#include <utility>
#include <vector>

#include "base/error.h"
#include "base/random.h"

namespace servecast::workload {
namespace {

class ClosedLoop final : public Starts {
 public:
  ClosedLoop(std::int64_t slots, std::uint32_t count)
      : slots_(std::min<std::int64_t>(slots, count)), count_(count) {
    update();
  }

  void advance() override {
    if (started_++ >= slots_) freed_.pop();
    update();
  }

  void on_session_end(Time at) override {
    freed_.push(at);
    update();
  }

 private:
  void update() {
    if (started_ < slots_)
      set_next({Time{}, started_});
    else if (started_ < count_ && !freed_.empty())
      set_next({freed_.top(), started_});
    else
      set_next({});
  }

  std::uint32_t slots_;
  std::uint32_t count_;
  std::uint32_t started_ = 0;
  std::priority_queue<Time, std::vector<Time>, std::greater<>> freed_;
};

/// An arrival process. At a steady rate the first session starts at 0; `steady_ms` is asked for the
/// others in order.
class OpenLoop final : public Starts {
 public:
  OpenLoop(std::function<double(std::uint32_t)> steady_ms, const Traffic& traffic,
           std::uint32_t count)
      : steady_ms_(std::move(steady_ms)), schedule_(traffic.rate_schedule), count_(count) {
    if (count > 0) set_next({scheduled(0), 0});
  }

  void advance() override {
    const std::uint32_t session = next().session + 1;
    set_next(session < count_ ? Due{std::max(next().at, scheduled(steady_ms_(session))), session}
                              : Due{});
  }

 private:
  Time scheduled(double steady_ms) { return Time(from_ms(schedule_.time_ms(steady_ms))); }

  std::function<double(std::uint32_t)> steady_ms_;
  RateSchedule schedule_;
  std::uint32_t count_;
};

class RecordedStarts final : public Starts {
 public:
  RecordedStarts(const Trace& trace, double speedup) {
    ensure(trace.has_timestamps, "a trace replayed by its timestamps has them");
    order_.reserve(trace.sessions.size() + 1);
    for (std::uint32_t session = 0; session < trace.sessions.size(); ++session)
      order_.push_back({Time(from_ms(trace.sessions[session].start_ms / speedup)), session});
    order_.emplace_back();
    if (!std::ranges::is_sorted(order_, std::less<>())) std::ranges::sort(order_, std::less<>());
    set_next(order_.front());
  }

  void advance() override { set_next(order_[++started_]); }

 private:
  std::vector<Due> order_;  // ends with one that never comes
  std::size_t started_ = 0;
};

struct MakeStarts {
  const Traffic& traffic;
  std::uint32_t count;

  std::unique_ptr<Starts> operator()(const Concurrency& load) const {
    return std::make_unique<ClosedLoop>(load.slots, count);
  }
  std::unique_ptr<Starts> operator()(const Poisson& load) const {
    auto start_ms = [gaps = RandomStream(load.seed, "arrival gaps"),
                     mean_ms = 1000 / load.sessions_per_second,
                     now_ms = 0.0](std::uint32_t /*session*/) mutable {
      return now_ms += gaps.exponential(mean_ms);
    };
    return std::make_unique<OpenLoop>(start_ms, traffic, count);
  }
  std::unique_ptr<Starts> operator()(const Gamma& load) const {
    auto start_ms = [gaps = RandomStream(load.seed, "arrival gaps"), load,
                     now_ms = 0.0](std::uint32_t /*session*/) mutable {
      return now_ms += draw_gamma(gaps, 1000 / load.sessions_per_second, load.cv);
    };
    return std::make_unique<OpenLoop>(start_ms, traffic, count);
  }
  std::unique_ptr<Starts> operator()(const ConstantRate& load) const {
    return std::make_unique<OpenLoop>(
        [load](std::uint32_t session) { return session * 1000.0 / load.sessions_per_second; },
        traffic, count);
  }
  std::unique_ptr<Starts> operator()(const TraceTimestamps& load) const {
    return std::make_unique<RecordedStarts>(*std::get<std::shared_ptr<const Trace>>(traffic.source),
                                            load.speedup);
  }
};

}  // namespace

std::unique_ptr<Starts> make_starts(const Traffic& traffic, std::uint32_t session_count) {
  return std::visit(MakeStarts{traffic, session_count}, traffic.load);
}

}  // namespace servecast::workload
