#pragma once

#include <algorithm>
#include <string>
#include <utility>
#include <vector>

#include "report/prediction.h"

namespace servecast::report {

inline Time at_ms(double ms) { return Time(from_ms(ms)); }

inline RequestRecord in_flight(double arrival_ms) {
  return {.arrival = at_ms(arrival_ms), .prompt_tokens = 300, .requested_output = 11};
}

/// Takes 40 ms from admission to its first token, then 10 ms for each of ten more.
inline RequestRecord served(double arrival_ms, double admission_ms) {
  RequestRecord request = in_flight(arrival_ms);
  request.first_admission = at_ms(admission_ms);
  request.first_token = at_ms(admission_ms + 40);
  request.second_token = at_ms(admission_ms + 50);
  request.last_token = request.end = at_ms(admission_ms + 140);
  request.output_tokens = 11;
  return request;
}

inline RequestRecord rejected(double arrival_ms, Tokens prompt_tokens) {
  RequestRecord request = in_flight(arrival_ms);
  request.prompt_tokens = prompt_tokens;
  request.end = request.arrival;
  request.status = workload::Status::kRejected;
  request.reason = workload::Reason::kOverContext;
  return request;
}

inline std::vector<double> evenly(int count, double gap_ms) {
  std::vector<double> arrivals_ms(count);
  for (int i = 0; i < count; ++i) arrivals_ms[i] = i * gap_ms;
  return arrivals_ms;
}

/// What becomes of these arrivals at a server that admits a request every 100 ms.
inline std::vector<RequestRecord> queue_at_ten_a_second(std::vector<double> arrivals_ms) {
  std::ranges::sort(arrivals_ms);
  std::vector<RequestRecord> requests;
  double free_ms = 0;
  for (const double arrival_ms : arrivals_ms) {
    free_ms = std::max(free_ms, arrival_ms);
    requests.push_back(served(arrival_ms, free_ms));
    free_ms += 100;
  }
  return requests;
}

/// An open loop on three workers of two GPUs.
inline Prediction predict_from(std::vector<RequestRecord> requests) {
  Prediction prediction;
  prediction.setup.open_loop = true;
  prediction.setup.roles = {
      {.workers = 3, .gpus_per_worker = 2, .estimator = "fixed", .context_length = 4096}};
  for (const RequestRecord& request : requests) {
    if (request.end != kNever) prediction.record.end = std::max(prediction.record.end, request.end);
  }
  prediction.record.requests = std::move(requests);
  prediction.summary = summarize(prediction.setup, prediction.record);
  prediction.identity = [](std::uint32_t session, std::uint32_t turn) {
    return workload::Identity{std::to_string(session), turn};
  };
  return prediction;
}

}  // namespace servecast::report
