#include "study/saved_run.h"

#include <cerrno>
#include <cstdio>
#include <cstring>
#include <filesystem>
#include <memory>
#include <nlohmann/json.hpp>

#include "base/error.h"
#include "base/spelling.h"
#include "io/text_file.h"
#include "report/json_report.h"

namespace servecast::study {
namespace {

namespace fs = std::filesystem;
using config::Value;
using Json = nlohmann::json;

/// Deeper than anything that we write. A limit keeps `to_value` off the end of the stack.
constexpr int kMaxDepth = 32;

/// Skips the rows for each request, which may take gigabytes.
template <typename Input>
Json parse_without_rows(const Input& input) {
  const auto keep = [](int depth, Json::parse_event_t event, const Json& parsed) {
    return depth < kMaxDepth && (event != Json::parse_event_t::key || parsed != "per_request");
  };
  return Json::parse(input, keep, /*allow_exceptions=*/false);
}

Value to_value(const Json& json) {
  if (json.is_boolean()) return Value::of_bool(json.get<bool>());
  if (json.is_number_integer()) return Value::of_integer(json.get<std::int64_t>());
  if (json.is_number()) return Value::of_number(json.get<double>());
  if (json.is_string()) return Value::of_text(json.get<std::string>());
  if (!json.is_structured()) return {};
  Value value = json.is_object() ? Value::map() : Value::list();
  for (const auto& member : json.items())
    if (!member.value().is_discarded())
      value.items.emplace_back(to_value(member.value())).key = member.key();
  return value;
}

Value read_summary(const std::string& path) {
  Value summary = read_saved_json(path, report::kPredictionFormatVersion);
  if (const Value* nested = summary.find("summary");
      nested != nullptr && summary.find("coverage") != nullptr)
    summary = Value(*nested);  // of `--stack dynamo`
  for (const char* name : {"num_requests", "completed_requests", "duration_ms"})
    if (const Value* count = summary.find(name); count == nullptr || !count->as_number())
      fail_usage("{} is damaged, or not servecast's: it has no number {}", printable(path), name);
  return summary;
}

}  // namespace

Value read_saved_json(const std::string& path, int newest_version) {
  const std::unique_ptr<std::FILE, int (*)(std::FILE*)> file(std::fopen(path.c_str(), "rb"),
                                                             std::fclose);
  if (!file) fail_usage("cannot read {}: {}", printable(path), std::strerror(errno));
  Value document = to_value(parse_without_rows(file.get()));
  if (!document.is_map())
    fail_usage("{} is damaged: it is not a whole JSON object; repeat the command that wrote it",
               printable(path));
  if (const Value* written = document.find("format_version")) {
    const std::int64_t version = written->as_integer().value_or(0);
    if (version > newest_version)
      fail_usage("{} has format {}, and this release reads up to {}; upgrade servecast",
                 printable(path), version, newest_version);
    if (version < 1)
      fail_usage("{} is damaged: its format_version is {}", printable(path), written->describe());
  }
  return document;
}

bool is_folder(const std::string& path) {
  std::error_code unreadable;
  return fs::is_directory(io::expand_home(path), unreadable);
}

SavedRun open_saved_run(const std::string& folder) {
  const fs::path root = io::expand_home(folder);
  const auto has = [&](const char* name) {
    std::error_code unreadable;
    return fs::is_regular_file(root / name, unreadable);
  };
  if (!has("prediction.json") && has("recommendation.json"))
    fail_usage("{} holds a search; name a file of its recommendations folder", printable(folder));
  if (!has("prediction.json") && has("comparison.json"))
    fail_usage("{} holds a comparison, not one run; `servecast report` shows it",
               printable(folder));
  if (!has("prediction.json"))
    fail_usage(
        "{} is not a saved run: it has no prediction.json; `servecast predict "
        "--output-dir` saves one",
        printable(folder));
  if (!has("resolved.yaml"))
    fail_usage(
        "{} has no resolved.yaml, so it is damaged or not servecast's; name the "
        "configuration of that run instead",
        printable(folder));
  return {root / "resolved.yaml", read_summary(root / "prediction.json")};
}

std::string configuration_of(const std::string& path) {
  return is_folder(path) ? open_saved_run(path).configuration : path;
}

Value read_summary_line(const std::string& line) { return to_value(parse_without_rows(line)); }

}  // namespace servecast::study
