#include "live/observe/observe.h"

#include <csignal>
#include <list>
#include <utility>

#include "base/spelling.h"

namespace servecast::live::observe {
namespace {

using namespace std::chrono_literals;

constexpr Duration kTick = 500ms;

class Observation {
 public:
  explicit Observation(const Options& options)
      : options_(options),
        meter_(loop_, options.metrics, options.window,
               [&](const std::string& text) { options.warn("warning: " + text + "\n"); }),
        ticks_(loop_, [this] { tick(); }) {
    findings_.window = options.window;
    for (const events::Source& source : options.sources) follow(source);
    last_status_ = status_line(findings_);
  }

  Findings run() && {
    meter_.poll_and_wait();
    if (options_.test) {
      // Subscriptions need a moment to take effect, and the last events to arrive.
      if (!subscribers_.empty()) run_for(kTick);
      findings_.test = test_cache(loop_, meter_, *options_.test);
    }
    ticks_.every(kTick);
    run_for(options_.test ? options_.duration.value_or(kTick) : options_.duration);
    ticks_.cancel();
    meter_.poll_and_wait();
    refresh();
    return std::move(findings_);
  }

 private:
  void follow(const events::Source& source) {
    const std::size_t index = findings_.endpoints.size();
    findings_.endpoints.push_back({source.endpoint});
    subscribers_.emplace_back(
        loop_, source,
        events::Subscriber::Handlers{
            .on_batch = [this, index](auto number,
                                      const auto& batch) { take(index, number, batch); },
            .on_reset = [this, index] { findings_.tally.forget(index); }});
  }

  void take(std::size_t index, std::uint64_t number, const events::Batch& batch) {
    Followed& followed = findings_.endpoints[index];
    followed.last_number = number;
    findings_.tally.add(index, batch);
    if (options_.log) options_.log(log_line(followed.endpoint, number, batch));
    if (options_.shows_blocks)
      options_.show(block_lines(subscribers_.size() > 1 ? followed.endpoint : "", number, batch));
  }

  void run_for(std::optional<Duration> duration) {
    Timer end(loop_, [this] { loop_.stop(); });
    if (duration) end.after(*duration);
    // Outside this watch a signal keeps its usual effect.
    std::optional<SignalWatch> signals;
    if (!options_.test || findings_.test)
      signals.emplace(loop_, std::initializer_list<int>{SIGINT, SIGTERM},
                      [this](int) { loop_.stop(); });
    loop_.run();
  }

  void tick() {
    meter_.poll();
    refresh();
    std::string status = status_line(findings_);
    if (status != last_status_) options_.show(status);
    last_status_ = std::move(status);
  }

  void refresh() {
    auto followed = findings_.endpoints.begin();
    for (const events::Subscriber& subscriber : subscribers_) {
      if (subscriber.has_connected() && !std::exchange(followed->has_connected, true))
        options_.show("following " + printable(followed->endpoint) + "\n");
      followed++->counts = subscriber.counts();
    }
    if (meter_.has_counters()) findings_.lookups = meter_.lookups();
    findings_.recent = meter_.recent();
  }

  const Options& options_;
  Loop loop_;
  Findings findings_;
  HitMeter meter_;
  std::list<events::Subscriber> subscribers_;
  Timer ticks_;
  std::string last_status_;
};

}  // namespace

Findings observe(const Options& options) { return Observation(options).run(); }

}  // namespace servecast::live::observe
