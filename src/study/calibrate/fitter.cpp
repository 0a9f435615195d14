#include "study/calibrate/fitter.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>

#include "study/calibrate/apply.h"
#include "study/runs/threads.h"

namespace servecast::study {
namespace {

using timing::Corrections;

/// Logarithms of factors, and exponents. Those that are shared let a measurement of one part move
/// its kin.
enum Unknown : std::uint8_t {
  kAllPasses,
  kDecode,
  kDecodeExponent,
  kContext,
  kPrefill,
  kPrefillExponent,
  kAllFrontEnd,
  kFrontEnd,
  kFrontEndPerToken,
  kFrontEndExponent,
  kUnknowns,
};

/// How far real deployments lie from the estimator. The priors of speeds have long tails, as a
/// server without CUDA graphs is several times slower.
struct Prior {
  double spread;
  bool has_long_tail = false;
};
constexpr std::array<Prior, kUnknowns> kPriors = {{
    {0.03, true},   // kAllPasses
    {0.025, true},  // kDecode
    {0.026},        // kDecodeExponent
    {0.2},          // kContext
    {0.09, true},   // kPrefill
    {0.05},         // kPrefillExponent
    {0.38},         // kAllFrontEnd
    {0.45},         // kFrontEnd
    {0.85},         // kFrontEndPerToken
    {0.11},         // kFrontEndExponent
}};
constexpr double kWidestSpread = 3;
/// Where its prior is centred: real front ends slow down as clients are added.
constexpr double kUsualClientsExponent = 0.3;

// What the corrections cannot explain of a run, as a logarithm.
constexpr double kTpotNoise = 0.012;
constexpr double kTtftNoise = 0.047;

/// Latency is far from smooth in the token budget, so that is tried in steps.
constexpr auto kBudgets = std::to_array<double>({2, 0.75, 0.5, 0.375, 0.25, 0.125});
constexpr double kBudgetSpread = 1;
constexpr double kCostOfAnotherBudget = 3;

/// What a simulation depends on, and a step that rises above its jitter.
struct Simulated {
  double Corrections::* member;
  double step;
  bool is_exponent = false;

  double of(const Corrections& corrections) const {
    return is_exponent ? corrections.*member : std::log(corrections.*member);
  }
};
constexpr auto kSimulated = std::to_array<Simulated>({
    {&Corrections::decode, 0.15},
    {&Corrections::decode_batch_exponent, 0.06, true},
    {&Corrections::context, 0.3},
    {&Corrections::prefill, 0.15},
    {&Corrections::prefill_tokens_exponent, 0.1, true},
});

constexpr int kMostRefinements = 10;
/// In those steps: the most that one refinement moves, how far slopes hold, and what is too little.
constexpr double kLongestMove = 8;
constexpr double kReachOfSlopes = 2.5;
constexpr double kShortestMove = 0.03;

Corrections corrections_at(const Vector& x, double token_budget) {
  const auto factor = [](double log) {
    return std::clamp(std::exp(log), 1 / kMostCorrection, kMostCorrection);
  };
  const auto exponent = [](double value) {
    return std::clamp(value, -kMostCorrectionExponent, kMostCorrectionExponent);
  };
  return {.decode = factor(x[kAllPasses] + x[kDecode]),
          .decode_batch_exponent = exponent(x[kDecodeExponent]),
          .context = factor(x[kAllPasses] + x[kContext]),
          .prefill = factor(x[kAllPasses] + x[kPrefill]),
          .prefill_tokens_exponent = exponent(x[kPrefillExponent]),
          .front_end = factor(x[kAllFrontEnd] + x[kFrontEnd]),
          .front_end_per_token = factor(x[kAllFrontEnd] + x[kFrontEndPerToken]),
          .front_end_clients_exponent = exponent(kUsualClientsExponent + x[kFrontEndExponent]),
          .token_budget = token_budget};
}

double steps_between(const Corrections& a, const Corrections& b) {
  double steps = 0;
  for (const Simulated& one : kSimulated)
    steps = std::max(steps, std::abs(one.of(a) - one.of(b)) / one.step);
  return steps;
}

double log_ratio(double a, double b) { return a > 0 && b > 0 ? std::log(a / b) : 0; }

double total_cost(const RobustProblem& problem, const Vector& x, double token_budget) {
  const double of_budget =
      std::pow(std::log(token_budget) / kBudgetSpread, 2) + kCostOfAnotherBudget;
  return cost_at(problem, x) + (token_budget == 1 ? 0 : of_budget);
}

}  // namespace

struct CorrectionFitter::Guess {
  Vector x = Vector(kUnknowns);
  double token_budget = 1;
  double cost = 0;

  Corrections corrections() const { return corrections_at(x, token_budget); }
};

/// Of the logarithms of each place's latencies, along each of `kSimulated`.
struct CorrectionFitter::Slopes {
  Corrections at;
  std::array<std::vector<Latency>, kSimulated.size()> along{};
};

std::vector<Latency> CorrectionFitter::simulate_at(const Corrections& corrections, Places places) {
  Vector key = {corrections.token_budget};
  for (const Simulated& one : kSimulated) key.push_back(corrections.*one.member);
  std::vector<std::vector<Latency>>& known = simulated_[key];
  known.resize(replicas_.size());
  std::vector<std::size_t> missing;  // the places of a replica are adjacent
  for (const Place& place : places)
    if (known[place.replica].empty() && (missing.empty() || missing.back() != place.replica))
      missing.push_back(place.replica);
  progress_("calibrating", 0);
  on_threads(missing.size(), threads_, progress_, [&](std::size_t index, const Progress& check) {
    known[missing[index]] = replicas_[missing[index]].latencies(corrections, check);
  });
  std::vector<Latency> found;
  for (const Place& place : places) found.push_back(known[place.replica][place.point]);
  return found;
}

Latency CorrectionFitter::with_front_end(Latency latency, const Corrections& corrections,
                                         Place place) const {
  const Replica& replica = replicas_[place.replica];
  const timing::FrontEnd front_end =
      timing::corrected(replica.plan().front_end, corrections, clients_per_worker(replica.plan()));
  latency.ttft_ms += front_end.base_ms + front_end.per_prompt_token_ms *
                                             replica.points()[place.point].exposure.input_tokens;
  return latency;
}

std::vector<Latency> CorrectionFitter::predict(const Corrections& corrections, Places places) {
  std::vector<Latency> found = simulate_at(corrections, places);
  for (std::size_t i = 0; i < found.size(); ++i)
    found[i] = with_front_end(found[i], corrections, places[i]);
  return found;
}

CorrectionFitter::Slopes CorrectionFitter::slopes_at(const Guess& guess, Places places) {
  Slopes slopes{guess.corrections()};
  const std::vector<Latency> here = simulate_at(slopes.at, places);
  for (std::size_t j = 0; j < kSimulated.size(); ++j) {
    const Simulated& one = kSimulated.at(j);
    Corrections moved = slopes.at;
    const double value = one.of(moved) + one.step;
    moved.*one.member = one.is_exponent ? value : std::exp(value);
    const std::vector<Latency> there = simulate_at(moved, places);
    for (std::size_t i = 0; i < here.size(); ++i)
      slopes.along.at(j).push_back({log_ratio(there[i].ttft_ms, here[i].ttft_ms) / one.step,
                                    log_ratio(there[i].tpot_ms, here[i].tpot_ms) / one.step});
  }
  return slopes;
}

/// It is exact at `guess`, and needs no simulation elsewhere.
RobustProblem CorrectionFitter::problem_around(const Guess& guess, const Slopes& slopes,
                                               Places places) {
  RobustProblem problem{.smoothing = 1};
  problem.residuals = [this, &slopes, places, from = guess.corrections(),
                       here = simulate_at(guess.corrections(), places)](const Vector& x) {
    const Corrections to = corrections_at(x, from.token_budget);
    Vector residuals;
    for (std::size_t i = 0; i < places.size(); ++i) {
      Latency change;
      for (std::size_t j = 0; j < kSimulated.size(); ++j) {
        const double move = kSimulated.at(j).of(to) - kSimulated.at(j).of(from);
        change.ttft_ms += slopes.along.at(j)[i].ttft_ms * move;
        change.tpot_ms += slopes.along.at(j)[i].tpot_ms * move;
      }
      const Latency there = with_front_end(
          {here[i].ttft_ms * std::exp(change.ttft_ms), here[i].tpot_ms * std::exp(change.tpot_ms)},
          to, places[i]);
      const Replica& replica = replicas_[places[i].replica];
      const Latency& measured = replica.points()[places[i].point].measured;
      residuals.push_back(log_ratio(there.ttft_ms, measured.ttft_ms) / kTtftNoise);
      residuals.push_back(log_ratio(there.tpot_ms, measured.tpot_ms) / kTpotNoise);
    }
    for (std::size_t j = 0; j < kUnknowns; ++j)
      residuals.push_back(kPriors.at(j).has_long_tail ? x[j] / kPriors.at(j).spread : 0);
    return residuals;
  };
  // With a weight of 2 a small residual costs its square, as an unknown does.
  problem.weights.assign(2 * places.size() + kUnknowns, 2);
  for (const Prior& prior : kPriors)
    problem.spreads.push_back(prior.has_long_tail ? kWidestSpread : prior.spread);
  return problem;
}

CorrectionFitter::Guess CorrectionFitter::refine(Guess guess, Slopes slopes, Places places) {
  const auto judge = [&](Guess& one) {
    one.cost = total_cost(problem_around(one, slopes, places), one.x, one.token_budget);
  };
  judge(guess);
  for (int round = 0; round < kMostRefinements; ++round) {
    if (steps_between(guess.corrections(), slopes.at) > kReachOfSlopes)
      slopes = slopes_at(guess, places);
    const Guess aim{minimize(problem_around(guess, slopes, places), guess.x), guess.token_budget};
    const double steps = steps_between(guess.corrections(), aim.corrections());
    Guess next = guess;
    for (const double share : {1.0, 0.4}) {
      const double part = share * kLongestMove / std::max(steps, kLongestMove);
      for (std::size_t j = 0; j < kUnknowns; ++j) next.x[j] = std::lerp(guess.x[j], aim.x[j], part);
      judge(next);
      if (next.cost < guess.cost) break;
    }
    if (next.cost >= guess.cost) break;
    guess = next;
    if (steps < kShortestMove) break;
  }
  return guess;
}

Corrections CorrectionFitter::fit(Places places) {
  const Slopes first = slopes_at({}, places);
  const Guess as_configured = refine({}, first, places);
  // Unless the estimator is far off, other budgets are tried where every fit tries them.
  const bool is_near = steps_between(as_configured.corrections(), first.at) <= kLongestMove;
  const Guess start = is_near ? Guess{} : as_configured;
  const Slopes slopes = is_near ? first : slopes_at(start, places);
  Guess hope{.cost = as_configured.cost};
  for (const double budget : kBudgets) {
    const RobustProblem problem = problem_around({start.x, budget}, slopes, places);
    const double cost = total_cost(problem, minimize(problem, start.x), budget);
    if (cost < hope.cost) hope = {start.x, budget, cost};
  }
  if (hope.token_budget == 1) return as_configured.corrections();
  const Guess other = refine(hope, slopes_at(hope, places), places);
  return (other.cost < as_configured.cost ? other : as_configured).corrections();
}

}  // namespace servecast::study
