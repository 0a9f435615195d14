#include "live/stack/stack.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <deque>
#include <fstream>
#include <thread>

#include "base/spelling.h"
#include "live/http/client.h"
#include "live/metrics/prometheus_api.h"
#include "live/prometheus/text.h"
#include "live/stack/monitoring.h"
#include "live/stack/servers.h"

namespace servecast::live::stack {
namespace {

using Deadline = std::chrono::steady_clock::time_point;

http::Reply ask(const Part& part, std::string_view target) {
  return http::fetch(http::Url::parse(part.url),
                     {.target = target, .timeout = std::chrono::seconds(5)});
}

Health health_of(const Part& part) {
  constexpr std::array kTargets = {"/health", "/health", "/-/ready", "/api/health"};
  if (!part.process.is_running()) return Health::kEnded;
  const int status = ask(part, kTargets.at(static_cast<std::size_t>(part.kind))).status;
  return status == 200 ? Health::kReady : Health::kUnready;
}

/// Why a part is not ready, with the end of its log.
std::string trouble_of(const Part& part) {
  constexpr std::streamoff kTailBytes = 8192;
  constexpr std::size_t kTailLines = 8;
  std::ifstream log(part.process.log, std::ios::ate);
  log.seekg(std::max<std::streamoff>(log.tellg() - kTailBytes, 0));
  std::deque<std::string> lines;
  for (std::string line; std::getline(log, line);) {
    lines.push_back(line);
    if (lines.size() > kTailLines) lines.pop_front();
  }
  std::string text = fmt::format("{} {}; see {}", part.name,
                                 part.process.is_running() ? "is not ready in time" : "has ended",
                                 printable(part.process.log));
  for (const std::string& line : lines) text += "\n  " + printable(line);
  return text;
}

/// The router goes first, so that its requests can finish on the workers.
bool stop_parts(std::span<const Part> parts, Duration grace) {
  bool ran = false;
  for (const Part::Kind kind :
       {Part::Kind::kRouter, Part::Kind::kWorker, Part::Kind::kGrafana, Part::Kind::kPrometheus}) {
    std::vector<Process> processes;
    for (const Part& part : parts)
      if (part.kind == kind) processes.push_back(part.process);
    if (!processes.empty() && stop_processes(processes, grace)) ran = true;
  }
  return ran;
}

/// One run of `up`.
class Starter {
 public:
  Starter(const Options& options, const StateFolder& folder, std::vector<Part> kept)
      : options_(options), folder_(folder), kept_(std::move(kept)) {}

  void start_all(std::span<const Launch> launches) {
    // The router checks its configuration before anything costly starts.
    const Part router = start(launches.front());
    const auto is_listening = [&] { return ask(router, "/health").status != 0; };
    wait_until([&] { return !router.process.is_running() || is_listening(); }, promptly());
    if (!router.process.is_running() || !is_listening()) fail_run("{}", trouble_of(router));
    std::vector<Part> planned;
    planned.reserve(launches.size());
    for (const Launch& launch : launches) planned.push_back(launch.part);
    write_targets(planned, folder_);
    for (const Launch& launch : launches.subspan(1)) start(launch);

    const int workers = await(Part::Kind::kWorker, deadline_);
    if (workers == 0) fail_run("no worker became ready, so the stack was stopped");
    const auto has_workers = [&] {
      const std::vector<Sample> samples = parse_samples(ask(router, "/metrics").body);
      return sum_of(samples, "servecast_router_worker_up").value_or(0) >= workers;
    };
    wait_until([&] { return !router.process.is_running() || has_workers(); }, promptly());
    if (health_of(router) != Health::kReady) fail_run("{}", trouble_of(router));
    await(Part::Kind::kPrometheus, promptly());
    await(Part::Kind::kGrafana, promptly());
    await_scrape();
  }

  void undo() const {
    stop_parts(started_, std::chrono::seconds(10));
    folder_.write_parts(kept_);
    write_targets({}, folder_);
  }

 private:
  /// For what loads no model.
  static Deadline promptly() { return std::chrono::steady_clock::now() + std::chrono::minutes(1); }

  Part start(const Launch& launch) {
    Part part = launch.part;
    part.process = start_process(launch.program, folder_.path() / (part.name + ".log"));
    started_.push_back(part);
    std::vector<Part> all = started_;
    all.insert(all.end(), kept_.begin(), kept_.end());
    folder_.write_parts(all);
    return part;
  }

  void wait_until(const std::function<bool()>& is_done, Deadline deadline) const {
    using std::chrono::milliseconds;
    for (milliseconds pause(10); !is_done() && std::chrono::steady_clock::now() < deadline;
         pause = std::min(pause * 5 / 4, milliseconds(500))) {
      options_.check();
      std::this_thread::sleep_for(pause);
    }
    options_.check();
  }

  /// Gives how many of them became ready, and warns of the others.
  int await(Part::Kind kind, Deadline deadline) const {
    std::vector<Part> pending = started_;
    std::erase_if(pending, [&](const Part& part) { return part.kind != kind; });
    int ready = 0;
    const auto is_settled = [&](const Part& part) {
      const Health health = health_of(part);
      if (health == Health::kReady) ++ready;
      if (health == Health::kEnded) options_.tell("warning: " + trouble_of(part));
      return health != Health::kUnready;
    };
    wait_until(
        [&] {
          std::erase_if(pending, is_settled);
          return pending.empty();
        },
        deadline);
    for (const Part& part : pending) options_.tell("warning: " + trouble_of(part));
    return ready;
  }

  /// Requests before the first scrape would be missing from `servecast metrics`.
  void await_scrape() const {
    const auto targets = std::ranges::count(started_, false, &Part::is_monitoring);
    for (const Part& part : folder_.read_parts()) {
      if (part.kind != Part::Kind::kPrometheus || health_of(part) != Health::kReady) continue;
      const metrics::Prometheus prometheus{http::Url::parse(part.url)};
      const metrics::Instant since = metrics::wall_now();
      const auto has_scraped = [&] {
        if (health_of(part) != Health::kReady) return true;
        const metrics::Windows window{since, metrics::wall_now() - since + metrics::Span(1)};
        const std::string query =
            fmt::format("count(timestamp(up) >= {:.3f})", metrics::unix_seconds(since));
        return prometheus.evaluate(query, window).front() >= targets;
      };
      wait_until(has_scraped, promptly());
    }
  }

  const Options& options_;
  const StateFolder& folder_;
  const std::vector<Part> kept_;
  const Deadline deadline_ = std::chrono::steady_clock::now() + options_.ready_timeout;
  std::vector<Part> started_;
};

/// Stops what crashes have left of an earlier stack, and gives its monitoring if that still runs.
std::vector<Part> inherit(const StateFolder& folder) {
  const std::vector<Part> earlier = folder.read_parts();
  std::vector<Part> kept;
  std::vector<Part> remains;
  const bool has_prometheus = std::ranges::any_of(earlier, [](const Part& part) {
    return part.kind == Part::Kind::kPrometheus && part.process.is_running();
  });
  for (const Part& part : earlier) {
    const bool runs = part.process.is_running();
    if (runs && !part.is_monitoring())
      fail_run("{} of {} is running; stop it with `servecast down`, or choose another --state-dir",
               printable(part.name), printable(folder.path().string()));
    (runs && has_prometheus ? kept : remains).push_back(part);
  }
  stop_parts(remains, std::chrono::seconds(10));
  return kept;
}

std::vector<Launch> plan_launches(const Options& options, const Layout& layout,
                                  std::span<const Part> kept, const StateFolder& folder) {
  Ports ports;
  std::vector<Launch> launches = plan_servers(options, layout, folder, ports);
  for (Launch& launch : plan_monitoring(options, kept, folder, ports))
    launches.push_back(std::move(launch));
  return launches;
}

}  // namespace

std::vector<Standing> bring_up(const Options& options, StateFolder& folder) {
  const Layout layout = lay_out(options);
  folder.lock();
  const std::vector<Part> kept = inherit(folder);
  const std::vector<Launch> launches = plan_launches(options, layout, kept, folder);
  if (options.worker_command)
    options.tell(fmt::format("note: Waiting for the workers. Their logs are in {}.",
                             printable(folder.path().string())));
  Starter starter(options, folder, kept);
  try {
    starter.start_all(launches);
  } catch (...) {
    starter.undo();
    throw;
  }
  return look_at(folder);
}

std::vector<Standing> look_at(const StateFolder& folder) {
  std::vector<Standing> standings;
  for (const Part& part : folder.read_parts()) standings.push_back({part, health_of(part)});
  return standings;
}

bool take_down(const Teardown& teardown, StateFolder& folder) {
  if (!folder.has_record()) return false;
  folder.lock();
  std::vector<Part> kept;
  std::vector<Part> stopping;
  for (const Part& part : folder.read_parts())
    (teardown.keeps_monitoring && part.is_monitoring() ? kept : stopping).push_back(part);
  const bool ran = stop_parts(stopping, teardown.grace);
  folder.write_parts(kept);
  write_targets({}, folder);
  if (teardown.clears_metrics) clear_stored_metrics(folder);
  return ran;
}

}  // namespace servecast::live::stack
