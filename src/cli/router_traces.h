#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "config/scenario.h"
#include "io/output_folder.h"

namespace servecast::cli {

/// `router_traces.jsonl`, where and as `router.thompson_nat.debug` asks.
class RouterTraceFile {
 public:
  /// Throws a usage error if it has neither a folder of its own nor that of the `results`.
  RouterTraceFile(const config::Scenario& scenario, std::optional<io::OutputFolder>& results,
                  bool overwrite);
  RouterTraceFile(const RouterTraceFile&) = delete;
  RouterTraceFile& operator=(const RouterTraceFile&) = delete;

  void write(std::string_view text);
  /// Call it before the results are published.
  void finish();

 private:
  void flush();

  std::optional<io::OutputFolder> own_folder_;
  io::OutputFolder* folder_ = nullptr;
  std::int64_t most_lines_ = 2000;
  std::int64_t lines_ = 0;
  std::string buffer_;
};

}  // namespace servecast::cli
