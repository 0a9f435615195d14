#include "workload/traffic.h"

#include <algorithm>
#include <boost/unordered/unordered_flat_map.hpp>
#include <cmath>
#include <functional>
#include <queue>
#include <utility>
#include <vector>

#include "base/error.h"
#include "workload/amended.h"
#include "workload/script.h"
#include "workload/starts.h"

namespace servecast::workload {
namespace {

/// Sessions that send one turn at a time, each once the one before has ended.
class SessionWorkload final : public Workload {
 public:
  SessionWorkload(std::unique_ptr<Script> script, const Traffic& traffic, PrefixTree& tree)
      : script_(std::move(script)),
        starts_(make_starts(traffic, script_->session_count())),
        is_closed_loop_(std::holds_alternative<Concurrency>(traffic.load)),
        tree_(tree) {}

  ~SessionWorkload() override {
    for (const auto& [number, session] : live_) tree_.release(session.tokens.edge);
  }

  Time next_arrival() const override {
    return thinking_.empty() ? starts_->next().at
                             : std::min(starts_->next().at, thinking_.top().at);
  }

  Request take_arrival() override {
    const Due due = take_due();
    LiveSession& session = live_[due.session];
    Request request{.id = sent_++, .arrival = due.at, .session = due.session, .turn = session.turn};
    if (composes_) script_->compose(request, session.tokens, tree_);
    session.tokens = request.tokens;
    session.prompt_tokens = request.prompt_tokens;
    return request;
  }

  void on_outcome(const Outcome& outcome) override {
    const auto found = live_.find(outcome.session);
    ensure(found != live_.end(), "an outcome belongs to a live session");
    LiveSession& session = found->second;
    const bool goes_on =
        outcome.status == Status::kCompleted || outcome.status == Status::kRejected;
    const auto next_turn =
        goes_on ? script_->next_turn(outcome.session, session.turn, outcome.at) : std::nullopt;
    if (!next_turn) {
      tree_.release(session.tokens.edge);
      live_.erase(found);
      starts_->on_session_end(outcome.at);
      return;
    }
    if (to_ms(*next_turn) > kMaxRunMs)
      fail_run("think times take the run past the limit of {} ms; check their unit", kMaxRunMs);
    keep_what_was_said(session, outcome.generated);
    ++session.turn;
    thinking_.push({*next_turn, outcome.session});
  }

  Duration reaction_time() const override {
    return is_closed_loop_ ? Duration{} : script_->least_think_time();
  }

  Composer leave_composing() override {
    if (script_->builds_on_history()) return {};
    composes_ = false;
    return [&script = *script_](Request& request, PrefixTree& tree) {
      script.compose(request, {}, tree);
    };
  }

  std::int64_t planned_requests() const override { return script_->request_count(); }
  Identity identity(std::uint32_t session, std::uint32_t turn) const override {
    return script_->identity(session, turn);
  }

 private:
  struct LiveSession {
    Path tokens;  // of the turn in flight, or the history between turns
    Tokens prompt_tokens = 0;
    std::uint32_t turn = 0;
  };

  Due take_due() {
    Due due = starts_->next();
    if (!thinking_.empty() && thinking_.top() < due) {
      due = thinking_.top();
      thinking_.pop();
      return due;
    }
    ensure(due.at != kNever, "a request is due when one is taken");
    starts_->advance();
    return due;
  }

  void keep_what_was_said(LiveSession& session, Tokens generated) {
    const Tokens said = session.prompt_tokens + generated;
    if (said >= session.tokens.length) return;
    tree_.release(std::exchange(session.tokens, tree_.prefix(session.tokens, said)).edge);
  }

  std::unique_ptr<Script> script_;
  std::unique_ptr<Starts> starts_;
  bool is_closed_loop_;
  bool composes_ = true;
  PrefixTree& tree_;
  boost::unordered_flat_map<std::uint32_t, LiveSession> live_;
  std::priority_queue<Due, std::vector<Due>, std::greater<>> thinking_;
  RequestId sent_ = 0;
};

class Rehinted final : public AmendedWorkload {
 public:
  Rehinted(std::unique_ptr<Workload> plain, std::function<void(Request&)> rehint)
      : AmendedWorkload(std::move(plain)), rehint_(std::move(rehint)) {}

  Request take_arrival() override {
    Request request = AmendedWorkload::take_arrival();
    rehint_(request);
    return request;
  }

 private:
  std::function<void(Request&)> rehint_;
};

std::unique_ptr<Script> script_of(const Traffic& traffic) {
  if (const auto* requests = std::get_if<SyntheticRequests>(&traffic.source))
    return make_script(*requests);
  if (const auto* sessions = std::get_if<SyntheticSessions>(&traffic.source))
    return make_script(*sessions);
  return make_script(std::get<std::shared_ptr<const Trace>>(traffic.source), traffic.load);
}

}  // namespace

std::unique_ptr<Workload> make_workload(const Traffic& traffic, PrefixTree& tree) {
  const auto* agents = std::get_if<AgentTraffic>(&traffic.source);
  std::unique_ptr<Workload> clients =
      agents ? make_agent_workload(*agents, tree)
             : std::make_unique<SessionWorkload>(script_of(traffic), traffic, tree);
  if (!traffic.rehint) return clients;
  return std::make_unique<Rehinted>(std::move(clients), traffic.rehint);
}

}  // namespace servecast::workload
