#include <algorithm>

#include "report/explain/explanation.h"
#include "report/explain/split.h"
#include "report/rows/row_writer.h"

namespace servecast::report {
namespace {

constexpr auto kByKey = [] {
  auto names = kCauses;
  std::ranges::sort(names, {}, &CauseName::key);
  return names;
}();

void write_split(JsonStream& json, Latency latency, const Split& split) {
  json.key(names_of(latency).key).open('{');
  for (const CauseName& name : kByKey)
    if (const Duration part = split.causes[name.cause]; part != Duration{})
      json.key(name.key).integer(part.count());
  json.close('}');
}

}  // namespace

void RowWriter::write_causes(workload::RequestId id) {
  if (!prediction_.explanation || !has_latency(record_.requests[id])) return;
  const TimeLog& log = prediction_.explanation->log;
  json_.key("causes_ns").open('{');
  write_split(json_, Latency::kEndToEnd, split_e2e(log, record_, id));
  write_split(json_, Latency::kTtft, split_ttft(log, record_, id));
  json_.close('}');
}

}  // namespace servecast::report
