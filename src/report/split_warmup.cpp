#include "report/split_warmup.h"

#include <algorithm>
#include <initializer_list>
#include <utility>

namespace servecast::report {
namespace {

template <typename Row>
std::vector<Row> take_front(std::vector<Row>& rows, std::size_t count) {
  const auto end = rows.begin() + std::min(count, rows.size());
  std::vector<Row> front(rows.begin(), end);
  rows.erase(rows.begin(), end);
  return front;
}

template <typename Row>
void count_from(Time origin, std::vector<Row>& rows, std::initializer_list<Time Row::*> times) {
  for (Row& row : rows) {
    for (const auto time : times)
      if (row.*time != kNever) row.*time -= origin.time_since_epoch();
  }
}

}  // namespace

void split_warmup(RunRecord& record, const WarmupTotals& totals, Time barrier) {
  auto warmup = std::make_shared<RunRecord>();
  warmup->requests = take_front(record.requests, totals.requests);
  warmup->handoffs = take_front(record.handoffs, totals.requests);
  warmup->stages = take_front(record.stages, totals.requests);
  warmup->tier_reuse = take_front(record.tier_reuse, totals.requests);
  warmup->routes = take_front(record.routes, totals.requests);
  warmup->prefill_routes = take_front(record.prefill_routes, totals.requests);
  const auto is_early = [&](const Setback& setback) { return setback.request < totals.requests; };
  warmup->setbacks = take_front(record.setbacks, std::ranges::count_if(record.setbacks, is_early));
  warmup->committed_prefill_tokens = totals.committed_prefill_tokens;
  warmup->end = barrier;
  warmup->agents = record.agents;
  record.warmup = std::move(warmup);

  record.committed_prefill_tokens -= totals.committed_prefill_tokens;
  record.end = std::max(record.end, barrier) - barrier.time_since_epoch();
  for (Setback& setback : record.setbacks) setback.request -= totals.requests;
  count_from(barrier, record.setbacks, {&Setback::at});
  count_from(barrier, record.worker_changes, {&cluster::WorkerChange::at});
  count_from(barrier, record.scaling, {&scaling::Decision::at});
  for (std::vector<RouteRecord>* routes : {&record.routes, &record.prefill_routes})
    count_from(barrier, *routes, {&RouteRecord::queued, &RouteRecord::released});
  count_from(barrier, record.requests,
             {&RequestRecord::arrival, &RequestRecord::first_admission, &RequestRecord::first_token,
              &RequestRecord::second_token, &RequestRecord::last_token, &RequestRecord::end});
  count_from(barrier, record.handoffs,
             {&HandoffRecord::source_held, &HandoffRecord::destination_reserved,
              &HandoffRecord::destination_activated, &HandoffRecord::decode_admission,
              &HandoffRecord::source_released});
  count_from(barrier, record.stages,
             {&StageRecord::encoder_ready, &StageRecord::tokenized, &StageRecord::frontend_ready,
              &StageRecord::scheduler_received, &StageRecord::first_token_made,
              &StageRecord::first_token_detokenized});
}

}  // namespace servecast::report
