#include "scaling/pool_model.h"

#include <algorithm>
#include <cmath>
#include <ranges>

namespace servecast::scaling {
namespace {

using engine::Role;

/// Of what earlier ticks saw.
constexpr double kKept = 0.9;

double ratio(double part, double whole) { return whole > 0 ? part / whole : 0; }

}  // namespace

PoolModel::PoolModel(const Settings& settings, const PoolLimits& limits)
    : limits_(limits),
      most_ttft_ms_(settings.ttft_ms),
      most_itl_ms_(settings.itl_ms),
      time_(settings.keys, limits.role) {}

void PoolModel::learn(const Reading& reading) {
  if (reading.work.steps == 0 && reading.prefills.empty()) return;
  for (const auto sum : {&Work::steps, &Work::prefill_tokens, &Work::reused_tokens, &Work::decodes,
                         &Work::accepted_drafts})
    work_.*sum = kKept * work_.*sum + reading.work.*sum;
  decode_requests_ *= kKept;
  decode_kv_tokens_ *= kKept;
  for (const Step& step : reading.prefills) time_.add(step);
  for (const Step& step : reading.latest) {
    decode_requests_ += step.decode_requests;
    decode_kv_tokens_ += step.decode_kv_tokens;
    if (step.prefill_tokens == 0) time_.add(step);  // others come among `prefills` as they end
  }
  time_.refit();
}

double PoolModel::ttft_ms(double prompt, double queued, double decode_kv) const {
  const double tokens = std::max(1.0, (prompt + queued) * (1 - hit_rate()));
  const double whole_chunks = std::ceil(tokens / limits_.max_batched_tokens) - 1;
  const auto chunk_ms = [&](double chunk) {
    return time_.ms({.prefill_tokens = chunk, .decode_kv_tokens = decode_kv});
  };
  return whole_chunks * chunk_ms(limits_.max_batched_tokens) +
         chunk_ms(tokens - whole_chunks * limits_.max_batched_tokens);
}

double PoolModel::itl_ms(double decode_kv) const {
  const double request_kv = ratio(decode_kv_tokens_, decode_requests_);
  const Step step{.prefill_tokens = ratio(work_.prefill_tokens, work_.steps),
                  .decode_requests = ratio(decode_kv, request_kv) + 1,
                  .decode_kv_tokens = decode_kv + request_kv};
  return time_.ms(step) / accept_length();
}

double PoolModel::requests_per_second(const Demand& demand) const {
  const double ms_per_second = 1000.0 * limits_.ranks_per_worker;
  if (limits_.role == Role::kPrefill) return ms_per_second / ttft_ms(demand.input_tokens, 0, 0);
  const auto meets_sla = [&](int batch) {
    const Step step = steady_step(demand, batch);
    if (step.decode_kv_tokens > limits_.kv_tokens ||
        step.prefill_tokens > limits_.max_batched_tokens ||
        time_.ms(step) / accept_length() > most_itl_ms_)
      return false;
    const double queued = step.prefill_tokens / (1 - hit_rate());
    return limits_.role == Role::kDecode ||
           ttft_ms(demand.input_tokens, queued, step.decode_kv_tokens) <= most_ttft_ms_;
  };
  const auto larger =
      std::views::iota(2, static_cast<int>(std::min(limits_.max_sequences, 1e9)) + 1);
  const double batch = 1 + (std::ranges::partition_point(larger, meets_sla) - larger.begin());
  const double steps = std::max(1.0, demand.output_tokens / accept_length());
  return ms_per_second * batch / (steps * time_.ms(steady_step(demand, batch)));
}

double PoolModel::hit_rate() const {
  constexpr double kHighest = 0.95;
  return std::min(kHighest, ratio(work_.reused_tokens, work_.reused_tokens + work_.prefill_tokens));
}

double PoolModel::accept_length() const { return 1 + ratio(work_.accepted_drafts, work_.decodes); }

// As many requests enter as leave.
Step PoolModel::steady_step(const Demand& demand, double batch) const {
  const double entering = batch / std::max(1.0, demand.output_tokens / accept_length());
  const double computed = limits_.role == Role::kDecode ? 0 : 1 - hit_rate();
  return {.prefill_tokens = entering * demand.input_tokens * computed,
          .decode_requests = batch,
          .decode_kv_tokens = batch * (demand.input_tokens + demand.output_tokens / 2)};
}

}  // namespace servecast::scaling
