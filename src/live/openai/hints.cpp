#include "live/openai/hints.h"

#include <algorithm>
#include <array>
#include <utility>

#include "workload/hints.h"

namespace servecast::live {
namespace {

/// The first that is present names the session.
constexpr auto kSessionHeaders = std::to_array<std::string_view>(
    {"x-dynamo-session-id", "x-claude-code-agent-id", "x-claude-code-session-id", "thread-id",
     "x-session-id", "x-session-affinity"});

constexpr auto kHintHeaders = std::to_array<std::pair<std::string_view, std::string_view>>({
    {"x-prefix-id", "prefix_id"},
    {"x-prefix-total-requests", "total_requests"},
    {"x-prefix-osl", "osl"},
    {"x-prefix-iat", "iat"},
    {"x-prefix-latency-sensitivity", "latency_sensitivity"},
});

std::optional<std::uint64_t> number_below(std::string_view text, double limit,
                                          workload::Tags& tags) {
  const std::optional<long double> number = io::as_number(text);
  if (number && *number >= 0 && *number < limit) return static_cast<std::uint64_t>(*number);
  ++tags.malformed_hints;
  return std::nullopt;
}

void read_header(std::string_view name, std::string_view value, HeaderHints& hints,
                 workload::Tags& tags) {
  for (const auto& [header, hint] : kHintHeaders)
    if (name == header) workload::read_hint(hint, value, tags);
  if (name == "x-dynamo-parent-session-id") hints.parent_session = value;
  if (name == "x-tenant-id") hints.tenant = value;
  if (name == "x-dynamo-meta-policy-class") tags.policy_class = value;
  if (name == "x-dynamo-worker-instance-id") hints.worker = number_below(value, 1e18, tags);
  if (name == "x-data-parallel-rank")
    if (const auto rank = number_below(value, INT16_MAX, tags))
      tags.dp_rank = static_cast<std::int16_t>(*rank);
}

}  // namespace

HeaderHints read_header_hints(const http::Headers& headers, workload::Tags& tags) {
  HeaderHints hints;
  const auto* best = kSessionHeaders.end();
  for (std::size_t index = 0; index < headers.size(); ++index) {
    const auto [name, value] = headers[index];
    if (value.empty()) continue;
    if (const auto* found = std::find(kSessionHeaders.begin(), best, name); found != best) {
      best = found;
      hints.session = value;
    }
    if (name.starts_with("x-")) read_header(name, value, hints, tags);
  }
  // A sub-agent of Claude Code carries its parent's session beside its own id.
  if (hints.parent_session.empty() && best == &kSessionHeaders[1])
    hints.parent_session = headers.find(kSessionHeaders[2]).value_or("");
  return hints;
}

}  // namespace servecast::live
