#include "report/answer_breakdowns.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <utility>

#include "base/spelling.h"
#include "report/figures.h"

namespace servecast::report {
namespace {

constexpr std::size_t kMostClasses = 20;
constexpr std::size_t kLongestLabel = 13;

std::array<std::string, 5> class_cells(const ClassSummary& members) {
  const auto p99 = [](const Distribution& ms) { return ms.count > 0 ? time_span(ms.p99()) : "-"; };
  const bool is_judged = members.goodput && members.judged > 0;
  return {
      grouped(members.requests), p99(members.ttft_ms), p99(members.tpot_ms),
      p99(members.e2e_latency_ms),
      is_judged ? percent(static_cast<double>(members.goodput->requests) / members.judged) : "-"};
}

}  // namespace

void add_classes(Page& page, const Prediction& prediction) {
  const Summary& summary = prediction.summary;
  if (summary.classes.empty()) return;
  const std::array<std::string, 5> titles = {"requests", "p99 TTFT", "p99 TPOT", "p99 E2E",
                                             "meet SLA"};
  page.row("Class", titles, {}, Page::Style::kFaint);
  for (std::size_t i = 0; i < std::min(summary.classes.size(), kMostClasses); ++i) {
    const ClassSummary& members = summary.classes[i];
    std::string label = printable(prediction.setup.classes[i].name);
    // A long name gets a line of its own, which keeps the columns straight.
    if (label.size() > kLongestLabel) page.headline("  " + std::exchange(label, ""));
    page.row(
        label, class_cells(members),
        members.goodput ? rounded(summary.per_second(members.goodput->requests)) + " good/s" : "");
  }
  if (summary.classes.size() > kMostClasses)
    page.entry("", fmt::format("and {} more, in the JSON", summary.classes.size() - kMostClasses));
  page.gap();
}

void add_cache_reuse(Page& page, const Prediction& prediction) {
  const Summary& summary = prediction.summary;
  const auto share = [&](std::int64_t tokens) { return percent(summary.share_of_input(tokens)); };
  // A readmitted request hits its own blocks, which says nothing of the traffic.
  std::string text = share(summary.first_reused_tokens) + " of prompt tokens";
  if (prediction.setup.has_host_tier()) {
    text += fmt::format(": {} on the GPU, {} from the host", share(summary.gpu_reused_tokens()),
                        share(summary.host_reused_tokens));
    if (prediction.setup.roles.front().has_storage_tier)
      text += fmt::format(", {} from storage", share(summary.storage_reused_tokens));
    text += fmt::format("\n{} when weighted by tier", percent(summary.kv_efficiency()));
  }
  page.entry("Cache reuse", text);
}

std::string describe_sla(const Sla& sla) {
  std::string text;
  const auto add = [&](std::string_view name, const std::optional<double>& bound_ms) {
    if (bound_ms) text += fmt::format("{}{} {} ms", text.empty() ? "" : " and ", name, *bound_ms);
  };
  add("TTFT", sla.ttft_ms);
  add("TPOT", sla.itl_ms);
  add("end-to-end", sla.e2e_ms);
  return text;
}

}  // namespace servecast::report
