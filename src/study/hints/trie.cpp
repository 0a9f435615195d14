#include "study/hints/trie.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>
#include <span>
#include <string_view>
#include <utility>

namespace servecast::study {
namespace {

using Prediction = PredictionTrie::Prediction;
using Path = std::array<std::string_view, 2>;

/// The toolkit's path is a call's function and that function's caller. Traces name neither, so
/// these stand in, by `AgentCall::depth`.
constexpr std::array<Path, 3> kPaths = {
    {{"workflow", "agent"}, {"agent", "subagent"}, {"subagent", "subagent"}}};
/// Later calls count only towards any index, which keeps the file small.
constexpr std::int32_t kLastIndex = 1000;

struct Sample {
  std::int32_t depth;
  std::int32_t index;
  double remaining_calls;
  double interarrival_ms;  // negative if no call follows
  double output_tokens;
  double sensitivity;  // from 0 to 1
};

/// Long calls, early ones and the last matter most. Calls that overlap are one step.
std::vector<double> sensitivities(std::span<const AgentCall> run) {
  std::vector<double> scores;
  double end_ms = run.front().start_ms;
  double step = -1;
  for (const AgentCall& call : run) {
    if (call.start_ms >= end_ms) ++step;
    scores.push_back(step);
    end_ms = std::max(end_ms, call.end_ms);
  }
  const double run_ms = end_ms - run.front().start_ms;
  for (std::size_t i = 0; i < run.size(); ++i) {
    const double along = step > 0 ? scores[i] / step : 0;
    const double share = run_ms > 0 ? (run[i].end_ms - run[i].start_ms) / run_ms : 1;
    scores[i] = 0.5 * share + 0.3 * (1 - along) + 0.2 * std::max(along, 1 - along);
  }
  const auto [least, most] = std::ranges::minmax(scores);
  for (double& score : scores) score = most > least ? (score - least) / (most - least) : 0.5;
  return scores;
}

/// `run` is in order of start.
void add_samples(std::span<const AgentCall> run, std::vector<Sample>& samples) {
  const std::vector<double> scores = sensitivities(run);
  std::vector<std::size_t> by_end(run.size());
  std::iota(by_end.begin(), by_end.end(), 0);
  std::ranges::stable_sort(by_end, {}, [&](std::size_t at) { return run[at].end_ms; });
  auto remaining = static_cast<double>(run.size());
  for (const std::size_t at : by_end) {
    const AgentCall& call = run[at];
    const std::span<const AgentCall> later = run.subspan(at + 1);
    const auto next = std::ranges::lower_bound(later, call.end_ms, {}, &AgentCall::start_ms);
    samples.push_back({call.depth, call.index, --remaining,
                       next == later.end() ? -1 : next->start_ms - call.end_ms,
                       static_cast<double>(call.output_tokens), scores[at]});
  }
}

PredictionTrie::Statistics statistics_of(std::span<const Sample> samples, double Sample::* member) {
  std::vector<double> values;
  for (const Sample& sample : samples)
    if (sample.*member >= 0) values.push_back(sample.*member);
  if (values.empty()) return {};
  std::ranges::sort(values);
  const auto count = static_cast<double>(values.size());
  const auto percentile = [&](double share) {
    const double place = share * (count - 1);
    const auto below = static_cast<std::size_t>(place);
    return std::lerp(values[below], values[std::min(below + 1, values.size() - 1)],
                     place - std::floor(place));
  };
  return {std::ssize(values), std::accumulate(values.begin(), values.end(), 0.0) / count,
          percentile(0.5), percentile(0.9), percentile(0.95)};
}

Prediction predict(std::span<const Sample> samples) {
  return {statistics_of(samples, &Sample::remaining_calls),
          statistics_of(samples, &Sample::interarrival_ms),
          statistics_of(samples, &Sample::output_tokens),
          static_cast<int>(std::rint(4 * statistics_of(samples, &Sample::sensitivity).mean)) + 1};
}

/// `samples` are in order of index.
PredictionTrie node_of(std::string_view name, std::span<const Sample> samples) {
  PredictionTrie node{.name = std::string(name), .any_index = predict(samples)};
  while (!samples.empty() && samples.front().index <= kLastIndex) {
    const std::int32_t index = samples.front().index;
    const auto count = std::ranges::equal_range(samples, index, {}, &Sample::index).size();
    node.by_call_index[index] = predict(samples.first(count));
    samples = samples.subspan(count);
  }
  return node;
}

const PredictionTrie* child_of(const PredictionTrie& node, std::string_view name) {
  const auto child = std::ranges::find(node.children, name, &PredictionTrie::name);
  return child == node.children.end() ? nullptr : &*child;
}

}  // namespace

const Prediction* PredictionTrie::find(const AgentCall& call) const {
  const Path& path = kPaths.at(call.depth);
  const PredictionTrie* caller = child_of(*this, path[0]);
  for (const PredictionTrie* node : {caller ? child_of(*caller, path[1]) : nullptr, caller, this}) {
    if (!node) continue;
    if (const auto exact = node->by_call_index.find(call.index); exact != node->by_call_index.end())
      return &exact->second;
    if (node->any_index) return &*node->any_index;
  }
  return nullptr;
}

bool PredictionTrie::knows_agents() const {
  return std::ranges::any_of(kPaths, [&](const Path& path) { return child_of(*this, path[0]); });
}

PredictionTrie learn_trie(std::vector<AgentCall> calls) {
  std::ranges::stable_sort(
      calls, {}, [](const AgentCall& call) { return std::pair(call.run, call.start_ms); });
  std::vector<Sample> samples;
  for (std::span<const AgentCall> rest = calls; !rest.empty();) {
    const auto count = std::ranges::equal_range(rest, rest.front().run, {}, &AgentCall::run).size();
    add_samples(rest.first(count), samples);
    rest = rest.subspan(count);
  }
  std::ranges::stable_sort(samples, {}, &Sample::index);

  PredictionTrie root = node_of("root", samples);
  for (std::int32_t depth = 0; depth < std::ssize(kPaths); ++depth) {
    std::vector<Sample> own = samples;
    std::erase_if(own, [&](const Sample& sample) { return sample.depth != depth; });
    if (own.empty()) continue;
    // Each caller has one function, so the two nodes are fed the same calls.
    const PredictionTrie function = node_of(kPaths.at(depth)[1], own);
    PredictionTrie& caller = root.children.emplace_back(function);
    caller.name = kPaths.at(depth)[0];
    caller.children = {function};
  }
  return root;
}

}  // namespace servecast::study
