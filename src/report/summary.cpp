#include "report/summary.h"

#include <algorithm>

#include "report/fleet.h"
#include "report/latencies.h"
#include "workload/agents/agent_log.h"

namespace servecast::report {
namespace {

bool within(double value_ms, const std::optional<double>& bound_ms) {
  return !bound_ms || value_ms <= *bound_ms;
}

bool meets(const RequestRecord& request, const Sla& sla) {
  if (request.output_tokens == 0)
    return sla.e2e_ms && to_ms(request.end - request.arrival) <= *sla.e2e_ms;
  return within(ttft_ms(request), sla.ttft_ms) && within(e2e_latency_ms(request), sla.e2e_ms) &&
         (request.output_tokens < 2 || within(tpot_ms(request), sla.itl_ms));
}

void count_if_good(Goodput& good, const RequestRecord& request, const Setup& setup) {
  if (!is_good(request, setup)) return;
  ++good.requests;
  good.output_tokens += request.output_tokens;
}

std::optional<Goodput> count_good(const RunRecord& record, const Setup& setup) {
  const auto has_sla = [](const RequestClass& named) { return named.sla.has_value(); };
  if (!setup.sla && std::ranges::none_of(setup.classes, has_sla)) return std::nullopt;
  Goodput good;
  for (const RequestRecord& request : record.requests) count_if_good(good, request, setup);
  return good;
}

void count_requests(Summary& summary, const RunRecord& record) {
  Time first_arrival = kNever;
  Time last_completion{};
  for (std::size_t id = 0; id < record.requests.size(); ++id) {
    const RequestRecord& request = record.requests[id];
    if (request.completed()) {
      ++summary.completed;
      summary.cut_short += request.output_tokens < request.requested_output ? 1 : 0;
      summary.input_tokens += request.prompt_tokens;
      summary.output_tokens += request.output_tokens;
      const Tokens decode_reuse = record.handoffs.empty() ? 0 : record.handoffs[id].decode_reuse;
      summary.reused_tokens += std::max(request.most_reuse, decode_reuse);
      summary.first_reused_tokens += request.first_reuse;
      const TierReuse tiers = record.tiers_of(id);
      summary.host_reused_tokens += tiers.from_host - tiers.from_storage;
      summary.storage_reused_tokens += tiers.from_storage;
      first_arrival = std::min(first_arrival, request.arrival);
      last_completion = std::max(last_completion, request.end);
    } else if (request.end == kNever) {
      ++summary.unfinished;
    } else if (request.reason != workload::Reason::kNone) {
      ++summary.rejected;
    } else if (request.status == workload::Status::kCanceled) {
      ++summary.canceled;
    }
  }
  summary.requests = std::ssize(record.requests);
  const bool is_timed = record.agents && record.agents->profile && summary.completed > 0;
  summary.duration_ms = to_ms(last_completion - (is_timed ? first_arrival : Time{}));
  if (summary.rejected > 0) summary.rejections = count_rejections(record.requests);
}

void count_preemptions(Summary& summary, const RunRecord& record) {
  std::optional<workload::RequestId> previous;
  for (const Setback& setback : record.setbacks) {
    if (setback.kind != Setback::Kind::kPreemption) continue;
    ++summary.preemptions;
    if (previous != setback.request) ++summary.preempted_requests;
    previous = setback.request;
  }
}

template <typename Latency>
Distribution describe_over(const std::vector<RequestRecord>& requests, Tokens least_output,
                           Latency latency_ms, std::vector<double>& samples) {
  samples.clear();
  for (const RequestRecord& request : requests) {
    if (request.completed() && request.output_tokens >= least_output)
      samples.push_back(latency_ms(request));
  }
  return describe(samples);
}

void describe_latencies(Summary& summary, const RunRecord& record) {
  std::vector<double> samples;
  samples.reserve(summary.completed);
  summary.ttft_ms = describe_over(record.requests, 1, ttft_ms, samples);
  summary.e2e_latency_ms = describe_over(record.requests, 1, e2e_latency_ms, samples);
  summary.ttst_ms = describe_over(record.requests, 2, ttst_ms, samples);
  summary.tpot_ms = describe_over(record.requests, 2, tpot_ms, samples);
  summary.itl_ms = record.itl_ms;
  summary.user_throughput = record.user_throughput;
}

ClassSummary summarize_class(const Setup& setup, std::size_t policy_class,
                             const std::vector<RequestRecord>& requests) {
  ClassSummary summary;
  Goodput good;
  for (const RequestRecord& request : requests) {
    ++summary.requests;
    summary.completed += request.completed() ? 1 : 0;
    summary.rejected += request.reason != workload::Reason::kNone ? 1 : 0;
    summary.judged +=
        request.end != kNever && request.status != workload::Status::kCanceled ? 1 : 0;
    summary.output_tokens += request.completed() ? request.output_tokens : 0;
    count_if_good(good, request, setup);
  }
  if (setup.sla_of(policy_class)) summary.goodput = good;
  std::vector<double> samples;
  summary.ttft_ms = describe_over(requests, 1, ttft_ms, samples);
  summary.e2e_latency_ms = describe_over(requests, 1, e2e_latency_ms, samples);
  summary.tpot_ms = describe_over(requests, 2, tpot_ms, samples);
  return summary;
}

std::vector<ClassSummary> summarize_classes(const Setup& setup, const RunRecord& record) {
  std::vector<std::vector<RequestRecord>> members(setup.classes.size());
  for (const RequestRecord& request : record.requests)
    if (request.policy_class > 0) members.at(request.policy_class - 1).push_back(request);
  std::vector<ClassSummary> classes;
  classes.reserve(members.size());
  for (const std::vector<RequestRecord>& requests : members)
    classes.push_back(summarize_class(setup, classes.size() + 1, requests));
  return classes;
}

}  // namespace

bool is_good(const RequestRecord& request, const Setup& setup) {
  const std::optional<Sla>& sla = setup.sla_of(request.policy_class);
  return request.completed() && (!sla || meets(request, *sla));
}

std::vector<Rejections> count_rejections(const std::vector<RequestRecord>& requests) {
  std::vector<Rejections> all;
  for (const RequestRecord& request : requests) {
    if (request.reason == workload::Reason::kNone) continue;
    const auto found = std::ranges::find(all, request.reason, &Rejections::reason);
    Rejections& group = found != all.end() ? *found : all.emplace_back(request.reason);
    ++group.requests;
    group.longest_prompt = std::max(group.longest_prompt, request.prompt_tokens);
    group.longest_sequence =
        std::max(group.longest_sequence, request.prompt_tokens + request.requested_output);
  }
  std::ranges::sort(all, std::ranges::greater{}, &Rejections::requests);
  return all;
}

double worker_seconds(const Role& role, const RunRecord& record) {
  double ms = role.workers * to_ms(record.end);
  for (const cluster::WorkerChange& change : record.worker_changes) {
    if (change.role == role.kind && change.at < record.end)
      ms += change.added() * to_ms(record.end - change.at);
  }
  return ms / 1000;
}

Summary summarize(const Setup& setup, const RunRecord& record) {
  Summary summary;
  count_requests(summary, record);
  count_preemptions(summary, record);
  describe_latencies(summary, record);
  for (const Role& role : setup.roles)
    summary.gpu_hours += worker_seconds(role, record) * role.gpus_per_worker / 3600;
  if (setup.encoders) summary.gpu_hours += setup.encoders->gpus() * to_ms(record.end) / 3.6e6;
  summary.mean_gpus = record.scaling.empty() || record.end == Time{}
                          ? setup.total_gpus()
                          : summary.gpu_hours * 3.6e6 / to_ms(record.end);
  summary.goodput = count_good(record, setup);
  if (!setup.classes.empty()) summary.classes = summarize_classes(setup, record);
  if (record.agents) summary.plays = summarize_plays(*record.agents);
  if (setup.open_loop) summary.overload = find_overload(record);
  // A queue that an outage left says nothing of what the workers sustain.
  if (summary.overload && 4 * arrivals_in_outages(setup, record) >= 3 * summary.overload->backlog)
    summary.overload.reset();
  return summary;
}

}  // namespace servecast::report
