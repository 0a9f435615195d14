#include "report/request_rows.h"

#include <algorithm>
#include <vector>

#include "report/rows/row_writer.h"
#include "workload/agents/agent_log.h"

namespace servecast::report {
namespace {

std::vector<workload::RequestId> ended_in_row_order(const RunRecord& record) {
  std::vector<workload::RequestId> ids;
  for (workload::RequestId id = 0; id < record.requests.size(); ++id)
    if (record.requests[id].end != kNever) ids.push_back(id);
  if (!record.agents) return ids;
  std::ranges::stable_sort(ids, {}, [&](workload::RequestId id) {
    return record.agents->graph().nodes[record.requests[id].turn].rank;
  });
  return ids;
}

}  // namespace

void write_request_list(const Prediction& prediction, JsonStream& json) {
  RowWriter rows(prediction, prediction.record, json);
  json.open('[');
  for (const workload::RequestId id : ended_in_row_order(prediction.record)) {
    json.item();
    rows.write(id);
  }
  json.close(']');
}

void write_requests(const Prediction& prediction, const Sink& sink) {
  JsonStream json(sink);
  RowWriter rows(prediction, prediction.record, json);
  for (const workload::RequestId id : ended_in_row_order(prediction.record)) {
    rows.write(id);
    json.raw("\n");
  }
  json.flush();
}

}  // namespace servecast::report
