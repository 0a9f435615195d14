#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "live/events/subscriber.h"
#include "live/observe/cache_test.h"
#include "live/observe/tally.h"

/// All that an observation prints or logs. Token ids are never part of it.
namespace servecast::live::observe {

struct Followed {
  std::string endpoint;
  bool has_connected = false;
  events::Subscriber::Counts counts{};
  std::optional<std::uint64_t> last_number{};
};

/// What has been seen so far.
struct Findings {
  Tally tally;
  std::vector<Followed> endpoints;
  /// Unset without counters to read.
  std::optional<Reuse> lookups;
  Reuse recent;
  Duration window{};
  std::optional<CacheTest> test;
};

/// A line for each block.
std::string block_lines(std::string_view endpoint, std::uint64_t number,
                        const events::Batch& batch);
/// One line of JSON.
std::string log_line(std::string_view endpoint, std::uint64_t number, const events::Batch& batch);
std::string status_line(const Findings& findings);

std::string summary_text(const Findings& findings, bool color);
std::string summary_json(const Findings& findings);

}  // namespace servecast::live::observe
