#include "report/answer.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "report/answer_agents.h"
#include "report/answer_breakdowns.h"
#include "report/answer_details.h"
#include "report/answer_operators.h"
#include "report/explain/wording.h"
#include "report/figures.h"
#include "report/findings.h"
#include "report/fleet.h"
#include "report/html_page.h"
#include "report/limits.h"
#include "report/routes.h"
#include "report/terminal_page.h"

namespace servecast::report {
namespace {

constexpr std::size_t kP90 = 2;
static_assert(kPercentiles[kP90] == 90);

std::string tail_latencies(const Summary& summary) {
  if (summary.ttft_ms.count == 0) return "no output tokens";
  std::string text = "p99 TTFT " + time_span(summary.ttft_ms.p99());
  if (summary.tpot_ms.count > 0) text += ", p99 TPOT " + time_span(summary.tpot_ms.p99());
  return text;
}

void add_verdict(Page& page, const Prediction& prediction) {
  const Summary& summary = prediction.summary;
  if (summary.rejected > 0) {
    page.headline(fmt::format("{} of {} rejected{}{}.", grouped(summary.rejected),
                              counted(summary.requests, "request"),
                              summarize_faults(prediction.record).failed > 0 ? " or failed" : "",
                              prediction.valid() ? "; every figure below leaves them out" : ""),
                  Page::Style::kAlert);
  }
  if (!prediction.valid()) {
    page.headline("No request completed, so there are no latencies.", Page::Style::kAlert);
    return;
  }
  const std::string gpus = summary.mean_gpus == prediction.setup.total_gpus()
                               ? counted(prediction.setup.total_gpus(), "GPU")
                               : fmt::format("a mean of {} GPUs", rounded(summary.mean_gpus));
  if (summary.overload) {
    page.headline(
        fmt::format("Overloaded: sustains about {} of {} requests/s on {}; {}.",
                    rounded(summary.overload->sustained_rps),
                    rounded(summary.overload->offered_rps), gpus, tail_latencies(summary)),
        Page::Style::kAlert);
  } else {
    page.headline(fmt::format("Serves {} requests/s on {}: {}.",
                              rounded(summary.per_second(summary.completed)), gpus,
                              tail_latencies(summary)));
  }
  add_limits_verdict(page, prediction);
  if (summary.plays) add_play_verdict(page, *summary.plays);
  if (summary.goodput) {
    page.headline(percent(static_cast<double>(summary.goodput->requests) / summary.judged()) +
                  " of requests meet the SLA.");
  }
}

void add_latency_row(Page& page, std::string_view name, const Distribution& ms,
                     const Interval* factors = nullptr) {
  if (ms.count == 0) return;
  const std::array cells = {time_span(ms.mean), time_span(ms.median()),
                            time_span(ms.percentiles[kP90]), time_span(ms.p99()),
                            time_span(ms.max)};
  std::string remark;
  if (factors)
    remark = time_span(ms.mean * factors->low) + " to " + time_span(ms.mean * factors->high);
  page.row(name, cells, remark);
}

void add_latencies(Page& page, const Prediction& prediction) {
  const Summary& summary = prediction.summary;
  const Trust& trust = prediction.setup.trust;
  const std::array<std::string, 5> titles = {"mean", "median", "p90", "p99", "max"};
  page.row("", titles, trust.factors ? "80% interval of the mean" : "", Page::Style::kFaint);
  add_latency_row(page, "TTFT", summary.ttft_ms, trust.factors ? &trust.factors->ttft : nullptr);
  add_latency_row(page, "TPOT", summary.tpot_ms, trust.factors ? &trust.factors->tpot : nullptr);
  add_latency_row(page, "ITL", summary.itl_ms);
  add_latency_row(page, "End to end", summary.e2e_latency_ms);
  if (summary.plays) add_latency_row(page, "Whole play", summary.plays->latency_ms);
  page.gap();
  add_classes(page, prediction);
  if (!trust.sentence.empty()) page.entry("Timing", trust.sentence);
}

void add_rates(Page& page, const Prediction& prediction) {
  const Summary& summary = prediction.summary;
  const double output_rate = summary.per_second(summary.output_tokens);
  page.entry("Throughput",
             fmt::format("{} output tokens/s ({} per GPU), {} input tokens/s", rounded(output_rate),
                         rounded(output_rate / summary.mean_gpus),
                         rounded(summary.per_second(summary.input_tokens))));
  if (summary.goodput) {
    const Setup& setup = prediction.setup;
    page.entry("Goodput", fmt::format("{} requests/s within {}",
                                      rounded(summary.per_second(summary.goodput->requests)),
                                      setup.sla && setup.classes.empty() ? describe_sla(*setup.sla)
                                                                         : "their SLAs"));
  }
  add_cost(page, prediction);
  add_cache_reuse(page, prediction);
  add_router(page, prediction);
  add_planner(page, prediction);
  add_faults(page, prediction);
  add_energy_line(page, prediction);
  page.entry("Completed",
             fmt::format("{} in {}, {} GPU-hours", counted(summary.completed, "request"),
                         time_span(summary.duration_ms), rounded(summary.gpu_hours)));
  add_agent_phases(page, prediction.record);
}

std::string workers(const Role& role) {
  const bool aggregated = role.kind == Role::Kind::kAggregated;
  const std::string noun = aggregated ? "replica" : fmt::format("{} worker", role.name());
  return fmt::format("{}{}{}; KV cache of {} tokens {}", counted(role.workers, noun),
                     role.layout.empty() ? "" : " at ", role.layout,
                     grouped(role.kv_capacity_tokens),
                     role.ranks_per_worker > 1 ? "per rank" : "each");
}

void add_setup(Page& page, const Setup& setup) {
  page.entry("Deployment", fmt::format("{} with {} on {} x {}", setup.model, setup.backend,
                                       grouped(setup.language_gpus()), setup.hardware));
  for (const Role& role : setup.roles) page.entry("", workers(role));
  if (const std::optional<EncoderPool>& pool = setup.encoders) {
    page.entry("", fmt::format("and {} on {} x {}; a full batch of {} takes {}",
                               counted(pool->replicas, "image encoder"), grouped(pool->gpus()),
                               pool->hardware, pool->batch_size, time_span(pool->batch_ms)));
  }
  page.entry("Traffic", setup.traffic);
  page.list("Notes", setup.notes, Page::Style::kStrong);
  page.list("Warnings", setup.warnings, Page::Style::kAlert);
}

/// Traffic that ends while the batch or the queue still fills looks light, even if it is beyond
/// capacity.
void add_short_run(Page& page, const Prediction& prediction) {
  constexpr std::int64_t kFewestInFlight = 20;
  const std::vector<RequestRecord>& requests = prediction.record.requests;
  if (!prediction.setup.open_loop || prediction.summary.overload || !prediction.valid()) return;
  const Time last_arrival = requests.back().arrival;
  const std::int64_t in_flight = std::ranges::count_if(
      requests, [&](const RequestRecord& request) { return request.end > last_arrival; });
  const std::int64_t waiting = std::ranges::count_if(requests, [&](const RequestRecord& request) {
    return request.completed() && request.first_admission > last_arrival &&
           request.arrival < last_arrival;
  });
  const bool filling = in_flight >= kFewestInFlight && 3 * in_flight >= std::ssize(requests);
  const bool queueing = waiting >= 5 && waiting * waiting >= std::ssize(requests);
  if (!filling && !queueing) return;
  page.entry("Short run",
             fmt::format("The traffic ends with {} of {} in flight: too soon to tell whether the "
                         "deployment keeps up. For steady-state figures, send more.",
                         grouped(in_flight), counted(std::ssize(requests), "request")),
             Page::Style::kAlert);
}

}  // namespace

void write_answer(const Prediction& prediction, Page& page) {
  add_verdict(page, prediction);
  page.gap();
  for (const Finding& finding : findings(prediction))
    page.entry(finding.topic, finding.text, Page::Style::kAlert);
  add_short_run(page, prediction);
  page.gap();
  if (prediction.valid()) {
    add_latencies(page, prediction);
    add_rates(page, prediction);
    page.gap();
  }
  add_setup(page, prediction.setup);
}

std::string answer(const Prediction& prediction, const AnswerOptions& options) {
  TerminalPage page(options.color);
  write_answer(prediction, page);
  add_explanation(page, prediction);
  add_details(page, prediction, options.details, options.most_operators);
  return std::move(page).take();
}

std::string answer_html(const Prediction& prediction) {
  HtmlPage page;
  write_answer(prediction, page);
  add_explanation(page, prediction);
  return std::move(page).take();
}

}  // namespace servecast::report
