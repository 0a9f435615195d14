#include "live/serve/meters.h"

#include "live/serve/series_maker.h"

namespace servecast::live::serve {
namespace {

using cluster::Milestone;
using engine::Role;
using workload::RequestId;
using workload::Status;

Ending::Reason reason_of(Status status, bool stops) {
  if (status == Status::kCompleted) return stops ? Ending::Reason::kStop : Ending::Reason::kLength;
  return status == Status::kCanceled ? Ending::Reason::kAbort : Ending::Reason::kError;
}

}  // namespace

Meters::Meters(const Model& model, double speedup, RankNumbers& numbers, const Flights& flights)
    : model_(model),
      speedup_(speedup),
      numbers_(numbers),
      flights_(flights),
      has_one_rank_(numbers.pools().size() == 1),
      registry_(std::make_unique<prometheus::Registry>()),
      lateness_(SeriesMaker{*registry_, "servecast_", {}}.histogram(
          "serve_lateness_seconds", "From the end of a pass until its last token was sent.",
          {.0005, .001, .002, .005, .01, .02, .05, .1, .5, 1, 5})) {}

Meters::~Meters() = default;

void Meters::show(const cluster::Survey& survey) {
  std::vector<Load> loads(numbers_.pools().size());
  for (const cluster::PoolSurvey* pool : {&survey.prefill, &survey.serving})
    for (const cluster::RankSurvey& rank : pool->ranks)
      if (cluster::is_up(rank.state)) loads.at(numbers_.of(rank.rank)).gauges = rank.gauges;
  // Those that wait at the router have no rank yet.
  loads.front().gauges.waiting += survey.prefill.router_pending + survey.serving.router_pending;
  for (const auto& [id, track] : tracks_) {
    const Stay& stay = track.stay;
    const bool has_room = stay.has_passed(Milestone::kReserved);
    if (stay.rank && stay.is_preempted) ++loads[*stay.rank].preempted;
    if (!stay.prefill_rank || stay.has_passed(Milestone::kActivated)) continue;
    Load& source = loads[*stay.prefill_rank];
    if (stay.has_passed(Milestone::kHeld)) ++(has_room ? source.in_transfer : source.awaiting_room);
    if (stay.rank) ++(has_room ? loads[*stay.rank].in_transfer : loads[*stay.rank].awaiting_room);
  }
  for (int rank = 0; rank < std::ssize(loads); ++rank)
    series(rank).show(loads[rank], seconds(now_->time_since_epoch()));
}

void Meters::count_lateness(Duration lateness) { lateness_.Observe(to_ms(lateness) / 1000); }

void Meters::on_start(workload::PrefixTree& /*tree*/, const Time& now) { now_ = &now; }

void Meters::on_arrival(const workload::Request& request) {
  tracks_.emplace(request.id, Track{flights_.at(request.id).get()});
}

void Meters::on_placement(RequestId id, const cluster::Rank& rank) {
  if (Track* track = find(id))
    (rank.role == Role::kPrefill ? track->stay.prefill_rank : track->stay.rank) = numbers_.of(rank);
}

void Meters::on_plan(const cluster::Rank& rank, const engine::Pass& pass, Time now) {
  Series& of_rank = series(numbers_.of(rank));
  of_rank.on_preemptions(pass.preempted.size());
  for (const RequestId id : pass.preempted)
    if (Track* track = find(id)) track->stay.is_preempted = true;
  for (const engine::Pass::Admission& admission : pass.admitted) {
    Track* track = find(admission.id);
    if (track == nullptr) continue;
    track->stay.is_preempted = false;
    if (track->admitted != kNever) continue;
    track->admitted = now;
    track->reuse = admission;
    of_rank.on_admission(track->flight->prompt_tokens, admission.reused,
                         seconds(now - track->flight->sent_at));
  }
}

void Meters::on_pass_end(const cluster::Rank& rank, const engine::Pass& pass, FineTime /*end*/,
                         FineTime received) {
  if (pass.load.tokens() > 0) series(numbers_.of(rank)).on_pass(pass);
  for (const auto& [id, count] : pass.emitted) count_tokens(id, count, coarse(received));
}

void Meters::on_handoff(RequestId id, Milestone milestone, Time /*now*/) {
  if (Track* track = find(id)) track->stay.milestones |= 1U << static_cast<unsigned>(milestone);
}

void Meters::on_forwarded_token(RequestId id, Time /*now*/, FineTime received) {
  count_tokens(id, 1, coarse(received));
}

void Meters::on_retry(RequestId id, Tokens /*generated*/, Time /*now*/) {
  if (Track* track = find(id)) track->stay = {};
}

void Meters::on_outcome(const workload::Outcome& outcome) {
  const Track track = tracks_.extract(outcome.id).mapped();
  const Flight& flight = *track.flight;
  Ending ending{.reason = reason_of(outcome.status, flight.stops),
                .prompt = flight.prompt_tokens,
                .output = outcome.generated,
                .max_tokens = flight.max_tokens,
                .reuse = track.reuse,
                .whole = seconds(outcome.at - flight.sent_at)};
  if (track.first_token != kNever) {
    ending.queue = seconds(track.admitted - flight.sent_at);
    ending.prefill = seconds(track.first_token - track.admitted);
    ending.decode = seconds(track.last_token - track.first_token);
  }
  series(track.stay.rank.value_or(track.stay.prefill_rank.value_or(0))).on_ending(ending);
}

Meters::Track* Meters::find(RequestId id) {
  const auto found = tracks_.find(id);
  return found == tracks_.end() ? nullptr : &found->second;
}

Series& Meters::series(int rank) {
  const auto make = model_.backend == Backend::kSglang ? make_sglang_series : make_vllm_series;
  for (int next = static_cast<int>(series_.size()); next <= rank; ++next)
    series_.push_back(make(*registry_, {model_.name, next, has_one_rank_ && next == 0,
                                        *numbers_.pools()[next], model_.context_length}));
  return *series_[rank];
}

void Meters::count_tokens(RequestId id, Tokens count, Time at) {
  Track* track = find(id);
  if (track == nullptr) return;
  Series& of_rank = series(track->stay.rank.value_or(0));
  if (track->first_token == kNever) {
    track->first_token = at;
    of_rank.on_first_tokens(count, seconds(at - track->flight->sent_at),
                            track->flight->prompt_tokens);
  } else {
    of_rank.on_more_tokens(count, seconds(at - track->last_token));
  }
  track->last_token = at;
}

}  // namespace servecast::live::serve
