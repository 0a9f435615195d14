#include "report/recorder.h"

#include <algorithm>
#include <boost/container/small_vector.hpp>
#include <utility>

namespace servecast::report {

using cluster::Milestone;
using cluster::Rank;
using engine::Pass;
using workload::RequestId;

/// The tokens of a request that has had some and has not ended.
struct Recorder::Stream {
  FineTime last_token;
  boost::container::small_vector<Gap, 1> gaps;  // those outside the steady batch
  std::int64_t zero_gaps = 0;
  RankLog* steady_in = nullptr;  // while it is in a steady batch
  boost::container::small_vector<Stay, 1> stays;
  std::int64_t steps_at_joining = 0;
};

Recorder::Recorder(const cluster::Deployment& deployment, timing::FrontEnd front_end,
                   RunRecord& record, GapHistogram& gaps, cluster::Share share)
    : front_end_(front_end),
      disaggregated_(deployment.prefill.has_value()),
      has_stages_(deployment.has_stages() || deployment.first().host.reports_stages),
      has_tiers_(deployment.first().offload.has_value()),
      share_(share),
      record_(record),
      gaps_(gaps),
      ranks_per_worker_(static_cast<std::size_t>(deployment.serving.independent_ranks) *
                        deployment.serving.engine.attention_dp) {
  add_logs(static_cast<std::size_t>(deployment.serving.workers) / share.count *
           deployment.serving.engine.attention_dp);
}

Recorder::~Recorder() = default;

void Recorder::reserve(std::size_t requests) {
  record_.requests.reserve(requests);
  stream_of_.reserve(requests / share_.count + 1);
  if (disaggregated_) record_.handoffs.reserve(requests);
}

void Recorder::make_room(std::size_t requests) {
  record_.requests.resize(requests);
  if (disaggregated_) record_.handoffs.resize(requests);
  if (has_stages_) record_.stages.resize(requests);
  if (has_tiers_) record_.tier_reuse.resize(requests);
}

void Recorder::on_arrival(const workload::Request& request) {
  if (request.phase == workload::Phase::kProfile && !warmup_)
    warmup_ = {request.id, committed_prefill_tokens_};
  if (request.id == record_.requests.size()) make_room(request.id + 1);
  RequestRecord& own = record_.requests[request.id];
  own.arrival = request.arrival;
  own.session = request.session;
  own.turn = request.turn;
  own.prompt_tokens = request.prompt_tokens;
  own.requested_output = request.output_tokens;
  own.policy_class = request.policy_class;
  stream_of_.push_back(nullptr);
  // A share's records lie too far apart for the processor to see the next one coming.
  if (const std::size_t next = request.id + share_.count; next < record_.requests.size()) {
    __builtin_prefetch(&record_.requests[next].arrival, 1);
    __builtin_prefetch(&record_.requests[next].reason, 1);
  }
}

void Recorder::on_checkpoint(RequestId id, cluster::Checkpoint checkpoint, Time at) {
  constexpr std::array kTimes = {
      &StageRecord::encoder_ready,
      &StageRecord::tokenized,
      &StageRecord::frontend_ready,
      &StageRecord::scheduler_received,
  };
  if (!is_resumed(id)) record_.stages[id].*kTimes.at(static_cast<std::size_t>(checkpoint)) = at;
}

void Recorder::on_routing(engine::Role role, const routing::Decision& decision, Time now) {
  using Verdict = routing::Decision::Verdict;
  std::vector<RouteRecord>& routes =
      role == engine::Role::kPrefill ? record_.prefill_routes : record_.routes;
  if (decision.id >= routes.size()) routes.resize(decision.id + 1);
  // One that a router only put in order with others has not waited.
  const bool waited = decision.verdict == Verdict::kQueued || decision.queued_at < now;
  routes[decision.id] = {.queued = waited ? decision.queued_at : kNever,
                         .released = waited && decision.verdict != Verdict::kQueued ? now : kNever,
                         .selected_blocks = decision.selected_blocks,
                         .best_blocks = decision.best_blocks,
                         .session_blocks = decision.session_blocks,
                         .session_targets = decision.session_targets,
                         .placed = decision.verdict == Verdict::kPlaced};
}

void Recorder::on_placement(RequestId id, const Rank& rank) {
  if (rank.role == engine::Role::kPrefill) {
    HandoffRecord& handoff = record_.handoffs[id];
    handoff.prefill_placed = true;
    handoff.prefill_worker = rank.target.worker;
    handoff.prefill_dp_rank = rank.target.dp_rank;
    return;
  }
  record_.requests[id].worker = share_.index + rank.target.worker;
  record_.requests[id].dp_rank = rank.target.dp_rank;
  if (rank.role == engine::Role::kDecode) {
    HandoffRecord& handoff = record_.handoffs[id];
    handoff.decode_placed = true;
    handoff.decode_placed_first |= !handoff.prefill_placed;
  }
}

void Recorder::on_plan(const Rank& rank, const Pass& pass, Time now) {
  for (const Pass::Admission& admission : pass.admitted) admit(admission, rank.role, now);
  for (const RequestId id : pass.preempted)
    setbacks_.push_back({id, Setback::Kind::kPreemption, now, 0, rank.role});
}

void Recorder::on_pass_end(const Rank& rank, const Pass& pass, FineTime end, FineTime received) {
  committed_prefill_tokens_ += pass.committed_prefill_tokens;
  end_ = std::max(end_, coarse(end));
  if (rank.role == engine::Role::kPrefill) return;
  RankLog& log = *logs_[rank.index];
  for (const RequestId id : pass.left)
    if (stream_of(id)) leave(id, log);
  if (pass.steady > 0) {
    log.gaps.add_step(received);
    note_second_tokens(log, received);
  }
  for (const Pass::Emission& emission : pass.emitted)
    add_tokens(emission.id, emission.count, coarse(end), received);
  for (const RequestId id : pass.joined)
    if (stream_of(id)) join(id, log, received);
}

void Recorder::on_stretch(const Rank& rank, const cluster::Stretch& stretch) {
  RankLog& log = *logs_[rank.index];
  const timing::Ramp& ramp = stretch.ramp;
  const FineTime first_end = stretch.start + ramp.first;
  log.gaps.add_steps(first_end, stretch.passes - 1, ramp.first + ramp.step, ramp.step);
  note_second_tokens(log, first_end);
}

void Recorder::on_handoff(RequestId id, Milestone milestone, Time now) {
  constexpr std::array kTimes = {
      &HandoffRecord::source_held,
      &HandoffRecord::destination_reserved,
      &HandoffRecord::destination_activated,
      &HandoffRecord::source_released,
  };
  if (!is_resumed(id)) record_.handoffs[id].*kTimes.at(static_cast<std::size_t>(milestone)) = now;
}

void Recorder::on_forwarded_token(RequestId id, Time now, FineTime received) {
  add_tokens(id, 1, now, received);
}

void Recorder::on_outcome(const workload::Outcome& outcome) {
  RequestRecord& request = record_.requests[outcome.id];
  if (outcome.status != workload::Status::kCanceled) {
    ensure(request.output_tokens == outcome.generated, "every generated token is delivered");
  } else if (const Stream* stream = stream_of(outcome.id); stream && stream->steady_in) {
    leave(outcome.id, *stream->steady_in);
  }
  request.status = outcome.status;
  request.reason = outcome.reason;
  request.end = outcome.at;
  if (Stream* stream = std::exchange(stream_of(outcome.id), nullptr)) {
    request.last_token = coarse(stream->last_token);
    if (request.last_token > request.end) [[unlikely]] {  // canceled while it was detokenized
      request.last_token = request.end;
      request.first_token = std::min(request.first_token, request.end);
      if (request.output_tokens > 1)
        request.second_token = std::min(request.second_token, request.end);
    }
    close(*stream, request);
    const Duration delay = front_end_.delay(request.prompt_tokens);
    request.first_token += delay;
    if (request.second_token != kNever) request.second_token += delay;
    request.last_token += delay;
    request.end += delay;
  }
  end_ = std::max(end_, request.end);
}

void Recorder::on_worker(const cluster::WorkerChange& change) {
  record_.worker_changes.push_back(change);
  if (change.role != engine::Role::kPrefill) add_logs((change.worker + 1) * ranks_per_worker_);
}

void Recorder::on_interrupt(RequestId id, Time /*now*/) {
  if (const Stream* stream = stream_of(id); stream && stream->steady_in)
    leave(id, *stream->steady_in);
}

void Recorder::on_retry(RequestId id, Tokens generated, Time now) {
  ensure(record_.requests[id].output_tokens == generated, "a retry goes on from the last token");
  setbacks_.push_back({id, Setback::Kind::kRetry, now});
  if (generated > 0) resumed_.insert(id);
}

void Recorder::on_scaling(const scaling::Decision& decision) {
  constexpr std::size_t kMostTicks = 1'000'000;
  if (record_.scaling.size() == kMostTicks * (disaggregated_ ? 2 : 1))
    fail_run("the planner ticks more than {} times; lengthen its intervals, or shorten the run",
             kMostTicks);
  record_.scaling.push_back(decision);
}

WarmupTotals Recorder::warmup() const {
  return warmup_.value_or(WarmupTotals{record_.requests.size(), committed_prefill_tokens_});
}

void Recorder::finish() {
  for (std::uint32_t place = 0; place < stream_of_.size(); ++place) {
    if (!stream_of_[place]) continue;
    RequestRecord& request = record_.requests[share_.id_at(place)];
    close(*stream_of_[place], request);
    request.first_token = request.second_token = kNever;
    request.output_tokens = 0;
  }
  record_.committed_prefill_tokens += committed_prefill_tokens_;
  record_.end = std::max(record_.end, end_);
  record_.setbacks.insert(record_.setbacks.end(), setbacks_.begin(), setbacks_.end());
}

void Recorder::add_gaps_to(GapStatistics& all) const {
  for (const std::unique_ptr<RankLog>& log : logs_) all.add(log->statistics);
}

void Recorder::add_logs(std::size_t ranks) {
  while (logs_.size() < ranks)
    logs_.push_back(std::make_unique<RankLog>(RankLog{GapStatistics(gaps_)}));
}

void Recorder::admit(const Pass::Admission& admission, engine::Role role, Time now) {
  RequestRecord& request = record_.requests[admission.id];
  const bool on_decode = role == engine::Role::kDecode;
  Time& first =
      on_decode ? record_.handoffs[admission.id].decode_admission : request.first_admission;
  Tokens& most = on_decode ? record_.handoffs[admission.id].decode_reuse : request.most_reuse;
  most = std::max(most, admission.reused);
  if (first != kNever) {
    setbacks_.push_back({admission.id, Setback::Kind::kReadmission, now, admission.reused, role,
                         admission.from_host});
    return;
  }
  first = now;
  if (on_decode) return;
  request.first_reuse = admission.reused;
  if (admission.from_host > 0)
    record_.tier_reuse[admission.id] = {admission.from_host, admission.from_storage};
}

void Recorder::add_tokens(RequestId id, Tokens count, Time made, FineTime now) {
  RequestRecord& request = record_.requests[id];
  if (request.end != kNever) return;  // canceled
  Stream*& stream = stream_of(id);
  if (stream) {
    stream->gaps.push_back(to_gap(now - stream->last_token));
  } else {
    stream = &streams_.take();
    request.first_token = coarse(now);
    if (has_stages_) {
      record_.stages[id].first_token_made = made;
      record_.stages[id].first_token_detokenized = request.first_token;
    }
  }
  stream->last_token = now;
  stream->zero_gaps += count - 1;
  request.output_tokens += count;
  if (request.output_tokens >= 2 && request.second_token == kNever)
    request.second_token = coarse(now);
}

void Recorder::note_second_tokens(RankLog& log, FineTime now) {
  for (const RequestId id : log.awaiting_second_token)
    record_.requests[id].second_token = coarse(now);
  log.awaiting_second_token.clear();
}

void Recorder::join(RequestId id, RankLog& log, FineTime now) {
  Stream& stream = *stream_of(id);
  const GapLog::Mark mark = log.gaps.open_stay(now);
  stream.steady_in = &log;
  stream.stays.push_back({&log, mark, mark});
  stream.steps_at_joining = log.gaps.steps();
  if (record_.requests[id].output_tokens == 1) log.awaiting_second_token.push_back(id);
}

void Recorder::leave(RequestId id, RankLog& log) {
  Stream& stream = *stream_of(id);
  stream.steady_in = nullptr;
  const auto steps = static_cast<Tokens>(log.gaps.steps() - stream.steps_at_joining);
  if (steps == 0) {
    std::erase(log.awaiting_second_token, id);
    return;
  }
  record_.requests[id].output_tokens += steps;
  stream.last_token = log.gaps.last_token();
  stream.stays.back().end = log.gaps.mark();
}

void Recorder::close(Stream& stream, const RequestRecord& request) {
  const bool counts = request.completed();
  if (counts) {
    const std::size_t rank = (request.worker - share_.index) * ranks_per_worker_ + request.dp_rank;
    GapStatistics& statistics = logs_[rank]->statistics;
    for (const Gap gap : stream.gaps) statistics.add(gap, 1);
    statistics.add_zeros(stream.zero_gaps);
  }
  for (const Stay& stay : stream.stays)
    stay.log->gaps.close_stay(stay.begin, stay.end, counts, stay.log->statistics);
  stream.gaps.clear();
  stream.stays.clear();
  stream.zero_gaps = 0;
  streams_.give_back(stream);
}

}  // namespace servecast::report
