// The formats that are a table and no more.

#include "workload/formats/formats.h"
#include "workload/formats/table_reader.h"

namespace servecast::workload {
namespace {

bool is_table(const io::Row& first) {
  UsageLifter usage;
  const io::Row* lifted = usage.lift(first);
  return has_role(lifted ? *lifted : first, Role::kOutputLength);
}

bool is_mooncake(const io::Row& first) {
  return has_role(first, Role::kOutputLength) &&
         (has_role(first, Role::kHashIds) || has_columns(first, {"input_length", "output_length"}));
}

std::unique_ptr<FormatReader> open_mooncake(Reading& reading) {
  return open_table({.doubts_time_unit = true, .only_session_id = true, .is_mooncake = true},
                    reading);
}

}  // namespace

constexpr Format kMooncake{TraceFormat::kMooncake, is_mooncake, open_mooncake, true};

// Nothing in a file tells it from Mooncake.
constexpr Format kMooncakeDelta{TraceFormat::kMooncakeDelta, [](const io::Row&) { return false; },
                                open_mooncake, true};

constexpr Format kAzure{
    TraceFormat::kAzure,
    [](const io::Row& first) {
      return has_columns(first, {"TIMESTAMP", "ContextTokens", "GeneratedTokens"});
    },
    [](Reading& reading) { return open_table({.doubts_time_unit = true}, reading); }, true};

constexpr Format kVidur{
    TraceFormat::kVidur,
    [](const io::Row& first) {
      return has_columns(first, {"arrived_at", "num_prefill_tokens", "num_decode_tokens"});
    },
    [](Reading& reading) { return open_table({.time_unit = TimeUnit::kSeconds}, reading); }, true};

constexpr Format kBurstGpt{
    TraceFormat::kBurstGpt,
    [](const io::Row& first) {
      // Any log may have these three names, though hardly with the capital and the space.
      return has_columns(first, {"Timestamp", "Request tokens", "Response tokens"}) &&
             (has_columns(first, {"Log Type"}) || first.find("Request tokens") != nullptr);
    },
    [](Reading& reading) {
      return open_table(
          {.time_unit = TimeUnit::kSeconds, .keeps_times = true, .logs_failures = true}, reading);
    },
    true};

constexpr Format kTable{
    TraceFormat::kTable, is_table,
    [](Reading& reading) { return open_table({.doubts_time_unit = true}, reading); }, true};

}  // namespace servecast::workload
