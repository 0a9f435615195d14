#include "live/serve/driver.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "base/random.h"

namespace servecast::live::serve {
namespace {

using namespace std::chrono_literals;
using workload::RequestId;

/// When it is behind, the network has a turn after so many events.
constexpr int kEventsPerTurn = 512;
/// An idle cluster names no next event, but its faults and its planner go on.
constexpr Duration kIdleWakeUp = 20ms;

cluster::Deployment stepped(cluster::Deployment deployment) {
  deployment.machinery.fast_forward = false;
  return deployment;
}

std::vector<cluster::Observer*> with(std::vector<cluster::Observer*> observers,
                                     cluster::Observer* another) {
  observers.push_back(another);
  return observers;
}

Time first_time(const auto& by_time) { return by_time.empty() ? kNever : by_time.begin()->first; }

}  // namespace

Driver::Driver(Loop& loop, cluster::Deployment deployment, Flights& flights, Options options)
    : loop_(loop),
      options_(std::move(options)),
      start_(loop.now()),
      deployment_(stepped(std::move(deployment))),
      flights_(flights),
      observers_(with(options_.observers, this)),
      cluster_(deployment_, tree_, observers_),
      alarm_(loop, [this] { catch_up(); }) {
  set_alarm();
}

// A flight and its answer refer to each other.
Driver::~Driver() {
  for (const auto& [id, flight] : flights_) flight->on_news = nullptr;
  for (const auto& [time, flight] : arrivals_) flight->on_news = nullptr;
}

// A prediction adds the front end's delay to each token. Spent ahead of the engine, it comes to the
// same for the client, and all tokens of a pass are due together.
void Driver::submit(std::shared_ptr<Flight> flight) {
  tokens_in_flight_ += flight->prompt_tokens + flight->output_tokens;
  flight->sent_at = clock();
  const Time arrival = flight->sent_at + options_.front_end.delay(flight->prompt_tokens);
  arrivals_.emplace(arrival, std::move(flight));
  set_alarm();
}

void Driver::cancel(Flight& flight) {
  flight.on_news = nullptr;
  if (!flight.id || flight.outcome) return;
  cluster_.cancel(*flight.id);
  alarm_.after({});
}

const cluster::Survey& Driver::survey() {
  catch_up();
  cluster_.survey(cluster_.now(), survey_);
  return survey_;
}

bool Driver::is_ready() {
  if (deployment_.faults.empty()) return true;
  const auto serves = [](const cluster::PoolSurvey& pool) {
    return pool.ranks.empty() || std::ranges::any_of(pool.ranks, [](const auto& rank) {
             return rank.state == cluster::WorkerState::kActive;
           });
  };
  const cluster::Survey& pools = survey();
  return serves(pools.prefill) && serves(pools.serving);
}

bool Driver::empty_caches() {
  catch_up();
  return cluster_.restart_workers();
}

Time Driver::clock() const {
  const double ms = to_ms(loop_.now() - start_) * options_.speedup;
  if (ms > kMaxRunMs / 2)
    fail_run(
        "the simulated clock has run out, after 15 years; start again, with a lower --speedup");
  return Time(from_ms(ms));
}

Time Driver::wall_time_of(Time time) const {
  if (time == kNever) return kNever;
  return start_ + from_ms(std::min(to_ms(time) / options_.speedup, kMaxRunMs)) + 1ns;
}

Time Driver::next_event_time() const {
  return std::min({cluster_.next_event_time(), first_time(arrivals_), first_time(deliveries_)});
}

void Driver::set_alarm() {
  const Time next = wall_time_of(next_event_time());
  const bool changes_by_itself = deployment_.planner || !deployment_.faults.empty();
  alarm_.at(changes_by_itself ? std::min(next, loop_.now() + kIdleWakeUp) : next);
}

void Driver::catch_up() {
  const Time present = clock();
  for (int events = 0; events < kEventsPerTurn; ++events) {
    step(std::min(next_event_time(), present));
    if (cluster_.now() == present && next_event_time() > present) break;
  }
  end_stalled();
  set_alarm();
  tell_news();
}

void Driver::step(Time now) {
  cluster_.advance_to(now);
  while (first_time(arrivals_) <= now)
    arrive(std::move(arrivals_.extract(arrivals_.begin()).mapped()));
  while (first_time(deliveries_) <= now) deliver(deliveries_.extract(deliveries_.begin()).mapped());
  for (const workload::Outcome& outcome : cluster_.outcomes()) end(outcome);
  cluster_.outcomes().clear();
  for (const RequestId id : cluster_.quiescent()) flights_.erase(id);
  cluster_.quiescent().clear();
}

void Driver::arrive(std::shared_ptr<Flight> flight) {
  const TokenIds tokens = std::move(flight->tokens);
  if (!flight->on_news) {
    tokens_in_flight_ -= std::ssize(tokens);
    return;
  }
  const Sender& sender = flight->sender;
  const workload::Tags& tags = sender.tags;
  const workload::Request request{
      .id = next_id_++,
      .arrival = cluster_.now(),
      .tokens = tree_.extend({}, {.ids = tokens,
                                  .length = static_cast<Tokens>(tokens.size()),
                                  .alphabet = workload::TokenRuns::Alphabet::kTokenIds}),
      .prompt_tokens = flight->prompt_tokens,
      .output_tokens = flight->output_tokens,
      .output_is_shared = true,
      .priority = tags.priority.value_or(0),
      .session = static_cast<std::uint32_t>(RandomStream(0, sender.session).bits()),
      .has_session = !sender.session.empty(),
      .dp_rank = tags.dp_rank,
      .prefill_dp_rank = tags.prefill_dp_rank,
      .policy_class = sender.policy_class,
      .strict_priority = tags.strict_priority,
      .cache_pin = tags.cache_pin,
      .sibling_group = sender.sibling_group,
      .hints = tags.hints};
  flight->id = request.id;
  flight->edge = request.tokens.edge;
  flights_.emplace(request.id, std::move(flight));
  cluster_.submit(request);
}

void Driver::on_plan(const cluster::Rank& rank, const engine::Pass& pass, Time /*now*/) {
  if (rank.role == engine::Role::kDecode) return;
  for (const engine::Pass::Admission& admission : pass.admitted)
    if (Flight& flight = *flights_.at(admission.id); !flight.cached_tokens)
      flight.cached_tokens = admission.reused;
}

void Driver::on_pass_end(const cluster::Rank& /*rank*/, const engine::Pass& pass, FineTime /*end*/,
                         FineTime received) {
  for (const auto& [id, count] : pass.emitted) send({id, count}, coarse(received));
}

void Driver::on_forwarded_token(RequestId id, Time /*now*/, FineTime received) {
  send({id, 1}, coarse(received));
}

void Driver::send(Delivery delivery, Time received) {
  if (received > cluster_.now()) {
    deliveries_.emplace(received, delivery);
  } else {
    deliver(delivery);
  }
}

void Driver::deliver(Delivery delivery) {
  const auto found = flights_.find(delivery.id);
  if (found == flights_.end()) return;  // canceled
  found->second->received += delivery.count;
  oldest_news_ = std::min(oldest_news_, cluster_.now());
  note(found->second);
}

void Driver::end(const workload::Outcome& outcome) {
  const std::shared_ptr<Flight>& flight = flights_.at(outcome.id);
  ensure(outcome.status != workload::Status::kCompleted || outcome.generated == flight->received,
         "every generated token is delivered");
  flight->outcome = outcome;
  tree_.release(flight->edge);
  tokens_in_flight_ -= flight->prompt_tokens + flight->output_tokens;
  note(flight);
}

// A prediction would fail here. A server gives up the request that waits, and goes on.
void Driver::end_stalled() {
  if (flights_.empty() || next_event_time() != kNever) return;
  cluster_.cancel(std::ranges::min_element(flights_, {}, &Flights::value_type::first)->first);
  step(cluster_.now());
}

void Driver::note(const std::shared_ptr<Flight>& flight) {
  if (!std::exchange(flight->has_news, true)) news_.push_back(flight);
}

void Driver::tell_news() {
  for (const std::shared_ptr<Flight>& flight : news_) {
    flight->has_news = false;
    if (flight->on_news) flight->on_news();
    if (flight->outcome) flight->on_news = nullptr;
  }
  news_.clear();
  if (oldest_news_ == kNever) return;
  // What the answers wrote is sent by tasks that they have deferred.
  loop_.defer([this, due = wall_time_of(std::exchange(oldest_news_, kNever))] {
    options_.on_lateness(loop_.now() - due);
  });
}

}  // namespace servecast::live::serve
