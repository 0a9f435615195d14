#include "cluster/worked_scenario.h"

#include <fmt/format.h>

#include <array>
#include <utility>

namespace servecast::testing {
namespace {

constexpr int kPassMs = 10;

class TenMsTimer final : public timing::PassTimer {
 public:
  FineDuration pass_time(const timing::PassLoad& /*load*/) override { return from_ms(kPassMs); }
  timing::Ramp decode_ramp(const timing::PassLoad& load) override {
    return {pass_time(load), {}, timing::kEndlessRamp};
  }
};

int whole_ms(FineTime time) { return static_cast<int>(to_ms(coarse(time))); }
char name(workload::RequestId id) { return static_cast<char>('A' + id); }

}  // namespace

WorkedScenario::WorkedScenario(Backend backend) {
  engine() = {
      .backend = backend, .block_size = backend == Backend::kSglang ? 1 : 4, .blocks = 1000};
  deployment_.serving.make_timer = [] { return std::make_unique<TenMsTimer>(); };
}

kv::OffloadSettings& WorkedScenario::add_host(std::int64_t blocks, kv::WritePolicy write) {
  return deployment_.serving.offload.emplace(
      kv::OffloadSettings{.block_bytes = static_cast<double>(engine().block_size),
                          .write = write,
                          .host = {.blocks = blocks, .down = {1000}, .up = {1000}}});
}

void WorkedScenario::disaggregate(double ms_per_token) {
  deployment_.prefill = deployment_.serving;
  deployment_.prefill->engine.role = engine::Role::kPrefill;
  engine().role = engine::Role::kDecode;
  deployment_.transfer = {.bytes_per_second = 1000, .bytes_per_token = ms_per_token};
}

std::string WorkedScenario::passes(const std::vector<Arrival>& arrivals) {
  deployment_.machinery.fast_forward = false;
  const std::string stepped = run(arrivals);
  deployment_.machinery.fast_forward = true;
  const std::string skipped = run(arrivals);
  return skipped == stepped ? skipped : fmt::format("{}, but stepped {}", skipped, stepped);
}

std::string WorkedScenario::run(const std::vector<Arrival>& arrivals) {
  rows_.clear();
  token_times_.clear();
  workload::PrefixTree tree;
  cluster::Cluster cluster(deployment_, tree, *this);
  workload::RequestId id = 0;
  Time now = kNever;
  for (const Arrival& arrival : arrivals) {
    const Time at(from_ms(arrival.at_ms));
    if (std::exchange(now, at) != at) cluster.advance_to(at);
    const std::array<std::uint64_t, 1> text = {arrival.family != 0 ? arrival.family : 100 + id};
    const workload::Path prompt = tree.extend({}, {text, 1000, arrival.prompt});
    cluster.submit({.id = id++,
                    .arrival = at,
                    .tokens = tree.extend_private(prompt, arrival.output),
                    .prompt_tokens = arrival.prompt,
                    .output_tokens = arrival.output,
                    .priority = arrival.priority});
  }
  while (cluster.next_event_time() != kNever) cluster.advance_to(cluster.next_event_time());
  cluster.check_drained();

  std::string text;
  for (auto pass = rows_.begin(); pass != rows_.end(); ++pass) {
    const int first = pass->first;
    while (std::next(pass) != rows_.end() && std::next(pass)->second == pass->second) ++pass;
    text += fmt::format("{}{}", text.empty() ? "" : " | ", first);
    text += pass->first == first ? ":" : fmt::format("-{}:", pass->first);
    for (const auto& [request, tokens] : pass->second)
      text +=
          request == '*' ? " " + std::string(tokens, '*') : fmt::format(" {}{}", request, tokens);
  }
  return text;
}

void WorkedScenario::step(const cluster::Rank& rank, int end_ms) {
  for (const workload::RequestId id : steady_[rank.index]) {
    rows_[end_ms - kPassMs][name(id)] = 1;
    token_times_[id].push_back(end_ms);
  }
}

void WorkedScenario::on_pass_end(const cluster::Rank& rank, const engine::Pass& pass, FineTime end,
                                 FineTime /*received*/) {
  const int start_ms = whole_ms(end) - kPassMs;
  for (const workload::RequestId id : pass.left) steady_[rank.index].erase(id);
  if (pass.steady > 0) step(rank, whole_ms(end));
  for (std::size_t i = 0; i < pass.prefilled.size(); ++i)
    rows_[start_ms][name(pass.prefilled[i])] = pass.load.chunks[i].end - pass.load.chunks[i].start;
  auto wasted = static_cast<Tokens>(pass.load.decode_requests - pass.steady);
  for (const auto& [id, count] : pass.emitted) {
    token_times_[id].insert(token_times_[id].end(), count, whole_ms(end));
    if (rows_[start_ms].contains(name(id))) continue;
    rows_[start_ms][name(id)] = 1 + pass.load.draft_tokens / pass.load.decode_requests;
    --wasted;
  }
  if (wasted > 0) rows_[start_ms]['*'] = wasted;
  steady_[rank.index].insert(pass.joined.begin(), pass.joined.end());
}

void WorkedScenario::on_stretch(const cluster::Rank& rank, const cluster::Stretch& stretch) {
  for (int i = 1; i <= stretch.passes; ++i) step(rank, whole_ms(stretch.start) + i * kPassMs);
}

void WorkedScenario::on_handoff(workload::RequestId id, cluster::Milestone milestone, Time now) {
  milestones_[{id, milestone}] = whole_ms(now);
}

void WorkedScenario::on_forwarded_token(workload::RequestId id, Time now, FineTime /*received*/) {
  token_times_[id].push_back(whole_ms(now));
}

}  // namespace servecast::testing
