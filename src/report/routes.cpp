#include "report/routes.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/spelling.h"
#include "report/figures.h"

namespace servecast::report {
namespace {

constexpr std::size_t kMostClassLines = 20;

std::string describe_queueing(const RouterSummary& group) {
  std::string text = fmt::format("{} queued, {} shed", grouped(group.queued), grouped(group.shed));
  if (group.queue_wait_ms.count > 0)
    text += fmt::format(", p99 wait {}", time_span(group.queue_wait_ms.p99()));
  return text;
}

/// Returns how long it waited, unless it was never placed.
std::optional<double> add_request(RouterSummary& summary, const Setup& setup,
                                  const RunRecord& record, workload::RequestId id) {
  const RequestRecord& request = record.requests[id];
  const RouteRecord prefill = record.route_of(engine::Role::kPrefill, id);
  const RouteRecord serving = record.route_of(engine::Role::kDecode, id);
  summary.queued += prefill.queued != kNever || serving.queued != kNever ? 1 : 0;
  summary.shed += workload::is_shedding(request.reason) ? 1 : 0;
  const RouteRecord& first = record.handoffs.empty() ? serving : prefill;
  if (first.selected_blocks >= 0) {
    const std::int64_t block_size = setup.roles.front().block_size;
    summary.prompt_tokens += request.prompt_tokens;
    summary.selected_tokens += first.selected_blocks * block_size;
    summary.best_tokens += first.best_blocks * block_size;
  }
  if (!prefill.placed || !serving.placed) return std::nullopt;
  return to_ms(prefill.wait() + serving.wait());
}

}  // namespace

std::vector<RouterSummary> summarize_routes(const Setup& setup, const RunRecord& record) {
  std::vector<RouterSummary> summaries(1 + setup.classes.size());
  std::vector<std::vector<double>> waits(summaries.size());
  for (workload::RequestId id = 0; id < record.requests.size(); ++id) {
    const auto add_to = [&](std::size_t group) {
      if (const std::optional<double> wait = add_request(summaries.at(group), setup, record, id))
        waits[group].push_back(*wait);
    };
    add_to(0);
    if (record.requests[id].policy_class > 0) add_to(record.requests[id].policy_class);
  }
  for (std::size_t group = 0; group < summaries.size(); ++group)
    summaries[group].queue_wait_ms = describe(waits[group]);
  return summaries;
}

std::vector<std::int64_t> requests_by_worker(const Role& role, const RunRecord& record) {
  std::vector<std::int64_t> counts(role.workers);
  const auto count = [&](std::uint32_t worker) {
    if (worker >= counts.size()) counts.resize(worker + 1);
    ++counts[worker];
  };
  for (workload::RequestId id = 0; id < record.requests.size(); ++id) {
    if (role.kind == Role::Kind::kPrefill) {
      if (record.handoffs[id].prefill_placed) count(record.handoffs[id].prefill_worker);
    } else if (record.handoffs.empty() ? record.route_of(role.kind, id).placed
                                       : record.handoffs[id].decode_placed) {
      count(record.requests[id].worker);
    }
  }
  return counts;
}

void add_router(Page& page, const Prediction& prediction) {
  const Setup& setup = prediction.setup;
  if (setup.router.empty()) return;
  const std::vector<RouterSummary> groups = summarize_routes(setup, prediction.record);
  const RouterSummary& all = groups.front();
  const auto [fewest, most] =
      std::ranges::minmax(requests_by_worker(setup.roles.front(), prediction.record));
  std::string text =
      fmt::format("{}; {}{} for each worker", setup.router,
                  fewest == most ? "" : grouped(fewest) + " to ", counted(most, "request"));
  if (all.prompt_tokens > 0) {
    const auto share = [&](double tokens) { return percent(tokens / all.prompt_tokens); };
    text += fmt::format("\nexpected {} of prompt tokens in cache; the best workers had {}",
                        share(all.selected_tokens), share(all.best_tokens));
  }
  if (all.queued > 0)
    text += fmt::format("\n{} queued; the wait over all is {} on average, {} at p99",
                        counted(all.queued, "request"), time_span(all.queue_wait_ms.mean),
                        time_span(all.queue_wait_ms.p99()));
  if (all.queued + all.shed > 0)
    for (std::size_t i = 0; i < std::min(setup.classes.size(), kMostClassLines); ++i)
      text += fmt::format("\n{}: {}", printable(setup.classes[i].name),
                          describe_queueing(groups[i + 1]));
  page.entry("Router", text);
}

}  // namespace servecast::report
