#include "live/route/proxy.h"

#include <fmt/format.h>

#include <algorithm>
#include <nlohmann/json.hpp>
#include <utility>

#include "base/spelling.h"
#include "live/prometheus/page.h"

namespace servecast::live::route {
namespace {

using Exchange = std::shared_ptr<http::Exchange>;

/// Without events a hash need not be a block, and a shorter run would only cost time.
constexpr Tokens kShortestRun = 16;

bool any_has_sources(const std::vector<WorkerAddress>& workers) {
  return std::ranges::any_of(workers, [](const auto& worker) { return !worker.sources.empty(); });
}

PromptReader reader_for(const Setup& setup) {
  const bool follows_events = setup.keys().hears_events();
  return {follows_events ? setup.fleet.block_size : kShortestRun, follows_events};
}

}  // namespace

Proxy::Proxy(Loop& loop, const Options& options, std::vector<WorkerAddress> listed)
    : hub_(loop, options, make_setup(options, any_has_sources(listed))),
      reader_(reader_for(hub_.setup)),
      worker_authorization_(options.worker_api_key.empty() ? ""
                                                           : "Bearer " + options.worker_api_key),
      roster_(hub_, std::move(listed), [this](const Worker& worker) { on_change(worker); }),
      workers_needed_(hub_.setup.keys().thompson_nat.min_workers),
      queue_timer_(loop, [this] { release_waiting(); }) {
  if (options.record_file)
    recorder_.emplace(loop, *options.record_file, reader_.run_length(), options.log);
}

Proxy::Proxy(Loop& loop, const Options& options, http::Server& server)
    : Proxy(loop, options, listed_workers(options)) {
  // Nothing else reaches a worker: its other paths reset caches, load adapters or start profilers.
  const auto relay = [this](Endpoint endpoint) {
    return [this, endpoint](const Exchange& exchange) { take(exchange, endpoint); };
  };
  server.post("/v1/chat/completions", relay(Endpoint::kChat));
  server.post("/v1/completions", relay(Endpoint::kCompletions));
  server.post("/v1/embeddings", relay(Endpoint::kEmbeddings));
  server.post("/tokenize", relay(Endpoint::kOther));
  server.post("/detokenize", relay(Endpoint::kOther));
  server.get("/v1/models", relay(Endpoint::kOther));

  server.get("/workers", [this](const Exchange& exchange) {
    exchange->respond(200, http::kJson, workers_json());
  });
  const auto health = [this](const Exchange& exchange) {
    if (!is_ready()) throw http::Refusal(503, "no worker is available");
    exchange->respond(200, http::kJson, R"({"status":"healthy"})");
  };
  server.get("/health", health, http::Server::Access::kOpen);
  serve_metrics(server, hub_.meters.registry, [this] { refresh_series(); });
}

void Proxy::await_workers() {
  if (roster_.workers().empty()) return;
  Timer patience(hub_.loop, [this] { hub_.loop.stop(); });
  patience.after(std::chrono::seconds(3));
  is_awaiting_workers_ = true;
  hub_.loop.run();
  is_awaiting_workers_ = false;
}

void Proxy::abandon_requests() {
  for_each_flight([](Flight& flight) { flight.abandon(); });
  hub_.loop.stop();
  hub_.loop.run();  // only what was deferred, which sends their errors
}

void Proxy::take(const Exchange& exchange, Endpoint endpoint) {
  Inquiry inquiry;
  if (endpoint != Endpoint::kOther) {
    hub_.meters.requests.Increment();
    hub_.meters.processed.Increment();
    try {
      inquiry = reader_.read(exchange->request);
      check_class(inquiry.tags);
    } catch (const http::Refusal&) {
      hub_.meters.model(inquiry.model)
          .requests(endpoint, inquiry.streams, Ending::kValidation)
          .Increment();
      throw;
    }
    hub_.meters.malformed_hints.Increment(inquiry.tags.malformed_hints);
  }
  while (flights_.contains(next_id_)) ++next_id_;  // they wrap round
  const workload::RequestId id = next_id_++;
  Flight& flight =
      *(flights_[id] = std::make_unique<Flight>(*this, id, exchange, endpoint, std::move(inquiry)));
  if (std::ssize(flights_) > hub_.options.max_requests) {
    flight.refuse({529, "the router has as many requests as it may"});
  } else {
    flight.start();
  }
}

void Proxy::check_class(workload::Tags& tags) const {
  if (tags.policy_class.empty() ||
      std::ranges::count(hub_.setup.classes, tags.policy_class, &Setup::Class::name) > 0)
    return;
  if (!hub_.setup.keys().policy_classes.empty())
    throw http::Refusal(400, "there is no policy class " + printable(tags.policy_class));
  tags.policy_class.clear();
}

Flight* Proxy::find(workload::RequestId id) {
  const auto found = flights_.find(id);
  return found == flights_.end() ? nullptr : found->second.get();
}

void Proxy::remove(workload::RequestId id) {
  if (ended_.empty()) hub_.loop.defer([this] { ended_.clear(); });
  ended_.push_back(std::move(flights_.extract(id).mapped()));
}

// An action may end any of them.
template <typename Action>
void Proxy::for_each_flight(Action action) {
  std::vector<workload::RequestId> ids;
  ids.reserve(flights_.size());
  for (const auto& [id, flight] : flights_) ids.push_back(id);
  std::ranges::sort(ids);
  for (const workload::RequestId id : ids)
    if (Flight* flight = find(id)) action(*flight);
}

void Proxy::on_change(const Worker& worker) {
  open_workers_ = roster_.count_open();
  if (worker.takes_requests()) compare_models(worker);
  if (is_ready()) workers_needed_ = 1;
  for_each_flight([&](Flight& flight) { flight.on_change(worker); });
  stir();
  if (is_awaiting_workers_ && std::ranges::all_of(roster_.workers(), &Worker::was_checked))
    hub_.loop.stop();
}

// Neither is kept out, as nothing tells which of the two is the stray one.
void Proxy::compare_models(const Worker& worker) {
  const std::vector<std::string>& models = worker.models();
  for (const Worker& other : roster_.workers()) {
    if (!other.takes_requests() || models.empty() || other.models().empty() ||
        std::ranges::find_first_of(models, other.models()) != models.end())
      continue;
    hub_.options.log(fmt::format(
        "warning: {} serves {} but {} serves {}; any request may go to either, so take one out",
        worker.address().name(), printable(models.front()), other.address().name(),
        printable(other.models().front())));
    return;
  }
}

void Proxy::stir() {
  if (hub_.router.waiting() == 0 || std::exchange(is_stirred_, true)) return;
  hub_.loop.defer([this] {
    is_stirred_ = false;
    release_waiting();
  });
}

void Proxy::release_waiting() {
  const Time now = hub_.loop.now();
  if (hub_.router.has_news(now))
    while (const std::optional<routing::Decision> decision = hub_.router.next(now))
      flights_.at(decision->id)->on_decision(*decision);
  queue_timer_.at(hub_.router.next_timer());
}

std::string Proxy::workers_json() {
  auto workers = nlohmann::ordered_json::array();
  for (const Worker& worker : roster_.workers())
    workers.push_back({{"id", worker.number()},
                       {"url", worker.address().url.text()},
                       {"healthy", worker.takes_requests()},
                       {"requests", worker.requests}});
  return nlohmann::ordered_json{{"workers", workers}}.dump();
}

void Proxy::refresh_series() {
  Meters& meters = hub_.meters;
  const std::optional<routing::Learning> learning = hub_.router.learning();
  if (learning && meters.learner) meters.learner->show(*learning);
  std::int64_t most_blocks = 0;
  for (Worker& worker : roster_.workers()) {
    worker.refresh_series();
    most_blocks = std::max(most_blocks, worker.blocks_of_rank());
    for (Worker::Rank& rank : worker.ranks())
      if (learning && rank.series.arm && rank.target < learning->arms.size())
        rank.series.arm->show(learning->arms[rank.target]);
  }
  for (auto& [name, model] : meters.models()) {
    for (auto* gauge : {&model.inflight, &model.active, &model.queued, &model.awaiting_first_token})
      gauge->Set(0);
    model.block_size.Set(hub_.setup.fleet.block_size);
    model.total_blocks.Set(most_blocks);
  }
  meters.pending.Set(hub_.router.waiting());
  meters.active.Set(0);
  for (const auto& [id, flight] : flights_) flight->add_to_gauges();
}

}  // namespace servecast::live::route
