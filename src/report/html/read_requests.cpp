#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <memory>
#include <unordered_map>
#include <utility>

#include "base/error.h"
#include "base/spelling.h"
#include "io/rows.h"
#include "report/html/requests.h"

namespace servecast::report::html {
namespace {

constexpr std::array<std::string_view, 4> kStatuses = {"completed", "rejected", "canceled",
                                                       "failed"};

double number(const io::Row& row, std::string_view key, double most,
              std::optional<double> absent = std::nullopt) {
  const io::Field* field = row.find(key);
  if (field == nullptr && absent) return *absent;
  const std::optional<long double> value = field ? io::as_number(field->value) : std::nullopt;
  if (!value || *value < 0 || *value > most)
    throw io::BadRow(fmt::format("{} is missing or out of range", key));
  return static_cast<double>(*value);
}

std::string text(const io::Row& row, std::string_view key) {
  const io::Field* field = row.find(key);
  if (field == nullptr) return "";
  if (const auto* nested = std::get_if<io::Verbatim>(&field->value))
    return std::string(nested->source);
  return io::as_name(field->value).value_or("");
}

Request request_of(const io::Row& row) {
  const auto time = [&](std::string_view key) { return number(row, key, kMaxRunMs, kNeverMs); };
  const auto count = [&](std::string_view key, double absent = 0) {
    return static_cast<std::int32_t>(number(row, key, INT32_MAX, absent));
  };
  const auto* status = std::ranges::find(kStatuses, text(row, "terminal_status"));
  if (status == kStatuses.end()) throw io::BadRow("terminal_status is missing or unknown");
  return {.arrival_ms = number(row, "arrival_time_ms", kMaxRunMs),
          .admitted_ms = time("first_admit_ms"),
          .held_ms = time("source_held_ms"),
          .decode_admitted_ms = time("decode_admit_ms"),
          .first_token_ms = time("first_token_ms"),
          .last_token_ms = time("last_token_ms"),
          .end_ms = number(row, "terminal_time_ms", kMaxRunMs),
          .worker = count("decode_worker_idx", kNone),
          .prefill_worker = count("prefill_worker_idx", kNone),
          .input = count("input_length"),
          .output = count("output_length"),
          .reused = count("first_admission_reused_input_tokens"),
          .from_host = count("first_admission_host_reused_input_tokens"),
          .preemptions = static_cast<std::uint32_t>(count("readmission_count")),
          .status = *status};
}

}  // namespace

Requests read_requests(const std::string& path, const Progress& progress) {
  const io::Input input{path};
  const std::unique_ptr<io::RowReader> reader = io::open_rows(input, progress);
  const auto names = std::make_shared<std::vector<Names>>();
  std::unordered_map<std::string, std::uint32_t> conversations;
  Requests requests{.names = [names](std::uint32_t id) { return (*names)[id]; }};
  io::Row row;
  try {
    while (reader->read(row)) {
      Request request = request_of(row);
      request.id = names->size();
      const Names& named = names->emplace_back(Names{.request = text(row, "request_id"),
                                                     .conversation = text(row, "session_id"),
                                                     .play = text(row, "play_id"),
                                                     .policy_class = text(row, "policy_class"),
                                                     .metadata = text(row, "metadata")});
      request.conversation =
          conversations.try_emplace(named.conversation, conversations.size()).first->second;
      const std::string phase = text(row, "phase");
      const bool is_measured = phase.empty() || phase == "profile";
      (is_measured ? requests.measured : requests.warmup).push_back(request);
      requests.end_ms = std::max(requests.end_ms, request.end_ms);
    }
  } catch (const io::BadRow& bad) {
    fail_run("{}:{}: {}", printable(path), row.line, bad.what());
  }
  std::ranges::stable_sort(requests.warmup, {}, &Request::arrival_ms);
  std::ranges::stable_sort(requests.measured, {}, &Request::arrival_ms);
  return requests;
}

}  // namespace servecast::report::html
