#include <nlohmann/json.hpp>

#include "report/json/sections.h"

namespace servecast::report {

void add_trace(Json& json, const Prediction& prediction) {
  if (!prediction.setup.trace) return;
  const workload::TraceNotes& notes = *prediction.setup.trace;
  Json& trace = json["trace"];
  for (const TraceFormat format : notes.formats) trace["formats"].push_back(name_of(format));
  trace["columns"] = Json::object();
  for (const auto& [column, field] : notes.mapping) trace["columns"][column] = field;
  trace["time_unit"] = notes.time_unit.empty() ? Json() : Json(notes.time_unit);
  trace["requests"] = notes.requests;
  trace["skipped_rows"] = notes.skipped_rows;
  trace["span_ms"] = notes.span_ms;
  trace["requests_per_second"] = notes.span_ms > 0 ? Json(notes.requests_per_second) : Json();
}

}  // namespace servecast::report
