#pragma once

#include <functional>
#include <string>
#include <string_view>

#include "report/prediction.h"

namespace servecast::report {

/// Of `prediction.json`. It rises only if a key changes its meaning.
inline constexpr int kPredictionFormatVersion = 1;

/// Takes a text piece by piece; a long one comes in pieces of about 256 KiB. It may throw.
using Sink = std::function<void(std::string_view text)>;

struct JsonOptions {
  bool per_request = false;  ///< `--capture-per-request`
  Details details{};
  bool power_diagnostics = false;  ///< `--diagnostics power`; changes only the summary line
  bool nested = false;             ///< `--stack dynamo`; changes only `prediction.json`
};

/// `prediction.json`.
void write_report(const Prediction& prediction, const JsonOptions& options, const Sink& sink);

/// The one line of `--format json`.
void write_summary_line(const Prediction& prediction, const JsonOptions& options, const Sink& sink);

/// `requests.jsonl`: a row for each request that ended, in order of arrival; for agents, of
/// request id and then arrival.
void write_requests(const Prediction& prediction, const Sink& sink);

/// `text` in quotes, escaped.
std::string json_string(std::string_view text);

}  // namespace servecast::report
