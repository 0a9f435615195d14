#include <fmt/format.h>

#include "report/json_stream.h"
#include "study/profile/profile.h"

namespace servecast::study {
namespace {

using report::JsonStream;

void write_spread(JsonStream& json, const Distribution& spread) {
  if (spread.count == 0) {
    json.null();
    return;
  }
  json.open('{');
  json.key("mean").real(spread.mean);
  json.key("min").real(spread.min);
  for (std::size_t index = 0; index < kPercentiles.size(); ++index)
    json.key(fmt::format("p{}", kPercentiles.at(index))).real(spread.percentiles.at(index));
  json.key("max").real(spread.max);
  json.key("std").real(spread.std);
  json.close('}');
}

void write_arrivals(JsonStream& json, const std::optional<TraceProfile::Arrivals>& arrivals) {
  if (!arrivals) {
    json.null();
    return;
  }
  json.open('{');
  json.key("span_ms").real(arrivals->span_ms);
  json.key("requests_per_second").real(arrivals->requests_per_second);
  json.key("gap_cv").real(arrivals->gap_cv);
  json.key("peaks").open('[');
  for (const auto& [window_s, rate] : arrivals->peaks) {
    json.item().open('{');
    json.key("window_seconds").integer(window_s);
    json.key("requests_per_second").real(rate);
    json.close('}');
  }
  json.close(']');
  json.close('}');
}

void write_reuse(JsonStream& json, const std::optional<TraceProfile::Reuse>& reuse,
                 const ProfileOptions& options) {
  if (!reuse) {
    json.null();
    return;
  }
  const auto bytes = [&options](std::int64_t tokens) {
    return options.kv_bytes_per_token > 0 ? std::optional(tokens * options.kv_bytes_per_token)
                                          : std::nullopt;
  };
  const auto open_size = [&](std::int64_t tokens) {
    json.item().open('{');
    json.key("cache_tokens").integer(tokens);
    json.key("cache_bytes").integer(bytes(tokens));
  };
  json.open('{');
  json.key("ceiling").real(reuse->ceiling);
  json.key("block_size").integer(options.block_size);
  json.key("kv_bytes_per_token").integer(bytes(1));
  json.key("distinct_tokens").integer(reuse->distinct_tokens);
  json.key("curve").open('[');
  for (const auto& [tokens, hit_rate] : reuse->curve) {
    open_size(tokens);
    json.key("hit_rate").real(hit_rate);
    json.close('}');
  }
  json.close(']');
  json.key("needs").open('[');
  for (const auto& [percent, tokens] : reuse->needs) {
    open_size(tokens);
    json.key("share_of_ceiling").real(percent / 100.0);
    json.close('}');
  }
  json.close(']');
  json.close('}');
}

}  // namespace

void write_profile_json(const TraceProfile& profile, const report::Sink& sink) {
  JsonStream json(sink);
  json.open('{');
  json.key("formats").open('[');
  for (const TraceFormat format : profile.notes.formats) json.item().text(name_of(format));
  json.close(']');
  json.key("columns").open('{');
  for (const auto& [column, field] : profile.notes.mapping) {
    json.item().text(column);
    json.raw(":");
    json.text(field);
  }
  json.close('}');
  if (profile.notes.time_unit.empty())
    json.key("time_unit").null();
  else
    json.key("time_unit").text(profile.notes.time_unit);
  json.key("warnings").open('[');
  for (const std::string& warning : profile.notes.warnings) json.item().text(warning);
  json.close(']');
  json.key("requests").integer(profile.notes.requests);
  json.key("skipped_rows").integer(profile.notes.skipped_rows);
  write_spread(json.key("input_tokens"), profile.input_tokens);
  write_spread(json.key("output_tokens"), profile.output_tokens);
  write_arrivals(json.key("arrivals"), profile.arrivals);
  json.key("sessions").integer(profile.turns.count);
  json.key("plays").integer(profile.plays);
  json.key("spawned_sessions").integer(profile.spawned_sessions);
  write_spread(json.key("turns"), profile.turns);
  write_spread(json.key("think_time_ms"), profile.think_time_ms);
  write_reuse(json.key("reuse"), profile.reuse, profile.options);
  json.close('}');
  json.raw("\n");
  json.flush();
}

}  // namespace servecast::study
