#include "combine/invariants.h"

#include <simdjson.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <set>
#include <stdexcept>
#include <string_view>

#include "base/error.h"
#include "config/field.h"
#include "config/load.h"
#include "report/answer.h"
#include "report/findings.h"
#include "report/json_report.h"
#include "study/predict.h"
#include "support/dice.h"

namespace servecast::combine {
namespace {

using Json = simdjson::dom::element;
using report::Prediction;
using report::RequestRecord;
using report::RunRecord;

constexpr report::Details kAllDetails = {true, true, true, true, true};

void require(bool holds, std::string_view expected) {
  if (!holds) throw std::logic_error(fmt::format("it is not so that {}", expected));
}

report::Sink into(std::string& text) {
  return [&text](std::string_view piece) { text += piece; };
}

/// Of those that happened.
bool is_in_order(std::initializer_list<Time> times) {
  Time latest{};
  for (const Time time : times) {
    if (time < latest) return false;
    if (time != kNever) latest = time;
  }
  return true;
}

void check_request(const RequestRecord& request, bool may_be_cut) {
  require(request.end != kNever || may_be_cut, "every request ends");
  require(is_in_order({request.arrival, request.first_admission, request.first_token,
                       request.second_token, request.last_token, request.end}),
          "a request's times are in order");
  require(request.output_tokens <= request.requested_output, "no request gets more than it asks");
  require(request.first_reuse <= std::min(request.prompt_tokens, request.most_reuse),
          "a first hit is within the prompt and the largest hit");
  if (request.end == kNever) return;
  require((request.output_tokens > 0) == (request.first_token != kNever) &&
              (request.output_tokens > 1) == (request.second_token != kNever),
          "tokens have times");
  require(!request.completed() || (request.output_tokens > 0 && request.first_admission != kNever),
          "a completed request was admitted and answered");
  const bool is_refused =
      request.status == workload::Status::kRejected || request.status == workload::Status::kFailed;
  require(is_refused == (request.reason != workload::Reason::kNone), "a rejection has a reason");
}

void check_record(const config::Scenario& scenario, const RunRecord& record) {
  const config::Stop& stop = scenario.traffic.stop;
  for (const RequestRecord& request : record.requests)
    check_request(request, stop.max_virtual_time_seconds.has_value());
  require(std::ssize(record.requests) == stop.requests.value_or(std::ssize(record.requests)),
          "every request is sent");
  for (std::size_t id = 0; id < record.handoffs.size() && scenario.faults.empty(); ++id) {
    const report::HandoffRecord& handoff = record.handoffs[id];
    require(is_in_order({record.requests[id].first_admission, handoff.source_held,
                         handoff.destination_activated, handoff.decode_admission}) &&
                is_in_order({handoff.destination_reserved, handoff.destination_activated}) &&
                is_in_order({handoff.source_held, handoff.source_released}),
            "the steps of a hand-off are in order");
  }
}

bool is_share(std::string_view name) {
  // The planner's kv_usage counts what is queued too.
  if (name == "kv_usage" || name == "latency_to_sol_ratio") return false;
  return name.ends_with("_ratio") || name.ends_with("_usage") || name.ends_with("hit_rate");
}

/// The parser has refused any number that is not finite.
void check_figures(Json node, std::string_view name = "") {
  if (node.is_object()) {
    for (const auto [key, value] : simdjson::dom::object(node)) check_figures(value, key);
  } else if (node.is_array()) {
    for (const Json item : simdjson::dom::array(node)) check_figures(item, name);
  } else if (node.is_number() && !name.ends_with("priority")) {
    const double figure = node;
    if (figure < 0 || (is_share(name) && figure > 1 + 1e-9))
      require(false, fmt::format("{} is within its range", name));
  }
}

void check_distributions(Json summary) {
  for (const char* metric : {"ttft_ms", "ttst_ms", "tpot_ms", "itl_ms", "e2e_latency_ms"}) {
    const auto figure = [&](const char* name) -> double {
      return summary[fmt::format("{}_{}", name, metric)];
    };
    const double slack = 1e-9 * figure("max");
    require(std::ranges::is_sorted(std::array{figure("min"), figure("median"), figure("p75"),
                                              figure("p90"), figure("p99"), figure("max")}) &&
                figure("min") <= figure("mean") + slack && figure("mean") <= figure("max") + slack,
            "the statistics of a metric are in order");
  }
}

void check_rows(Json summary, const Prediction& prediction) {
  std::set<std::string_view> uuids;
  std::int64_t completed = 0;
  std::int64_t canceled = 0;
  std::int64_t input = 0;
  std::int64_t output = 0;
  double ttft_ms = 0;
  const auto count = [](Json object, const char* key) -> std::int64_t { return object[key]; };
  for (const Json row : simdjson::dom::array(summary["per_request"])) {
    require(uuids.insert(row["uuid"]).second, "a request ends once");
    const std::string_view status = row["terminal_status"];
    canceled += status == "canceled" ? 1 : 0;
    if (status != "completed") continue;
    ++completed;
    input += count(row, "input_length");
    output += count(row, "output_length");
    ttft_ms += static_cast<double>(row["ttft_ms"]);
  }
  require(count(summary, "num_requests") == std::ssize(uuids) + prediction.summary.unfinished &&
              count(summary, "completed_requests") == completed &&
              count(summary, "rejected_requests") == std::ssize(uuids) - completed - canceled,
          "the summary counts the rows");
  require(count(summary, "total_input_tokens") == input &&
              count(summary, "total_output_tokens") == output &&
              prediction.summary.itl_ms.count == output - completed,
          "tokens add up");
  if (completed == 0) return;
  require(std::abs(static_cast<double>(summary["mean_ttft_ms"]) - ttft_ms / completed) < 1e-5,
          "the mean TTFT is that of the rows");
  check_distributions(summary);
}

void check_words(const std::string& text) {
  for (const char* word : {" nan ", "-nan", " nan%", " inf ", " inf%", "-inf "})
    require(text.find(word) == std::string::npos, "the answer's figures are finite");
}

/// What the observers of one run wrote.
struct Streams {
  std::string samples;
  std::string requests;
  std::string lifecycle;
  std::string kv_events;
  std::string router_traces;
  std::string trace;
  std::string html;
};

template <typename Visit>
void for_each_line(const std::string& lines, Visit visit) {
  simdjson::dom::parser parser;
  for (const std::string_view line : config::split(lines, '\n'))
    if (!line.empty()) visit(Json(parser.parse(line.data(), line.size())));
}

void check_gauges(Json sample, bool is_drained) {
  for (const char* pool : {"prefill_scheduler_metrics", "decode_scheduler_metrics"}) {
    for (const Json rank : simdjson::dom::array(sample[pool])) {
      const auto count = [&](const char* key) -> std::int64_t { return rank[key]; };
      require(count("active_blocks") + count("inactive_blocks") <= count("total_blocks"),
              "a cache holds no more than it can");
      require(!is_drained || count("running_requests") + count("waiting_requests") == 0,
              "no request is left on a worker");
    }
  }
}

void check_samples(const std::string& lines, const Prediction& prediction) {
  const auto samples = std::ranges::count(lines, '\n');
  const bool runs_out =
      prediction.summary.unfinished + prediction.summary.canceled == 0 && !prediction.record.agents;
  std::int64_t arrived = 0;
  std::int64_t completed = 0;
  std::int64_t prefilled = 0;
  std::int64_t delivered = 0;
  for_each_line(lines, [&](Json sample) {
    check_figures(sample);
    const std::int64_t ordinal = sample["sample_ordinal"];
    check_gauges(sample, runs_out && ordinal == samples - 1);
    if (std::string_view(sample["phase"]) != "profile") return;
    const auto count = [&](const char* key) -> std::int64_t { return sample["traffic"][key]; };
    arrived += count("arriving_requests");
    completed += count("completed_requests");
    prefilled += count("committed_prefill_tokens");
    delivered += count("delivered_output_tokens");
  });
  const report::Summary& summary = prediction.summary;
  require(arrived == summary.requests && completed == summary.completed,
          "the samples count the requests");
  require(prefilled == prediction.record.committed_prefill_tokens, "the samples count the prefill");
  require(summary.completed == summary.requests ? delivered == summary.output_tokens
                                                : delivered >= summary.output_tokens,
          "the samples count the output");
}

void check_streams(const Streams& streams, const Prediction& prediction) {
  check_samples(streams.samples, prediction);
  std::int64_t measured = 0;
  for_each_line(streams.requests,
                [&](Json row) { measured += std::string_view(row["phase"]) == "profile" ? 1 : 0; });
  require(measured == prediction.summary.requests - prediction.summary.unfinished,
          "telemetry has a row for each request");
  for (const std::string* lines : {&streams.lifecycle, &streams.kv_events, &streams.router_traces})
    for_each_line(*lines, [](Json /*row*/) {});
  simdjson::dom::parser parser;
  if (!streams.trace.empty()) check_figures(parser.parse(streams.trace));
  check_words(streams.html);
}

study::PredictOptions observers(Streams& streams, const Prediction& first, std::uint64_t seed) {
  testing::Dice dice(seed);
  const auto maybe = [&](double odds, std::string& text) {
    return dice.chance(odds) ? into(text) : report::Sink{};
  };
  const double length_ms = to_ms(first.record.start()) + to_ms(first.record.end);
  return {.captures = {.samples = into(streams.samples),
                       .requests = into(streams.requests),
                       .lifecycle = into(streams.lifecycle),
                       .sample_interval_ms = std::max(1.0, length_ms / dice.between(1, 5)),
                       .trace = maybe(0.2, streams.trace),
                       .kv_events = maybe(0.2, streams.kv_events),
                       .router_traces = into(streams.router_traces)},
          .explain = dice.chance(0.01),
          .html = maybe(0.003, streams.html)};
}

/// A resolved file leaves no choice to remark on.
std::string comparable_text(Prediction prediction) {
  prediction.setup.warnings.clear();
  prediction.telemetry.reset();
  prediction.explanation.reset();
  return report_text(std::move(prediction));
}

void require_same(std::string_view first, std::string_view again) {
  if (first == again) return;
  const std::size_t at = std::ranges::mismatch(first, again).in1 - first.begin();
  const std::string_view line = first.substr(first.rfind('\n', at) + 1);
  require(false, fmt::format("the resolved file, observed, repeats the run: {}",
                             line.substr(0, line.find('\n'))));
}

std::string describe(const Prediction& prediction, Json summary) {
  if (prediction.summary.completed > 0) return "ran";
  std::string_view reason;
  if (summary.at_pointer("/per_request/0/rejection_reason").get(reason) != simdjson::SUCCESS)
    reason = "cut short";
  return fmt::format("ran, but no request completed: {}", reason);
}

}  // namespace

std::string report_text(Prediction prediction) {
  prediction.wall_time_ms = 1;
  std::string text;
  report::write_report(prediction, {.per_request = true, .details = kAllDetails}, into(text));
  return text;
}

Ending check_scenario(const config::Value& document, std::uint64_t seed) {
  config::Scenario scenario;
  Prediction first;
  try {
    scenario = config::read_scenario({document, /*traffic_is_whole=*/true});
    first = study::predict(scenario);
  } catch (const Error& refusal) {
    return {.refusal = refusal.what()};
  }
  check_record(scenario, first.record);
  // Lanes whose plays are shed within microseconds send millions, and the rows would take
  // gigabytes.
  if (first.summary.requests - first.summary.completed > 20'000)
    return {.result = "ran, with a storm of shed requests"};
  check_words(report::answer(first, {.details = kAllDetails}));
  if (!first.valid()) check_words(report::why_invalid(first));
  const std::string text = comparable_text(first);
  simdjson::dom::parser parser;
  const Json summary = parser.parse(text);
  check_figures(summary);
  check_rows(summary, first);

  config::Scenario resolved = config::load_scenario({.text = config::resolved_yaml(scenario)});
  Streams streams;
  const Prediction again = study::predict(resolved, observers(streams, first, seed));
  require_same(text, comparable_text(again));
  check_streams(streams, again);
  if (again.explanation) check_words(report::answer(again));
  return {.result = describe(first, summary)};
}

}  // namespace servecast::combine
