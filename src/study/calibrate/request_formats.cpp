// Results in which a row is one request.

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>

#include "base/spelling.h"
#include "study/calibrate/formats.h"
#include "workload/formats/values.h"

namespace servecast::study {
namespace {

constexpr std::string_view kReuseIsUnknown =
    "prompts may have shared prefixes, but it has no block hashes, so all prefill is simulated";

template <typename Number>
Number needed(const std::optional<Number>& value, std::string_view name) {
  if (!value) throw io::BadRow(fmt::format("it has no {}", name));
  return *value;
}

Tokens length(std::optional<double> tokens, std::string_view name) {
  const double count = needed(tokens, name);
  if (count != std::floor(count) || count > kMaxRequestTokens)
    throw io::BadRow(fmt::format("{} is {}, but must be a whole number up to {}", name, count,
                                 kMaxRequestTokens));
  return static_cast<Tokens>(count);
}

struct Times {
  long double arrival_ms = 0;
  long double ttft_ms = 0;
  std::optional<long double> total_ms{};
  std::optional<long double> tpot_ms{};
};

MeasuredRequest request_of(Tokens input, Tokens output, const Times& times) {
  if (input == 0) throw io::BadRow("its prompt has no tokens");
  MeasuredRequest request{static_cast<double>(times.arrival_ms),
                          input,
                          output,
                          {.ttft_ms = checked_latency_ms("the TTFT", times.ttft_ms)}};
  if (output < 2) return request;
  if (times.total_ms && *times.total_ms < times.ttft_ms)
    throw io::BadRow("it ends before its first token; check the columns' units");
  const long double tpot_ms =
      times.total_ms ? (*times.total_ms - times.ttft_ms) / (output - 1) : times.tpot_ms.value_or(0);
  // A reply that came in one piece says nothing of the time between tokens.
  if (tpot_ms >= 1e-3) request.latency.tpot_ms = checked_latency_ms("the TPOT", tpot_ms);
  return request;
}

void read_block_ids(const Record& row, std::string_view name, MeasuredRequest& request) {
  std::vector<io::Cell> storage;
  for (const io::Cell& cell : workload::list_in(row.row(), row.find({name}), storage))
    request.block_ids.push_back(needed(io::as_id(cell), "whole numbers as block ids"));
}

// AIPerf's profile_export.jsonl.

void read_aiperf(const Record& record, ResultFile& file) {
  const Record about = record.object("metadata");
  if (about.text({"benchmark_phase"}) == "warmup") return;
  if (record.has({"error"}) || about.is_true({"was_cancelled"})) {
    ++file.failed_requests;
    return;
  }
  const Record metrics = record.object("metrics");
  const auto value = [&](std::string_view name) { return metrics.object(name).number({"value"}); };
  const auto time_ms = [&](std::string_view name) {
    const Record metric = metrics.object(name);
    if (metric.text({"unit"}) != "ms")
      throw io::BadRow(fmt::format("it has no {} in ms; run AIPerf with --streaming", name));
    return needed(metric.number({"value"}), name);
  };
  if (about.number({"turn_index"}).value_or(0) > 0) file.caution(kReuseIsUnknown);
  file.log.requests.push_back(
      request_of(length(value("input_sequence_length"), "input_sequence_length"),
                 length(value("output_sequence_length"), "output_sequence_length"),
                 {.arrival_ms = needed(about.time_ms({"request_start"}), "request_start_ns"),
                  .ttft_ms = time_ms("time_to_first_token"),
                  .total_ms = time_ms("request_latency")}));
}

bool is_aiperf(const Record& row) { return row.has({"metadata"}) && row.has_column("metrics"); }

// Dynamo's request traces, and its older agent traces.

void read_dynamo(const Record& record, ResultFile& file) {
  const Record event = record.has({"event"}) ? record.object("event") : record;
  if (event.text({"event_type"}) != "request_end") return;
  const Record body = event.object("request");
  const Record replay = body.object("replay");
  const std::optional<long double> ttft_ms = body.time_ms({"ttft"});
  const Tokens output = length(body.number({"output_tokens"}).value_or(0), "output_tokens");
  if (!ttft_ms || output == 0) {
    ++file.failed_requests;
    return;
  }
  const auto input = replay.has({"input_length"}) ? replay.number({"input_length"})
                                                  : body.number({"input_tokens"});
  MeasuredRequest request =
      request_of(length(input, "input_tokens"), output,
                 {.arrival_ms = needed(body.time_ms({"request_received"}), "request_received_ms"),
                  .ttft_ms = *ttft_ms,
                  .total_ms = body.time_ms({"total_time"}),
                  .tpot_ms = body.time_ms({"avg_itl"})});
  read_block_ids(replay, "input_sequence_hashes", request);
  if (!request.block_ids.empty()) {
    file.log.block_size = length(replay.number({"trace_block_size"}), "trace_block_size");
  } else if (body.number({"cached_tokens"}).value_or(0) > 0) {
    file.caution(kReuseIsUnknown);
  }
  if (file.log.labels.empty() && body.has({"model"}))
    file.log.labels.emplace_back("model", body.text({"model"}));
  file.log.requests.push_back(std::move(request));
}

bool is_dynamo(const Record& row) {
  const Record event = row.row().separator == 0 && row.has({"event"}) ? row.object("event") : row;
  return event.text({"schema"}).starts_with("dynamo.");
}

// Any table of requests.

const Record::Names kArrivals = {"arrival_time", "arrival", "timestamp", "start_time", "start"};

long double arrival_ms(const Record& row, const ResultFile& file) {
  if (const auto ms = row.time_ms(kArrivals)) return *ms;
  const io::Field* field = row.find(kArrivals);
  if (field == nullptr) throw io::BadRow("it has no time of arrival, such as arrival_time_ms");
  if (const auto date_ms = io::as_date_ms(field->value); date_ms && !io::as_number(field->value))
    return *date_ms;
  const long double count = row.measure(*field);
  std::optional<TimeUnit> unit = file.options.time_unit;
  if (!unit) unit = workload::unit_since_1970(static_cast<double>(count));
  if (unit) return workload::in_ms(count, *unit);
  if (row.has({"timestamp"}) && row.has({"input_length"})) return count;  // as in Mooncake's traces
  throw io::BadRow(
      fmt::format("{0} has no unit; call the column {0}_ms or {0}_s, or give --time-unit",
                  printable(field->name)));
}

/// vLLM's own stamps, in seconds. Its `arrival_time` is on another clock.
Times engine_times(const Record& row) {
  const auto stamp_ms = [&](std::string_view name) {
    return 1000.0L * needed(row.number({name}), name);
  };
  const long double queued_ms = stamp_ms("queued_ts");
  return {queued_ms, stamp_ms("first_token_ts") - queued_ms, stamp_ms("last_token_ts") - queued_ms};
}

Times client_times(const Record& row, const ResultFile& file) {
  const Record::Names total = {"e2e_latency",     "e2e",     "e2el",
                               "request_latency", "latency", "total_time"};
  const Record::Names tpot = {"tpot", "itl", "avg_itl", "mean_itl"};
  const Record::Names ttft = {"ttft", "time_to_first_token"};
  for (const Record::Names& names : {ttft, total, tpot})
    if (const io::Field* bare = row.find(names); bare != nullptr && !row.time_ms(names))
      throw io::BadRow(
          fmt::format("{0} has no unit; call the column {0}_ms or {0}_s", printable(bare->name)));
  return {arrival_ms(row, file), needed(row.time_ms(ttft), "ttft_ms"), row.time_ms(total),
          row.time_ms(tpot)};
}

void read_request(const Record& row, ResultFile& file) {
  const auto output = row.count(
      {"output_tokens", "output_length", "output_toks", "output_len", "osl", "completion_tokens"},
      kMaxRequestTokens);
  if (output == 0) {
    ++file.failed_requests;
    return;
  }
  const auto input =
      row.count({"input_tokens", "input_length", "input_toks", "input_len", "isl", "prompt_tokens"},
                kMaxRequestTokens);
  file.log.timed_in_engine = row.has_column("queued_ts");
  MeasuredRequest request =
      request_of(length(input, "input_tokens"), length(output, "output_tokens"),
                 file.log.timed_in_engine ? engine_times(row) : client_times(row, file));
  read_block_ids(row, "hash_ids", request);
  if (const auto blocks = static_cast<Tokens>(request.block_ids.size()); blocks > 0) {
    const auto least = static_cast<unsigned>(ceil_div(request.input_tokens, blocks));
    file.log.block_size = std::max(file.log.block_size, static_cast<Tokens>(std::bit_ceil(least)));
  }
  file.log.requests.push_back(std::move(request));
}

bool is_request(const Record& row) {
  if (row.has_column("first_token_ts")) return true;
  const auto has_any = [&](Record::Names starts) {
    return std::ranges::any_of(row.row().fields, [&](const io::Field& field) {
      const std::string name = folded_name(field.name);
      return std::ranges::any_of(starts, [&](auto start) { return name.starts_with(start); });
    });
  };
  // A table of runs may say when each was made.
  return has_any(kArrivals) && has_any({"ttft", "time_to_first_token"}) &&
         !has_any({"conc", "max_concurrency", "clients", "rate", "request_rate", "qps", "rps",
                   "requests_per_second"});
}

/// Older releases save only each request's gaps between tokens.
std::vector<double> total_seconds(const Record& result, const std::vector<double>& ttfts) {
  if (result.has({"latencies"})) return result.numbers("latencies");
  std::vector<double> totals;
  for (const io::Cell& cell : result.items("itls")) {
    const std::string wrapped = fmt::format(R"({{"itls":{}}})", io::as_json(cell).value_or("0"));
    const std::vector<double> gaps = result.object("itls", io::Verbatim{wrapped}).numbers("itls");
    const double first = totals.size() < ttfts.size() ? ttfts[totals.size()] : 0;
    totals.push_back(std::accumulate(gaps.begin(), gaps.end(), first));
  }
  return totals;
}

}  // namespace

std::vector<MeasuredRequest> detailed_requests(const Record& result) {
  const std::vector<double> starts = result.numbers("start_times");
  if (starts.empty()) return {};
  const std::vector<double> inputs = result.numbers("input_lens");
  const std::vector<double> outputs = result.numbers("output_lens");
  const std::vector<double> ttfts = result.numbers("ttfts");
  const std::vector<double> totals = total_seconds(result, ttfts);
  for (const std::vector<double>* list : {&inputs, &outputs, &ttfts, &totals})
    if (list->size() != starts.size())
      throw io::BadRow("start_times, input_lens, output_lens, ttfts and itls differ in length");
  std::vector<MeasuredRequest> requests;
  for (std::size_t i = 0; i < starts.size(); ++i) {
    if (outputs[i] == 0) continue;  // it failed
    requests.push_back(request_of(length(inputs[i], "input_lens"),
                                  length(outputs[i], "output_lens"),
                                  {1000 * starts[i], 1000 * ttfts[i], 1000 * totals[i]}));
  }
  return requests;
}

constexpr ResultFormat kAiperfRecords{is_aiperf, read_aiperf};
constexpr ResultFormat kDynamoRecords{is_dynamo, read_dynamo};
constexpr ResultFormat kRequestTable{is_request, read_request};

}  // namespace servecast::study
