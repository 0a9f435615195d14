// The records of NVIDIA AIPerf's profile_export.jsonl: when each request was sent, and its lengths.

#include <algorithm>
#include <memory>
#include <string>

#include "io/json_rows.h"
#include "workload/formats/formats.h"
#include "workload/formats/values.h"

namespace servecast::workload {
namespace {

constexpr std::string_view kStart = "request_start_ns";
constexpr std::string_view kInput = "input_sequence_length";
constexpr std::string_view kOutput = "output_sequence_length";

const io::Row& open_object(const io::Row& row, std::string_view name, io::NestedRow& nested) {
  const io::Cell& cell = required(row, name).value;
  if (!nested.parse(cell)) refuse(name, cell, "an object");
  return nested.row();
}

class AiperfReader final : public FormatReader {
 public:
  explicit AiperfReader(Reading& reading) : reading_(reading) {}

  void read(TraceFile& file) override {
    failed_rows_ = 0;
    file.each_row([&](const io::Row& row, RowPlace place) { read_record(row, place); });
    if (failed_rows_ > 0) file.warn(left_out_failures(failed_rows_));
    file.warn(kReuseIsUnknown);
    warn_of_unused_unit("ns", reading_.options, file);
  }

  std::shared_ptr<const AgentGraph> finish() override {
    reading_.notes.add_time_unit("ns");
    reading_.notes.mapping.insert(reading_.notes.mapping.end(),
                                  {{std::string(kStart), "timestamp"},
                                   {std::string(kInput), "input_length"},
                                   {std::string(kOutput), "output_length"}});
    return nullptr;
  }

 private:
  void read_record(const io::Row& record, RowPlace place) {
    const io::Row& about = open_object(record, "metadata", metadata_);
    if (record.find("error") && !has_lengths(record)) {
      ++failed_rows_;
      return;
    }
    const io::Row& metrics = open_object(record, "metrics", metrics_);
    const io::Cell& start = required(about, kStart).value;
    const auto start_ns = io::as_number(start);
    if (!start_ns) refuse(kStart, start, "a number");
    TraceRow row{.timestamp_ms = in_ms(*start_ns, TimeUnit::kNanoseconds),
                 .turn = {.input_tokens = length(metrics, kInput, 1),
                          .output_tokens = length(metrics, kOutput, 0)},
                 .place = place,
                 .has_timestamp = true,
                 .keeps_time = true};
    reading_.builder.tag(row, {.request_id = text(about, "x_request_id")});
    // A conversation of the data set may be played many times, each under its own correlation id.
    reading_.builder.add(row, about.find("conversation_id") ? text(about, "x_correlation_id") : "");
  }

  bool has_lengths(const io::Row& record) {
    if (!record.find("metrics")) return false;
    const io::Row& metrics = open_object(record, "metrics", metrics_);
    return metrics.find(kInput) != nullptr && metrics.find(kOutput) != nullptr;
  }

  Tokens length(const io::Row& metrics, std::string_view name, Tokens least) {
    const io::Cell& value = required(open_object(metrics, name, metric_), "value").value;
    return static_cast<Tokens>(whole_number(name, value, least, kMaxRequestTokens));
  }

  static std::string text(const io::Row& row, std::string_view name) {
    const io::Field* field = row.find(name);
    return field ? name_in(name, field->value) : "";
  }

  Reading& reading_;
  io::NestedRow metadata_;
  io::NestedRow metrics_;
  io::NestedRow metric_;
  std::int64_t failed_rows_ = 0;
};

bool is_aiperf(const io::Row& first) {
  const io::Field* metadata = first.find("metadata");
  if (!metadata) return false;
  io::NestedRow about;
  // A null start makes a bad row, not another format.
  return about.parse(metadata->value) &&
         std::ranges::count(about.row().fields, kStart, &io::Field::name) > 0;
}

}  // namespace

constexpr Format kAiperf{TraceFormat::kAiperf, is_aiperf, open_reader<AiperfReader>, true};

}  // namespace servecast::workload
