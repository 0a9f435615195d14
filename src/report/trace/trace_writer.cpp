#include "report/trace/trace_writer.h"

#include "kv/tiers/tiers.h"

#include <fmt/format.h>

#include <cmath>
#include <string>
#include <utility>

#include "cluster/cluster.h"

namespace servecast::report {
namespace {

using cluster::Rank;
using engine::Pass;
using workload::RequestId;

void describe_prefill(JsonStream& json, const Pass& pass) {
  json.key("prefill_tokens").integer(pass.committed_prefill_tokens);
  json.key("prefilled_requests").open('[');
  for (const RequestId id : pass.prefilled) json.item().integer(id);
  json.close(']');
  json.key("decode_requests").integer(pass.load.decode_requests);
}

}  // namespace

TraceWriter::TraceWriter(const cluster::Deployment& deployment, const Sink& sink)
    : events_(sink),
      stages_{deployment.serving.engine.pipeline_stages,
              deployment.first().engine.pipeline_stages} {}

void TraceWriter::on_placement(RequestId id, const Rank& rank) {
  if (rank.role != engine::Role::kPrefill) return;
  if (id >= prefill_worker_.size()) prefill_worker_.resize(id + 1);
  prefill_worker_[id] = rank.target.worker;
}

void TraceWriter::on_plan(const Rank& rank, const Pass& pass, Time now) {
  for (const RequestId id : pass.preempted) {
    events_.instant(tracks_of(rank).lanes.front().thread, "pre-emption", now,
                    [&](JsonStream& json) { json.key("request").integer(id); });
  }
}

void TraceWriter::on_pass_end(const Rank& rank, const Pass& pass, FineTime end,
                              FineTime /*received*/) {
  RankTracks& tracks = tracks_of(rank);
  // A gap in the numbers is a stretch of passes like this one.
  const std::int64_t skipped = pass.number - std::exchange(tracks.next_pass, pass.number + 1);
  const Time start = skipped > 0 ? tracks.last_end : pass.started;
  tracks.last_end = coarse(end);
  Lane& lane = tracks.lanes[pass.number % std::ssize(tracks.lanes)];
  if (pass.prefills) {
    write_decodes(lane);
    events_.slice(lane.thread, pass.load.decode_requests > 0 ? "prefill + decode" : "prefill",
                  start, coarse(end), [&](JsonStream& json) { describe_prefill(json, pass); });
  } else if (pass.load.decode_requests > 0) {
    add_decodes(lane, {start, coarse(end), skipped + 1, pass.load.decode_requests});
  }
}

void TraceWriter::on_pass_lost(const Rank& rank, const Pass& pass, Time /*now*/) {
  RankTracks& tracks = tracks_of(rank);
  const std::int64_t skipped = pass.number - std::exchange(tracks.next_pass, pass.number + 1);
  if (skipped > 0 && pass.steady > 0)
    add_decodes(tracks.lanes.front(), {tracks.last_end, pass.started, skipped, pass.steady});
}

void TraceWriter::on_worker(const cluster::WorkerChange& change) {
  using State = cluster::WorkerState;
  constexpr std::array<std::string_view, 4> kNames = {"starting", "slowed", "draining", "down"};
  const std::pair worker(change.role, change.worker);
  if (const auto ended = states_.extract(worker))
    events_.end(ended.mapped().first, ended.mapped().second, change.at);
  if (change.state == State::kGone || (change.state == State::kActive && change.slowdown == 1))
    return;
  const std::string_view name = kNames.at(static_cast<std::size_t>(change.state));
  const TraceEvents::Track track =
      events_.add_track(events_.worker(change.role, change.worker), "state");
  events_.begin(track, name, change.at,
                [&](JsonStream& json) { json.key("slowdown").real(change.slowdown); });
  states_.try_emplace(worker, track, name);
}

void TraceWriter::on_send(RequestId id, double bytes, Time now) {
  Send& send = sends_.try_emplace(id, Send{now}).first->second;
  send.bytes += bytes;
  ++send.parts;
}

void TraceWriter::on_sent(RequestId id, Time now) {
  if (--sends_.at(id).parts == 0) write_send(id, sends_.extract(id).mapped(), now);
}

void TraceWriter::on_tier_job(const kv::Job& job, Time now) {
  constexpr std::array<std::string_view, 5> kNames = {
      "store to host", "load from host", "write to storage", "read from storage", "pull from peer"};
  const std::string_view name = kNames.at(static_cast<std::size_t>(job.kind));
  const kv::Port::Place& place = job.port->place();
  const TraceEvents::Track track = events_.add_track(
      events_.worker(static_cast<engine::Role>(place.pool), place.worker), "transfer");
  events_.begin(track, name, job.submitted, [&](JsonStream& json) {
    if (job.request) json.key("request").integer(*job.request);
    json.key("blocks").integer(job.blocks());
    json.key("bytes").integer(std::llround(kv::Tiers::bytes_of(job)));
  });
  events_.end(track, name, now);
}

void TraceWriter::on_finish(Time end, bool /*capped*/) {
  end_ = end;
  cluster::Survey survey;
  cluster_->survey(end, survey);
  for (const cluster::RankSurvey& rank : survey.serving.ranks) {
    if (rank.steady() == 0) continue;
    // A cap finds a stretch under way, or cut with its next pass yet to end.
    RankTracks& tracks = tracks_of(rank.rank);
    const cluster::Stretch& made = rank.made;
    const std::int64_t passes = rank.pass->number - tracks.next_pass + made.passes;
    const Time last_end =
        made.passes > 0 ? coarse(made.start + made.ramp.sum(made.passes)) : rank.pass->started;
    if (passes > 0)
      add_decodes(tracks.lanes.front(), {tracks.last_end, last_end, passes, rank.steady()});
  }
  for (std::vector<RankTracks>& pool : ranks_)
    for (RankTracks& tracks : pool)
      for (Lane& lane : tracks.lanes) write_decodes(lane);
  for (const auto& [id, send] : sends_) write_send(id, send, end);
  for (const auto& [worker, slice] : states_) events_.end(slice.first, slice.second, end);
}

void TraceWriter::finish(const Prediction& prediction) {
  trace_requests(prediction, end_, events_);
  events_.finish();
}

TraceWriter::RankTracks& TraceWriter::tracks_of(const Rank& rank) {
  const std::size_t pool = rank.role == engine::Role::kPrefill ? 1 : 0;
  std::vector<RankTracks>& ranks = ranks_.at(pool);
  if (rank.index >= ranks.size()) ranks.resize(rank.index + 1);
  RankTracks& tracks = ranks[rank.index];
  const int stages = stages_.at(pool);
  for (auto lane = std::ssize(tracks.lanes); lane < stages; ++lane) {
    std::string name = fmt::format("rank {}", rank.target.dp_rank);
    if (stages > 1) name += fmt::format(", micro-batch {}", lane);
    tracks.lanes.push_back(
        {events_.add_thread(events_.worker(rank.role, rank.target.worker), name)});
  }
  return tracks;
}

void TraceWriter::add_decodes(Lane& lane, const Decodes& decodes) {
  Decodes& run = lane.unwritten;
  if (run.passes > 0 && run.end == decodes.start && run.requests == decodes.requests) {
    run.end = decodes.end;
    run.passes += decodes.passes;
    return;
  }
  write_decodes(lane);
  run = decodes;
}

void TraceWriter::write_decodes(Lane& lane) {
  const Decodes run = std::exchange(lane.unwritten, {});
  if (run.passes == 0) return;
  events_.slice(lane.thread, "decode", run.start, run.end, [&](JsonStream& json) {
    json.key("passes").integer(run.passes);
    json.key("decode_requests").integer(run.requests);
  });
}

void TraceWriter::write_send(RequestId id, const Send& send, Time end) {
  constexpr std::string_view kName = "send KV";
  const TraceEvents::Track track =
      events_.add_track(events_.worker(engine::Role::kPrefill, prefill_worker_[id]), "transfer");
  events_.begin(track, kName, send.start, [&](JsonStream& json) {
    json.key("request").integer(id);
    json.key("bytes").integer(std::llround(send.bytes));
  });
  events_.end(track, kName, end);
}

}  // namespace servecast::report
