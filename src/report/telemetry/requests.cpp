#include "report/rows/row_writer.h"
#include "report/telemetry/streams.h"

namespace servecast::report {
namespace {

// Requests are numbered in order of arrival, and their `uuid`s follow their numbers.
std::int64_t write_ended(const Prediction& prediction, const RunRecord& record, JsonStream& json) {
  json.shift_times(record.start().time_since_epoch());
  RowWriter rows(prediction, record, json);
  rows.name_phases();
  std::int64_t lines = 0;
  for (workload::RequestId id = 0; id < record.requests.size(); ++id) {
    if (record.requests[id].end == kNever) continue;
    rows.write(id);
    json.raw("\n");
    ++lines;
  }
  return lines;
}

}  // namespace

std::int64_t write_telemetry_requests(const Prediction& prediction, const Sink& sink) {
  const RunRecord& record = prediction.record;
  JsonStream json(sink);
  std::int64_t lines = record.warmup ? write_ended(prediction, *record.warmup, json) : 0;
  lines += write_ended(prediction, record, json);
  json.flush();
  return lines;
}

}  // namespace servecast::report
