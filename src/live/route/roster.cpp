#include "live/route/roster.h"

#include <algorithm>
#include <set>
#include <utility>

#include "live/route/addresses.h"

namespace servecast::live::route {
namespace {

/// All that is said of a worker. One of which that changes is replaced.
std::string line_of(const WorkerAddress& address) {
  std::string line = address.url.text();
  for (const events::Source& source : address.sources) line.append(" ").append(source.text());
  return line;
}

}  // namespace

std::vector<WorkerAddress> listed_workers(const Options& options) {
  std::vector<WorkerAddress> workers = options.workers;
  if (!options.workers_file) return workers;
  for (WorkerAddress& address : read_workers_file(*options.workers_file)) {
    WorkerAddress& worker = add_worker(workers, address.url);
    if (!address.sources.empty()) worker.sources = std::move(address.sources);
  }
  return workers;
}

Roster::Roster(Hub& hub, std::vector<WorkerAddress> listed, std::function<void(Worker&)> changed)
    : hub_(hub),
      changed_(std::move(changed)),
      listed_(std::move(listed)),
      watch_(hub.loop, [this] { read_again(); }) {
  reconcile();
  if (hub.options.workers_file)
    watch_.every(std::min<Duration>(hub.options.health_interval, std::chrono::seconds(1)));
}

std::int64_t Roster::count_open(const Worker* but) const {
  return std::ranges::count_if(
      workers_, [&](const Worker& worker) { return &worker != but && worker.takes_requests(); });
}

Worker* Roster::next_open() {
  for (std::size_t tried = 0; tried < seats_.size(); ++tried)
    if (Worker* worker = seats_[turn_++ % seats_.size()].worker; worker && worker->takes_requests())
      return worker;
  return nullptr;
}

void Roster::read_again() {
  try {
    std::vector<WorkerAddress> read = listed_workers(hub_.options);
    // A file that is being rewritten is empty for a moment, so a list counts once it has lasted.
    const bool has_lasted = std::ranges::equal(read, listed_, {}, line_of, line_of);
    listed_ = std::move(read);
    if (has_lasted) reconcile();
    last_complaint_.clear();
  } catch (const Error& error) {
    if (std::exchange(last_complaint_, error.what()) != error.what())
      hub_.options.log("warning: " + last_complaint_ + "; the workers stay as they are");
  }
}

void Roster::reconcile() {
  std::set<std::string> lines;
  for (const WorkerAddress& address : listed_) lines.insert(line_of(address));
  std::set<std::string> present;
  for (auto worker = workers_.begin(); worker != workers_.end();) {
    worker->set_listed(lines.contains(line_of(worker->address())));
    if (worker->is_listed() || worker->requests > 0) {
      present.insert((worker++)->address().name());
      continue;
    }
    for (const Worker::Rank& rank : worker->ranks()) seats_[rank.target] = {};
    worker = workers_.erase(worker);
  }
  for (const WorkerAddress& address : listed_)
    if (!present.contains(address.name())) add(address);
}

void Roster::add(const WorkerAddress& address) {
  std::vector<routing::TargetId> targets;
  for (routing::TargetId target = 0;
       targets.size() < std::max<std::size_t>(1, address.sources.size()); ++target) {
    if (target == seats_.size()) seats_.emplace_back();
    if (!seats_[target].worker) targets.push_back(target);
  }
  Worker& worker = workers_.emplace_back(hub_, address, workers_added_, targets, changed_);
  ++workers_added_;
  for (Worker::Rank& rank : worker.ranks()) seats_[rank.target] = {&worker, &rank};
}

}  // namespace servecast::live::route
