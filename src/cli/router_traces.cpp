#include "cli/router_traces.h"

#include <algorithm>
#include <filesystem>

#include "base/error.h"
#include "io/text_file.h"

namespace servecast::cli {
namespace {

/// The same for any spelling of one folder, which need not exist yet.
std::filesystem::path plain_folder(const std::string& path) {
  std::error_code unreadable;
  return std::filesystem::weakly_canonical(std::filesystem::absolute(path, unreadable),
                                           unreadable) /
         "";
}

}  // namespace

RouterTraceFile::RouterTraceFile(const config::Scenario& scenario,
                                 std::optional<io::OutputFolder>& results, bool overwrite) {
  if (results) folder_ = &*results;
  if (const config::Value* dir =
          scenario.written.find_path("router.thompson_nat.debug.trace_dir")) {
    const std::string path = io::expand_home(dir->text);
    if (!results || plain_folder(path) != plain_folder(results->path()))
      folder_ = &own_folder_.emplace(path, overwrite);
  }
  if (folder_ == nullptr)
    fail_usage(
        "router.thompson_nat.debug.traces_enabled has nowhere to write; add --output-dir or "
        "debug.trace_dir");
  if (const config::Value* size =
          scenario.written.find_path("router.thompson_nat.debug.buffer_size"))
    most_lines_ = size->as_integer().value_or(most_lines_);
}

void RouterTraceFile::write(std::string_view text) {
  buffer_ += text;
  lines_ += std::ranges::count(text, '\n');
  if (lines_ >= most_lines_) flush();
}

void RouterTraceFile::finish() {
  flush();
  if (own_folder_) own_folder_->publish(io::OutputFolder::Earlier::kKept);
}

void RouterTraceFile::flush() {
  folder_->append("router_traces.jsonl", buffer_);
  buffer_.clear();
  lines_ = 0;
}

}  // namespace servecast::cli
