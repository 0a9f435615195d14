#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "study/calibrate/measured.h"
#include "study/calibrate/record.h"

/// The formats of `read_results`.
namespace servecast::study {

/// One file, as far as it has been read.
struct ResultFile {
  std::string name;
  ResultOptions options;
  std::vector<MeasuredRun> runs{};  ///< where each row is one
  MeasuredRun log{};                ///< where each row is a request
  std::int64_t failed_requests = 0;
  std::vector<std::string> cautions{};

  /// Adds a run at the line of `record`.
  void add(MeasuredRun run, const Record& record);
  /// Keeps a sentence once.
  void caution(std::string_view sentence);
};

struct ResultFormat {
  bool (*matches)(const Record& first_row);
  void (*read)(const Record& row, ResultFile& file);  ///< may throw an `io::BadRow`
};

// In summary_formats.cpp.
extern const ResultFormat kAiperfSummary;
extern const ResultFormat kRunTable;  ///< also `vllm bench serve` and InferenceX
// In request_formats.cpp.
extern const ResultFormat kAiperfRecords;
extern const ResultFormat kDynamoRecords;
extern const ResultFormat kRequestTable;

/// The model that AIPerf's summary names; empty if none.
std::string aiperf_model(const Record& summary);

/// The requests of `vllm bench serve --save-detailed`; none if it lacks their start times.
std::vector<MeasuredRequest> detailed_requests(const Record& result);

/// Throws an `io::BadRow` unless it is from a microsecond to a day.
double checked_latency_ms(std::string_view name, long double ms);

}  // namespace servecast::study
