#include "study/calibrate/apply.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <filesystem>
#include <span>

#include "base/spelling.h"
#include "model/layout.h"
#include "report/figures.h"

namespace servecast::study {
namespace {

/// How far beyond the measured range a run still counts as within it.
constexpr double kRangeMargin = 1.25;
constexpr double kSameTiming = 0.005;
constexpr double kLeastBudget = 1024;  // for prompts, beside the decodes

struct Axis {
  double Exposure::* member;
  std::string_view before;
  std::string_view after;
};

constexpr auto kAxes = std::to_array<Axis>({
    {&Exposure::input_tokens, "prompts of ", " tokens"},
    {&Exposure::output_tokens, "outputs of ", " tokens"},
    {&Exposure::in_flight, "", " in flight per worker"},
});

std::pair<double, double> extent(const Calibration& calibration, const Axis& axis) {
  const auto along = [&](const CalibrationPoint& point) { return point.exposure.*axis.member; };
  const auto [least, most] = std::ranges::minmax_element(calibration.points, {}, along);
  return {along(*least), along(*most)};
}

std::string count_text(double mean) { return report::grouped(std::llround(mean)); }

std::string span_text(std::pair<double, double> range) {
  const std::string least = count_text(range.first);
  const std::string most = count_text(range.second);
  return least == most ? least : least + " to " + most;
}

void add_sentence(std::string& text, std::string_view sentence) {
  text.append(text.empty() ? "" : " ").append(sentence);
}

/// Why the corrections may not hold for `planned`; empty if it was measured.
std::string doubt_of(const Calibration& calibration, const CalibratedDeployment& planned) {
  bool is_named = false;
  for (const CalibratedDeployment& measured : calibration.deployments) {
    if (measured.name != planned.name) continue;
    is_named = true;
    if (std::abs(measured.prefill_ms - planned.prefill_ms) <= kSameTiming * planned.prefill_ms &&
        std::abs(measured.decode_ms - planned.decode_ms) <= kSameTiming * planned.decode_ms)
      return "";
  }
  if (is_named)
    return "The calibration corrects other pass times than these: the precision, the speculation, "
           "the estimator or servecast's release differs. Calibrate again.";
  return fmt::format("The calibration is of {}{}, and may not hold for this deployment.",
                     calibration.deployments.front().name,
                     calibration.deployments.size() > 1 ? " and other layouts" : "");
}

report::Interval wider(const report::Interval& a, const report::Interval& b) {
  return {std::min(a.low, b.low), std::max(a.high, b.high)};
}

}  // namespace

std::optional<double> clients_per_worker(const Plan& plan) {
  const auto* loop = std::get_if<workload::Concurrency>(&plan.traffic.load);
  if (loop == nullptr) return std::nullopt;
  return static_cast<double>(loop->slots) / plan.setup.roles.back().workers;
}

void correct(const config::Engine& engine, const timing::Corrections& corrections, Plan& plan) {
  const auto correct_pool = [&](const config::Worker& worker, cluster::PoolSettings& pool) {
    if (worker.timing.type != config::TimingType::kDefault) return;
    pool.make_timer = [estimator = pool.make_timer, corrections] {
      return timing::corrected(estimator(), corrections);
    };
  };
  correct_pool(engine.workers.back(), plan.deployment.serving);
  if (plan.deployment.prefill) correct_pool(engine.workers.front(), *plan.deployment.prefill);
  plan.front_end = timing::corrected(plan.front_end, corrections, clients_per_worker(plan));
  // Without chunks the budget also decides which prompts are refused.
  engine::Settings& ranks = plan.deployment.first().engine;
  if (!ranks.chunked_prefill) return;
  const double budget = ranks.max_batched_tokens;
  const double least = std::min(budget, kLeastBudget + static_cast<double>(ranks.max_sequences));
  ranks.max_batched_tokens = static_cast<Tokens>(std::clamp(
      budget * corrections.token_budget, least, std::max<double>(budget, kMaxRequestTokens)));
}

CalibratedDeployment identify(const Plan& plan) {
  const report::Setup& setup = plan.setup;
  std::vector<std::string> layouts;
  for (const Pool& pool : plan.pools) {
    model::Layout layout = pool.layout;
    if (pool.setup && !pool.setup->model.is_moe()) layout.moe_tensor = layout.moe_expert = 1;
    layouts.push_back(pool.afd ? setup.roles[layouts.size()].layout : model::describe(layout));
  }
  // A path differs from one machine to the next.
  const auto name_of = [](const std::string& name) {
    return name.starts_with('/') || name.starts_with('.') || name.ends_with(".json") ||
                   name.ends_with(".yaml")
               ? std::filesystem::path(name).filename().string()
               : name;
  };
  timing::PassLoad prefill{.group_tokens = 2048};
  prefill.add_chunk(0, 2048);
  const timing::PassLoad decode{
      .decode_requests = 16, .decode_context = 16'384, .group_tokens = 16};
  return {fmt::format("{} with {} on {} ({}){}", name_of(setup.model), setup.backend,
                      name_of(setup.hardware), fmt::join(layouts, "; "),
                      plan.image_tokens > 0 ? ", with images" : ""),
          to_ms(plan.deployment.first().make_timer()->pass_time(prefill)),
          to_ms(plan.deployment.serving.make_timer()->pass_time(decode))};
}

Exposure exposure_of(const report::Prediction& prediction, std::size_t first, std::size_t last) {
  const std::vector<report::RequestRecord>& all = prediction.record.requests;
  Exposure sum;
  double count = 0;
  Time from = kNever;
  Time to{};
  for (const report::RequestRecord& request : std::span(all).subspan(first, last - first)) {
    if (!request.completed()) continue;
    sum.input_tokens += request.prompt_tokens;
    sum.output_tokens += request.output_tokens;
    ++count;
    from = std::min(from, request.arrival);
    to = std::max(to, request.end);
  }
  if (to <= from) return {};
  for (const report::RequestRecord& request : all)
    if (request.completed() && request.end > from && request.arrival < to)
      sum.in_flight += to_ms(std::min(request.end, to) - std::max(request.arrival, from));
  // A request is alone however rarely it comes.
  return {sum.input_tokens / count, sum.output_tokens / count,
          std::max(1.0, sum.in_flight / to_ms(to - from) / prediction.setup.roles.back().workers)};
}

std::string describe_range(const Calibration& calibration) {
  std::vector<std::string> parts;
  parts.reserve(kAxes.size());
  for (const Axis& axis : kAxes)
    parts.push_back(
        fmt::format("{}{}{}", axis.before, span_text(extent(calibration, axis)), axis.after));
  return fmt::format("{}, {}, and {}", parts[0], parts[1], parts[2]);
}

void apply_calibration(const config::Scenario& scenario, Plan& plan) {
  const std::optional<std::string>& path = scenario.engine.calibration;
  if (!path) return;
  auto calibration =
      std::make_shared<Calibration>(blaming(scenario, "engine.calibration", Error::Kind::kUsage,
                                            [&] { return read_calibration(*path); }));
  report::Trust& trust = plan.setup.trust;
  const std::string doubt = doubt_of(*calibration, identify(plan));
  if (doubt.empty()) {
    trust.extrapolation.clear();  // the user has measured what the estimator's fit lacked
  } else {
    add_sentence(trust.extrapolation, doubt);
  }
  add_sentence(trust.sentence,
               fmt::format("Corrected by the measurements in {}.",
                           printable(std::filesystem::path(*path).filename().string())));
  const Tokens configured = plan.deployment.first().engine.max_batched_tokens;
  correct(scenario.engine, calibration->corrections, plan);
  const Tokens simulated = plan.deployment.first().engine.max_batched_tokens;
  const std::vector<Tokens>& measured = calibration->max_batched_tokens;
  if (simulated != configured && std::ranges::find(measured, configured) == measured.end())
    add_sentence(trust.extrapolation,
                 fmt::format("The calibration simulates max_batched_tokens {} as {}, by a ratio "
                             "that was fitted at {}.",
                             configured, simulated, fmt::join(measured, " and ")));
  plan.calibration = std::move(calibration);
}

void judge_range(const Calibration& calibration, report::Prediction& prediction) {
  if (!prediction.valid()) return;
  const Exposure exposure = exposure_of(prediction, 0, prediction.record.requests.size());
  std::vector<std::string> outside;
  for (const Axis& axis : kAxes) {
    const auto range = extent(calibration, axis);
    const double value = exposure.*axis.member;
    // Half a unit more, so that the figures differ once they are rounded.
    if (value * kRangeMargin + 0.5 < range.first || value > range.second * kRangeMargin + 0.5)
      outside.push_back(fmt::format("{}{}{} (measured: {})", axis.before, count_text(value),
                                    axis.after, span_text(range)));
  }
  report::Trust& trust = prediction.setup.trust;
  if (!outside.empty())
    add_sentence(trust.extrapolation, fmt::format("Outside the calibration's range, with {}.",
                                                  fmt::join(outside, " and ")));
  if (!trust.factors) return;
  const report::Trust::Factors& own = calibration.intervals;
  trust.factors = trust.extrapolation.empty()
                      ? own
                      : report::Trust::Factors{wider(own.ttft, trust.factors->ttft),
                                               wider(own.tpot, trust.factors->tpot)};
}

}  // namespace servecast::study
