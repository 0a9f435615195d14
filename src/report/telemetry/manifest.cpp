#include "report/telemetry/manifest.h"

#include <array>

#include "report/json_stream.h"

namespace servecast::report {
namespace {

constexpr std::array<std::string_view, 4> kStatuses = {"preparation_aborted", "time_limited",
                                                       "server_unsettled", "completed"};
constexpr std::string_view kUnits =
    R"({"cache_blocks":"blocks","cache_bytes":"bytes","cache_usage":"ratio","durations":"ms",)"
    R"("timestamps":"ms","tokens":"tokens","traffic_duration":"s"})";

void write_phase(JsonStream& json, std::string_view phase, Time start, Time end,
                 std::string_view status) {
  json.item().open('{');
  json.key("completion_status").text(status);
  json.key("end_ms").ms(end);
  json.key("phase").text(phase);
  json.key("start_ms").ms(start);
  json.close('}');
}

}  // namespace

std::string manifest_json(const TelemetryManifest& manifest) {
  const std::string_view status = kStatuses.at(static_cast<std::size_t>(manifest.status));
  const std::optional<Time>& barrier = manifest.profile_start;
  std::string text;
  const Sink sink = [&](std::string_view piece) { text += piece; };
  JsonStream json(sink);
  json.open('{');
  json.key("artifacts").open('{');
  json.key("lifecycle").text(kTelemetryLifecycleFile);
  json.key("requests").text(kTelemetryRequestsFile);
  json.key("samples").text(kTelemetrySamplesFile);
  json.close('}');
  json.key("clock").text("absolute_virtual_ms");
  json.key("clock_origin_ms").ms(Time{});
  json.key("completion_status").text(status);
  json.key("phase_boundaries").open('[');
  if (manifest.has_preparation) {
    write_phase(json, "preparation", Time{}, barrier.value_or(manifest.end),
                barrier ? "completed" : "aborted");
  }
  if (barrier) write_phase(json, "profile", *barrier, manifest.end, status);
  json.close(']');
  json.key("profile_start_ms").ms(barrier.value_or(kNever));
  json.key("record_counts").open('{');
  json.key("lifecycle").integer(manifest.lifecycle_events);
  json.key("requests").integer(manifest.requests);
  json.key("samples").integer(manifest.samples);
  json.close('}');
  json.key("sample_interval_ms").real(manifest.interval_ms);
  json.key("schema").text("aisimulate.replay.telemetry.v1");
  json.key("units").raw(kUnits);
  json.close('}');
  json.flush();
  return text;
}

}  // namespace servecast::report
