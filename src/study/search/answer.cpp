#include "study/search/answer.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <set>

#include "report/figures.h"
#include "report/limits.h"
#include "study/runs/lasting.h"
#include "study/runs/results.h"
#include "study/search/misses.h"

namespace servecast::study {
namespace {

using report::counted;
using report::Page;
using report::rounded;
using report::time_span;
using Style = Page::Style;

constexpr std::size_t kMostRanked = 5;
constexpr std::size_t kMostOfFront = 12;

std::string count_of(double candidates) {
  return candidates < 1e15 ? report::grouped(std::llround(candidates))
                           : fmt::format("{:.3g}", candidates);
}

std::string describe_score(const Recommendation& recommendation, const Candidate& candidate) {
  std::string gpus = counted(candidate.gpus, "GPU");
  if (recommendation.is_elastic && recommendation.sizes_fleet)
    return fmt::format("{} on average, starting with {}",
                       recommendation.target == "min_gpus"
                           ? rounded(-candidate.score) + " GPUs"
                           : report::dollars(-candidate.score) + " an hour",
                       gpus);
  if (recommendation.target == "min_gpus") return gpus;
  if (recommendation.sizes_fleet)
    return fmt::format("{} at {} an hour", gpus, report::dollars(candidate.cost));
  if (recommendation.score_is_latency)
    return fmt::format("{} {} on {}", recommendation.score_label, time_span(-candidate.score),
                       gpus);
  return fmt::format("{} {} on {}", rounded(candidate.score), recommendation.score_label, gpus);
}

/// The best of each mode and hardware, best first.
std::vector<const Candidate*> best_of_each_kind(const Recommendation& recommendation) {
  std::vector<const Candidate*> best;
  std::set<std::pair<std::string, std::string>> seen;
  for (const std::size_t index : recommendation.selected) {
    const Candidate& candidate = recommendation.candidates[index];
    if (candidate.is_unconfirmed && !recommendation.best().is_unconfirmed) break;
    if (seen.emplace(candidate.mode, candidate.hardware).second) best.push_back(&candidate);
  }
  return best;
}

/// Those of the space of which no candidate is known to hold.
std::vector<ModeOnHardware> kinds_without_best(const Recommendation& recommendation) {
  std::vector<ModeOnHardware> kinds = recommendation.kinds;
  for (const Candidate* best : best_of_each_kind(recommendation))
    std::erase_if(kinds, [&](const ModeOnHardware& kind) { return kind.has(*best); });
  return kinds;
}

/// How one kind differs from another: `disaggregated`, `h100_sxm` or both.
std::string kind_of(const auto& own, const auto& other) {
  if (own.hardware == other.hardware) return own.mode;
  return own.mode == other.mode ? own.hardware : fmt::format("{} on {}", own.mode, own.hardware);
}

void add_winner(const Recommendation& recommendation, Page& page) {
  const std::vector<const Candidate*> kinds = best_of_each_kind(recommendation);
  if (kinds.empty() || recommendation.kinds.size() < 2) return;
  const Candidate& first = *kinds[0];
  if (kinds.size() == 1) {
    std::vector<std::string> others;
    for (const ModeOnHardware& kind : kinds_without_best(recommendation))
      others.push_back(kind_of(kind, first));
    page.headline(fmt::format("Nothing feasible was found for {}.", fmt::join(others, " or ")));
    return;
  }
  const Candidate& second = *kinds[1];
  const std::string score = describe_score(recommendation, second);
  const std::string_view verb = recommendation.sizes_fleet ? "needs" : "gives";
  page.headline(second.is_close
                    ? fmt::format("Too close to call between {} and {}, which {} {}.",
                                  kind_of(first, second), kind_of(second, first), verb, score)
                    : fmt::format("The winner is {}; {} {} {} at best.", kind_of(first, second),
                                  kind_of(second, first), verb, score));
}

std::string describe_split(const Candidate& candidate) {
  const std::vector<report::Role>& roles = candidate.setup.roles;
  if (roles.size() < 2 || !candidate.scenario) return "";
  const auto gpus = [](const report::Role& role) { return role.workers * role.gpus_per_worker; };
  const std::optional<double>& link =
      candidate.scenario->engine.kv_transfer.bandwidth_gb_per_second;
  return fmt::format("; P:D is {}:{} in GPUs, and KV moves {}", gpus(roles.front()),
                     gpus(roles.back()),
                     link ? fmt::format("at {:g} GB/s per GPU", *link) : "in no time");
}

void add_deployment(const Candidate& candidate, Page& page) {
  page.entry("Deployment", fmt::format("{} as {}{}", candidate.setup.model, candidate.layout(),
                                       describe_split(candidate)));
  if (!candidate.settings.empty())
    page.entry("", fmt::to_string(fmt::join(candidate.settings, ", ")));
}

std::string why_no_best(const Recommendation& recommendation, const ModeOnHardware& kind) {
  const auto is_waiting = [&](const Candidate& candidate) {
    return kind.has(candidate) && candidate.is_unconfirmed;
  };
  if (std::ranges::any_of(recommendation.candidates, is_waiting))
    return "none has had its longer run";
  const Candidate* nearest = nearest_miss(recommendation, &kind);
  if (nearest == nullptr) return fmt::format("none on {} had a full run", kind.hardware);
  return fmt::format("none was found; the nearest is {}, as {}: {}", counted(nearest->gpus, "GPU"),
                     nearest->layout(), nearest->reason);
}

void add_best_of_each(const Recommendation& recommendation, Page& page) {
  std::vector<std::string> lines;
  for (const Candidate* best : best_of_each_kind(recommendation))
    lines.push_back(fmt::format("{}: {}, as {}{}", best->mode,
                                describe_score(recommendation, *best), best->layout(),
                                describe_split(*best)));
  for (const ModeOnHardware& kind : kinds_without_best(recommendation))
    lines.push_back(fmt::format("{}: {}", kind.mode, why_no_best(recommendation, kind)));
  page.list("Best of each", lines);
}

void add_best(const Recommendation& recommendation, Page& page) {
  const Candidate& best = recommendation.best();
  const Metrics& metrics = best.outcome.metrics;
  add_deployment(best, page);
  if (!recommendation.limits.empty())
    page.entry("Holds", describe_reached(best.outcome, recommendation.limits));
  if (!recommendation.headroom.empty()) page.entry("Headroom", recommendation.headroom);
  if (const Candidate* next = next_smaller(recommendation))
    page.entry("Next smaller", fmt::format("{}, as {}: {}.", describe_score(recommendation, *next),
                                           next->layout(), next->reason));
  if (const std::string cost = describe_cost(best.outcome); !cost.empty()) page.entry("Cost", cost);
  const double tokens = metrics["output_throughput_tok_s"];
  page.entry("Throughput", fmt::format("{} requests/s, {} output tokens/s ({} per GPU)",
                                       rounded(metrics["request_throughput_rps"]), rounded(tokens),
                                       rounded(tokens / metrics.mean_gpus())));
  if (const std::optional<double> good = metrics.find("goodput_completed_requests"))
    page.entry("Goodput",
               report::percent(*good / metrics["num_requests"]) + " of requests meet the SLA");
  page.gap();
  add_latencies(page, best.outcome);
  page.gap();
  if (recommendation.kinds.size() > 1) add_best_of_each(recommendation, page);
}

/// The ranks to list: of a front, evenly spread; else the best of each of the best layouts.
std::vector<std::size_t> ranks_to_show(const Recommendation& recommendation) {
  const std::size_t count = recommendation.selected.size();
  std::vector<std::size_t> ranks;
  if (recommendation.is_pareto()) {
    const std::size_t shown = std::min(count, kMostOfFront);
    for (std::size_t i = 0; i < shown; ++i)
      ranks.push_back(i * (count - 1) / std::max<std::size_t>(shown - 1, 1));
    return ranks;
  }
  const std::vector<const Candidate*> kinds = best_of_each_kind(recommendation);
  std::set<std::string> layouts;
  for (std::size_t rank = 0; rank < count; ++rank) {
    const Candidate& candidate = recommendation.candidates[recommendation.selected[rank]];
    const bool is_new = layouts.insert(candidate.layout()).second || count <= kMostRanked;
    if ((is_new && ranks.size() < kMostRanked) || std::ranges::count(kinds, &candidate) > 0)
      ranks.push_back(rank);
  }
  return ranks;
}

std::pair<std::string, std::string> figure_of(const Recommendation& recommendation,
                                              const Candidate& candidate) {
  const Metrics& metrics = candidate.outcome.metrics;
  if (recommendation.is_pareto()) return {"tok/s/user", rounded(candidate.per_user)};
  if (recommendation.score_is_latency) return {"score", time_span(-candidate.score)};
  if (!recommendation.sizes_fleet) return {"score", rounded(candidate.score)};
  if (const std::optional<double> price = metrics.find("dollars_per_hour"))
    return {"an hour", report::dollars(*price)};
  return {"mean TTFT", time_span(metrics["mean_ttft_ms"])};
}

void add_ranking(const Recommendation& recommendation, Page& page) {
  if (recommendation.selected.size() < 2 && !recommendation.is_pareto()) return;
  const std::array<std::string, 5> titles = {"GPUs", "tok/s/GPU",
                                             figure_of(recommendation, recommendation.best()).first,
                                             "p99 TTFT", "p99 TPOT"};
  page.gap();
  page.row("Rank", titles, "", Style::kFaint);
  for (const std::size_t rank : ranks_to_show(recommendation)) {
    const Candidate& candidate = recommendation.candidates[recommendation.selected[rank]];
    const Metrics& metrics = candidate.outcome.metrics;
    const double per_gpu = recommendation.is_pareto()
                               ? candidate.score
                               : metrics["output_throughput_tok_s"] / metrics.mean_gpus();
    const std::array cells = {report::grouped(candidate.gpus), rounded(per_gpu),
                              figure_of(recommendation, candidate).second,
                              time_span(metrics["p99_ttft_ms"]), time_span(metrics["p99_tpot_ms"])};
    const std::string_view remark = candidate.is_close ? "close to the best" : "";
    page.row(std::to_string(rank + 1), cells, candidate.is_unconfirmed ? "may not last" : remark);
    page.entry("", candidate.settings.empty() ? candidate.layout()
                                              : fmt::format("{}; {}", candidate.layout(),
                                                            fmt::join(candidate.settings, ", ")));
  }
}

void add_coverage(const Recommendation& recommendation, Page& page) {
  const Coverage& coverage = recommendation.coverage;
  std::string text =
      fmt::format("{} candidate{} of up to {}; {} had a full run.", count_of(coverage.size),
                  coverage.size == 1 ? "" : "s", counted(coverage.max_gpus, "GPU"),
                  report::grouped(coverage.full_runs));
  std::vector<std::string> reasons;
  for (const auto& [reason, count] : ruled_out(coverage))
    reasons.push_back(fmt::format("{} {}", count_of(count), reason));
  if (!reasons.empty()) text += fmt::format(" Of the rest, {}.", fmt::join(reasons, "; "));
  page.entry("Searched", text);
  if (!recommendation.selected.empty() && !recommendation.router_advice.empty())
    page.entry("", recommendation.router_advice);
}

/// Of a search that found nothing.
std::vector<std::string> explanations(const Recommendation& recommendation) {
  std::vector<std::string> texts = recommendation.obstacles;
  const Candidate* nearest = featured(recommendation);
  if (nearest == nullptr || recommendation.is_over_context) return texts;
  texts.push_back(fmt::format("Nearest: {}, as {}: {}.", counted(nearest->gpus, "GPU"),
                              nearest->layout(), nearest->reason));
  std::vector<std::string> reachable;
  for (std::size_t i = 0; i < nearest->outcome.reached_ms.size(); ++i) {
    Limit limit = recommendation.limits[i];
    double ms = nearest->outcome.reached_ms[i];
    if (!nearest->lasting.reached_ms.empty()) ms = std::max(ms, nearest->lasting.reached_ms[i]);
    if (std::isinf(ms)) return texts;
    const double unit = std::pow(10, std::max(std::floor(std::log10(ms)) - 2, 0.0));
    if (ms > limit.bound_ms) limit.bound_ms = std::ceil(ms / unit) * unit;
    reachable.push_back(fmt::format("--slo '{}'", limit.text()));
  }
  const bool keeps_up = nearest->outcome.overload == 0 && nearest->lasting.overload == 0;
  const bool is_sure = !recommendation.interrupted && !broke_off(nearest->lasting);
  if (keeps_up && is_sure && nearest->category == "sla_constraint" && !reachable.empty())
    texts.push_back(fmt::format("It would hold {}.", fmt::join(reachable, " ")));
  if (recommendation.obstacles.empty() && !recommendation.router_advice.empty())
    texts.push_back(recommendation.router_advice);
  if (!recommendation.interrupted && recommendation.obstacles.empty() &&
      2 * nearest->gpus > recommendation.coverage.max_gpus)
    texts.emplace_back("More GPUs may help: raise --max-gpus.");
  return texts;
}

/// Whether the load lasts on `shown`, if that is in doubt.
std::string doubt_about(const Candidate& shown) {
  if (!shown.is_unconfirmed || broke_off(shown.lasting))
    return doubt_of(shown.outcome, shown.lasting);
  return "This has had no longer run, so it may be overloaded if the load lasts.";
}

}  // namespace

const Candidate* featured(const Recommendation& recommendation) {
  return recommendation.selected.empty() ? nearest_miss(recommendation) : &recommendation.best();
}

std::vector<std::string> warnings(const Recommendation& recommendation) {
  const Candidate* shown = featured(recommendation);
  std::vector<std::string> all = shown ? warnings_of(shown->outcome) : std::vector<std::string>{};
  if (shown != nullptr)
    if (std::string doubt = doubt_about(*shown); !doubt.empty()) all.push_back(std::move(doubt));
  all.insert(all.end(), recommendation.warnings.begin(), recommendation.warnings.end());
  const auto doubtful = std::ranges::count_if(recommendation.candidates, [&](const Candidate& one) {
    return one.is_unconfirmed && !recommendation.best().is_unconfirmed &&
           (recommendation.is_pareto() || one.score > recommendation.best().score);
  });
  if (doubtful > 0)
    all.push_back(fmt::format("Passed over for want of a whole longer run: {} that may be better.",
                              counted(doubtful, "candidate")));
  const auto broke = [](const Candidate& candidate) {
    return !candidate.is_feasible() && candidate.status != "infeasible";
  };
  const auto first = std::ranges::find_if(recommendation.candidates, broke);
  if (first != recommendation.candidates.end() && !recommendation.selected.empty())
    all.push_back(
        fmt::format("{} could not be run, such as {}: {}",
                    counted(std::ranges::count_if(recommendation.candidates, broke), "candidate"),
                    first->layout(), first->reason));
  return all;
}

std::vector<std::pair<std::string, double>> ruled_out(const Coverage& coverage) {
  const double repeats =
      coverage.short_runs > 0 ? 0 : std::min<double>(coverage.repeats, coverage.unvisited());
  std::vector<std::pair<std::string, double>> reasons = {
      {"have a layout that is illegal or too small for the weights and one context",
       coverage.without_room},
      {"cannot win even at their roofline", coverage.out_of_bounds},
      {"fell behind in a short run", coverage.short_only},
      {"differ from another only in keys without effect", repeats},
      {coverage.is_guided ? "were ranked lower by estimates or by the runs of their neighbours"
                          : "were not reached",
       coverage.unvisited() - repeats}};
  std::erase_if(reasons, [](const auto& reason) { return reason.second == 0; });
  return reasons;
}

std::string verdict(const Recommendation& recommendation) {
  const std::string_view so_far = recommendation.interrupted ? "Interrupted. So far: " : "";
  if (recommendation.selected.empty()) {
    const Candidate* nearest = featured(recommendation);
    const bool has_run = nearest != nullptr && !nearest->outcome.summary.empty();
    return fmt::format("{}No deployment of up to {} was found that {}.", so_far,
                       counted(recommendation.coverage.max_gpus, "GPU"),
                       has_run ? "holds the limits" : "runs");
  }
  const Candidate& best = recommendation.best();
  if (!recommendation.is_pareto())
    return fmt::format("{}{}: {}, as {}.", so_far, recommendation.sizes_fleet ? "Deploy" : "Best",
                       describe_score(recommendation, best), best.layout());
  const Candidate& fastest = recommendation.candidates[recommendation.selected.back()];
  return fmt::format(
      "{}The front has {}: from {} tokens/s per GPU at {} per user, to {} per GPU at {} per user.",
      so_far, counted(std::ssize(recommendation.selected), "deployment"), rounded(best.score),
      rounded(best.per_user), rounded(fastest.score), rounded(fastest.per_user));
}

std::string why_nothing(const Recommendation& recommendation) {
  std::vector<std::string> texts = explanations(recommendation);
  texts.insert(texts.begin(), verdict(recommendation));
  const Candidate* nearest = featured(recommendation);
  if (nearest != nullptr && !recommendation.is_over_context &&
      nearest->outcome.metrics["rejected_requests"] > 0)
    texts.push_back(warnings_of(nearest->outcome).front());
  return fmt::to_string(fmt::join(texts, " "));
}

void write_answer(const Recommendation& recommendation, Page& page) {
  const bool has_best = !recommendation.selected.empty();
  page.headline(verdict(recommendation), has_best ? Style::kStrong : Style::kAlert);
  if (!recommendation.is_pareto()) add_winner(recommendation, page);
  page.gap();
  if (!has_best) page.list("Why", explanations(recommendation));
  page.list("Warnings", warnings(recommendation), Style::kAlert);
  page.gap();
  if (has_best && !recommendation.is_pareto()) add_best(recommendation, page);
  if (has_best) add_ranking(recommendation, page);
  page.gap();
  add_coverage(recommendation, page);
  const Candidate* shown = featured(recommendation);
  if (shown == nullptr || !shown->scenario) return;
  page.entry("Timing", describe_trust(shown->setup.trust));
  page.entry("Traffic", shown->setup.traffic);
  std::vector<std::string> notes = shown->setup.notes;
  if (recommendation.is_over_context && !notes.empty())
    notes.insert(notes.begin(), fmt::format("These are of one candidate, {}.", shown->layout()));
  page.list("Notes", notes);
}

}  // namespace servecast::study
