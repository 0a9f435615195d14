#include <algorithm>
#include <utility>
#include <vector>

#include "workload/script.h"

namespace servecast::workload {
namespace {

thread_local std::vector<std::uint64_t> unpacked_ids;

class TraceScript final : public Script {
 public:
  TraceScript(std::shared_ptr<const Trace> trace, const TraceTimestamps* timed)
      : trace_(std::move(trace)),
        speedup_(timed ? timed->speedup : 1),
        keeps_times_(timed != nullptr && !trace_->turn_times_ms.empty()) {}

  std::uint32_t session_count() const override { return trace_->sessions.size(); }
  std::int64_t request_count() const override { return std::ssize(trace_->turns); }

  Identity identity(std::uint32_t session, std::uint32_t turn) const override {
    const Trace::Session& recorded = trace_->sessions[session];
    const std::uint32_t index = recorded.first_turn + turn;
    Identity identity;
    identity.session = trace_->label(recorded);
    identity.turn = turn;
    identity.priority = trace_->turns[index].priority;
    if (!trace_->turn_tags.empty()) trace_->tags.apply(trace_->turn_tags[index], identity);
    return identity;
  }

  void compose(Request& request, Path history, PrefixTree& tree) const override {
    const Trace::Session& recorded = trace_->sessions[request.session];
    const std::uint32_t index = recorded.first_turn + request.turn;
    const Trace::Turn& turn = trace_->turns[index];
    const Path prompt = add_input(trace_->turns_are_deltas ? history : Path{}, turn, tree);
    // Only now, so that what the new prompt shares with the old is not removed and made again.
    if (!trace_->turns_are_deltas) tree.release(history.edge);
    request.prompt_tokens = prompt.length;
    request.output_tokens = turn.output_tokens;
    request.output_is_shared = turn.has_output_ids;
    request.priority = turn.priority;
    request.has_session = recorded.name != Trace::kAnonymous;
    if (!trace_->turn_tags.empty()) trace_->tags.apply(trace_->turn_tags[index], request);
    request.tokens = add_output(prompt, turn, tree);
  }

  bool builds_on_history() const override { return trace_->turns_are_deltas; }

  std::optional<Time> next_turn(std::uint32_t session, std::uint32_t turn,
                                Time end) const override {
    const Trace::Session& recorded = trace_->sessions[session];
    if (turn + 1 == recorded.turn_count) return std::nullopt;
    const std::uint32_t next = recorded.first_turn + turn + 1;
    if (keeps_times_ && trace_->turn_times_ms[next] > 0)
      return std::max(end, Time(from_ms(trace_->turn_times_ms[next] / speedup_)));
    return end + from_ms(trace_->turns[next].delay_ms / speedup_);
  }

  Duration least_think_time() const override {
    if (trace_->turns.size() == trace_->sessions.size()) return Duration::max();
    if (keeps_times_) return {};
    double least_ms = kMaxRunMs;
    for (const Trace::Session& session : trace_->sessions)
      for (std::uint32_t turn = 1; turn < session.turn_count; ++turn)
        least_ms = std::min(least_ms, trace_->turns[session.first_turn + turn].delay_ms / speedup_);
    return from_ms(least_ms);
  }

 private:
  Path add_input(Path path, const Trace::Turn& turn, PrefixTree& tree) const {
    if (!turn.has_block_ids) return tree.extend_private(path, turn.input_tokens);
    return tree.extend(
        path, {trace_->block_ids(turn, unpacked_ids), trace_->block_size, turn.input_tokens});
  }

  Path add_output(Path path, const Trace::Turn& turn, PrefixTree& tree) const {
    if (!turn.has_output_ids) return tree.extend_private(path, turn.output_tokens);
    return tree.extend(path, {trace_->output_ids(turn, unpacked_ids), 1, turn.output_tokens,
                              TokenRuns::Alphabet::kTokenIds});
  }

  std::shared_ptr<const Trace> trace_;
  double speedup_;
  bool keeps_times_;
};

}  // namespace

std::unique_ptr<Script> make_script(std::shared_ptr<const Trace> trace, const Load& load) {
  return std::make_unique<TraceScript>(std::move(trace), std::get_if<TraceTimestamps>(&load));
}

}  // namespace servecast::workload
