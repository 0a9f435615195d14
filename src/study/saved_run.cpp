#include "study/saved_run.h"

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <cstring>
#include <filesystem>
#include <memory>
#include <nlohmann/json.hpp>
#include <utility>
#include <vector>

#include "base/error.h"
#include "base/spelling.h"
#include "io/text_file.h"
#include "report/json_report.h"

namespace servecast::study {
namespace {

namespace fs = std::filesystem;
using config::Value;
using Json = nlohmann::json;

/// Builds the tree from the parser's events. nlohmann's own filter goes over a list again after
/// each object in it.
class SavedTree final : public Json::json_sax_t {
 public:
  /// Null unless `input` is whole. Skips the rows for each request, which may take gigabytes.
  Value parse(const auto& input) {
    return Json::sax_parse(input, this) ? std::move(open_.front().items.front()) : Value{};
  }
  /// Where and why it is not, in brackets after a space; or empty.
  const std::string& fault() const { return fault_; }

  bool null() override { return add({}); }
  bool boolean(bool truth) override { return skips() || add(Value::of_bool(truth)); }
  bool number_integer(std::int64_t whole) override {
    return skips() || add(Value::of_integer(whole));
  }
  bool number_unsigned(std::uint64_t whole) override {
    return number_integer(static_cast<std::int64_t>(whole));
  }
  bool number_float(double real, const std::string& /*text*/) override {
    return skips() || add(Value::of_number(real));
  }
  bool string(std::string& text) override { return skips() || add(Value::of_text(text)); }
  bool binary(binary_t& /*bytes*/) override { return false; }
  bool key(std::string& name) override {
    if (skipped_depth_ == 0) key_ = name;
    return true;
  }
  bool start_object(std::size_t /*size*/) override { return open(Value::map()); }
  bool end_object() override { return close(); }
  bool start_array(std::size_t /*size*/) override { return open(Value::list()); }
  bool end_array() override { return close(); }
  bool parse_error(std::size_t /*position*/, const std::string& /*token*/,
                   const Json::exception& error) override {
    const std::string_view cause = error.what();
    fault_ = " (" + printable(cause.substr(cause.find("] ") + 2)) + ")";
    return false;
  }

 private:
  /// Deeper than anything that we write.
  static constexpr std::size_t kMaxDepth = 64;

  bool skips() const { return skipped_depth_ > 0; }

  bool add(Value value) {
    if (!skips()) open_.back().items.emplace_back(std::move(value)).key = std::exchange(key_, "");
    return true;
  }

  bool open(Value container) {
    if (skips() || key_ == "per_request") {
      ++skipped_depth_;
      key_.clear();
    } else {
      open_.emplace_back(std::move(container)).key = std::exchange(key_, "");
    }
    return open_.size() <= kMaxDepth + 1;
  }

  bool close() {
    if (skips()) {
      --skipped_depth_;
      return true;
    }
    Value done = std::move(open_.back());
    open_.pop_back();
    if (done.is_map()) std::ranges::stable_sort(done.items, {}, &Value::key);
    open_.back().items.push_back(std::move(done));
    return true;
  }

  std::vector<Value> open_{Value::list()};  // the first holds the document
  std::string key_;
  std::string fault_;
  std::size_t skipped_depth_ = 0;
};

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
  SavedTree tree;
  Value document = tree.parse(file.get());
  if (!document.is_map())
    fail_usage("{} is damaged: it is not a whole JSON object{}; repeat the command that wrote it",
               printable(path), tree.fault());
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

Value read_summary_line(const std::string& line) { return SavedTree().parse(line); }

}  // namespace servecast::study
