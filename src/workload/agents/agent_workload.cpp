#include <algorithm>
#include <utility>

#include "base/error.h"
#include "workload/agents/agent_traffic.h"
#include "workload/agents/live_plays.h"
#include "workload/agents/profile_clock.h"
#include "workload/agents/warmup.h"

namespace servecast::workload {
namespace {

/// Decides when each play starts: at its recorded time, when a lane is free, or at a barrier.
class AgentWorkload final : public Workload {
 public:
  AgentWorkload(const AgentTraffic& traffic, PrefixTree& tree)
      : log_(std::make_shared<AgentLog>(traffic)), graph_(log_->graph()), plays_(*log_, tree) {
    if (traffic.snapshot) {
      take_snapshot(*traffic.snapshot);
      return;
    }
    not_begun_ = std::ssize(graph_.nodes);
    for (std::uint32_t play = 0; play < graph_.plays.size(); ++play)
      log_->runs.push_back({.play = play});
    if (traffic.lanes == 0) schedule_as_recorded();
    for (std::uint32_t lane = 0; lane < traffic.lanes && lane < graph_.plays.size(); ++lane)
      take_next_play(lane, Time{});
  }

  Time next_arrival() const override {
    return warmup_ ? warmup_->next_arrival() : plays_.next_arrival();
  }
  Request take_arrival() override {
    return warmup_ ? warmup_->take_arrival() : plays_.take_arrival();
  }
  void on_outcome(const Outcome& outcome) override { outcomes_.push_back(outcome); }

  Time next_timer() const override {
    if (profile_) return profile_->next_timer();
    return schedule_.empty() ? kNever : schedule_.back().first;
  }

  std::vector<RequestId> advance(Time now, std::span<const RequestId> quiescent) override {
    if (profile_ && profile_->ended_before(now)) {
      plays_.abandon();
      return {};
    }
    now_ = now;
    quiescent_.assign(quiescent.begin(), quiescent.end());
    plays_.advance(now, outcomes_, quiescent_);
    if (warmup_) warmup_->advance(now, outcomes_, quiescent_);
    outcomes_.clear();

    for (; !schedule_.empty() && schedule_.back().first <= now; schedule_.pop_back())
      begin_whole(schedule_.back().second, earliest_floor_ms_, Time{});
    refill_lanes(now);
    std::vector<RequestId> unwanted = profile_ ? profile_->advance(now) : std::vector<RequestId>{};
    plays_.idled().clear();
    return unwanted;
  }

  void on_server_idle(Time now) override {
    if (!warmup_ || !log_->warmup || !warmup_->is_over()) return;
    warmup_.reset();
    sent_to_warm_up_ = plays_.sent();
    log_->warmup->finished = now;
    if (log_->warmup->failure) {
      plays_.abandon();
    } else {
      open_barrier(now);
    }
  }

  std::shared_ptr<AgentLog> agent_log() override { return log_; }

  std::int64_t planned_requests() const override {
    if (warmup_ && log_->warmup) return std::ssize(log_->warmup->steps);
    const std::int64_t sent = plays_.sent() - sent_to_warm_up_;
    const std::int64_t known = sent + plays_.unsent() + not_begun_;
    const TimedProfile* timed = log_->traffic.profile();
    if (!timed || !profile_ || !profile_->admits(now_) || now_ <= log_->start) return known;
    const double share_done = to_ms(now_ - log_->start) / 1000 / timed->duration_seconds;
    return std::max(known, static_cast<std::int64_t>(sent / std::max(share_done, 1e-6)));
  }

  Identity identity(std::uint32_t session, std::uint32_t turn) const override {
    return log_->identity(session, turn);
  }

 private:
  double root_floor_ms(std::uint32_t play) const {
    return graph_.nodes[graph_.plays[play].root].not_before_ms;
  }

  // A play takes no room until its first request is due.
  void schedule_as_recorded() {
    earliest_floor_ms_ =
        std::ranges::min(graph_.nodes, {}, &AgentGraph::Node::not_before_ms).not_before_ms;
    for (std::uint32_t play = 0; play < graph_.plays.size(); ++play) {
      const double due_ms = (root_floor_ms(play) - earliest_floor_ms_) / log_->traffic.speedup;
      schedule_.emplace_back(from_ms(due_ms), play);
    }
    std::ranges::sort(schedule_, std::greater{});
  }

  void begin_whole(std::uint32_t play, double origin_ms, Time origin) {
    not_begun_ -= graph_.plays[play].nodes.count;
    plays_.start(play, enter_whole(graph_, play, origin_ms), origin);
  }

  void take_next_play(std::uint32_t lane, Time now) {
    if (next_play_ == graph_.plays.size()) return;
    const std::uint32_t play = next_play_++;
    log_->runs[play].lane = lane;
    begin_whole(play, root_floor_ms(play), now);
  }

  void refill_lanes(Time now) {
    std::vector<std::uint32_t>& retired = plays_.retired();
    std::ranges::sort(retired, {}, [&](std::uint32_t run) { return log_->runs[run].lane; });
    for (const std::uint32_t run : retired) {
      const PlayRun before = log_->runs[run];
      if (profile_ && log_->profile && profile_->admits(now)) {
        recycle(before, log_->profile->corpus_cursor, now);
      } else if (!log_->traffic.snapshot && before.lane != AgentGraph::kNone) {
        take_next_play(before.lane, now);
      }
    }
    retired.clear();
  }

  void take_snapshot(const Snapshot& snapshot) {
    for (const Cut& cut : snapshot.cuts) add_copy(cut.play, log_->runs.size(), 0);
    if (snapshot.profile) log_->profile = ProfileLog{.corpus_cursor = snapshot.corpus_cursor};
    if (!snapshot.warms_up) {
      open_barrier(Time{});
      return;
    }
    log_->start = kNever;
    warmup_.emplace(snapshot, *log_, log_->warmup.emplace(), plays_);
  }

  std::uint32_t add_copy(std::uint32_t play, std::uint32_t lane, std::uint32_t ordinal) {
    log_->runs.push_back({play, lane, ordinal, next_session_});
    next_session_ += graph_.plays[play].conversations.count;
    return log_->runs.size() - 1;
  }

  void open_barrier(Time now) {
    log_->start = now;
    for (std::uint32_t run = 0; run < log_->runs.size(); ++run) begin_copy(run, now);
    if (log_->profile) profile_.emplace(*log_->traffic.profile(), now, *log_->profile, plays_);
  }

  void begin_copy(std::uint32_t run, Time now) {
    const Cut cut = log_->cut_of(run);
    std::vector<Entry> entries = enter_at(graph_, cut);
    // In a timed profile a request that waits only for live ones follows them, however early.
    const AgentGraph::Node* node = &graph_.nodes[graph_.plays[cut.play].nodes.first];
    for (Entry& entry : entries) {
      if (log_->profile && entry.waits > 0 && entry.waits == node->dependencies.count)
        entry.floor_ms = 0;
      ++node;
    }
    log_->runs[run].start = now;
    plays_.start(run, entries, now);
  }

  void recycle(const PlayRun& before, std::uint64_t& cursor, Time now) {
    recycled_at_once_ = now == std::exchange(last_recycled_, now) ? recycled_at_once_ + 1 : 1;
    if (recycled_at_once_ > graph_.plays.size() * log_->traffic.lanes)
      fail_run(
          "agentic_profile makes no progress at {} ms: every play ends as it starts, as when its "
          "first prompt is rejected. Run without agentic_profile to see why",
          to_ms(now));
    begin_copy(add_copy(cursor++ % graph_.plays.size(), before.lane, before.ordinal + 1), now);
  }

  std::shared_ptr<AgentLog> log_;
  const AgentGraph& graph_;
  LivePlays plays_;
  std::optional<Warmup> warmup_;         // until the barrier
  std::optional<ProfileClock> profile_;  // from the barrier
  std::vector<Outcome> outcomes_;
  std::vector<RequestId> quiescent_;
  Time now_{};

  // Without snapshots.
  std::vector<std::pair<Time, std::uint32_t>> schedule_;  // plays not in lanes, the next last
  double earliest_floor_ms_ = 0;
  std::uint32_t next_play_ = 0;
  std::int64_t not_begun_ = 0;  // requests

  // With them.
  std::uint32_t next_session_ = 0;
  std::int64_t sent_to_warm_up_ = 0;
  Time last_recycled_ = kNever;
  std::size_t recycled_at_once_ = 0;
};

}  // namespace

std::unique_ptr<Workload> make_agent_workload(const AgentTraffic& traffic, PrefixTree& tree) {
  return std::make_unique<AgentWorkload>(traffic, tree);
}

}  // namespace servecast::workload
