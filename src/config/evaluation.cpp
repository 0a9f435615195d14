#include "config/evaluation.h"

#include <algorithm>
#include <optional>
#include <span>
#include <utility>

#include "base/error.h"
#include "base/spelling.h"
#include "config/field.h"
#include "io/cell.h"

namespace servecast::config {
namespace {

constexpr double kMaxDollarsPerHour = 1e6;
constexpr std::size_t kMaxLimits = 64;
constexpr std::string_view kAnyGpu = "default";

std::span<const Value> entries_of(const Value& written) {
  return written.is_scalar() ? std::span(&written, 1) : std::span(written.items);
}

/// `h100=2.5,h200=3.5` is two prices. Any other comma may be a decimal one, so it parts nothing.
std::vector<std::string_view> prices_in(std::string_view text) {
  const std::vector<std::string_view> parts = split(text, ',');
  const auto is_named = [](std::string_view part) { return part.find('=') != std::string::npos; };
  return parts.size() > 1 && std::ranges::all_of(parts, is_named) ? parts : std::vector{text};
}

/// `text` is `3.5` or `h200=3.5`, of an `entry` that may be `h200: 3.5` in a mapping.
GpuPrice read_price(std::string_view text, const Value& entry, bool is_in_mapping) {
  std::string hardware = is_in_mapping ? entry.key : "";
  std::string amount(text);
  if (const std::size_t equals = text.rfind('='); equals != std::string::npos) {
    hardware = io::trim(text.substr(0, equals));
    amount = io::trim(text.substr(equals + 1));
  }
  if (amount.starts_with('$')) amount.erase(0, 1);
  const std::optional<double> dollars = Value::of_text(amount).as_number();
  const bool is_run_together = !is_in_mapping && hardware.find_first_of(",=") != std::string::npos;
  if (!dollars || *dollars <= 0 || *dollars > kMaxDollarsPerHour || is_run_together)
    fail_usage(
        "{}evaluation.gpu_price must be the dollars that a GPU costs an hour, such as 3.5 or "
        "h100=2.5,h200=3.5, not {}",
        entry.place.prefix(), entry.describe());
  return {hardware == kAnyGpu ? "" : hardware, *dollars};
}

}  // namespace

std::vector<Limit> read_limits(const Value& written) {
  std::vector<Limit> limits;
  for (const Value& entry : entries_of(written)) {
    const std::string where = entry.place.prefix() + "evaluation.slo";
    if (written.is_map() || !entry.is_scalar() || entry.text.empty())
      fail_usage("{} must be limits such as [p99_ttft<2s, p99_tpot<30ms], not {}", where,
                 (written.is_map() ? written : entry).describe());
    for (const std::string_view text : split(entry.text, ',')) {
      const Limit limit = parse_limit(text, where);
      if (std::ranges::count(limits, limit) == 0) limits.push_back(limit);
      if (limits.size() > kMaxLimits) fail_usage("{} has more than {} limits", where, kMaxLimits);
    }
  }
  return limits;
}

std::vector<GpuPrice> read_prices(const Value& written) {
  std::vector<GpuPrice> prices;
  for (const Value& entry : entries_of(written)) {
    for (const std::string_view text : prices_in(entry.text)) {
      GpuPrice price = read_price(text, entry, written.is_map());
      std::erase_if(prices, [&](const GpuPrice& old) { return old.hardware == price.hardware; });
      prices.push_back(std::move(price));
    }
  }
  return prices;
}

Value to_value(const std::vector<Limit>& limits) {
  Value list = Value::list();
  for (const Limit& limit : limits) list.items.push_back(Value::of_text(limit.text()));
  return limits.empty() ? Value{} : list;
}

Value to_value(const std::vector<GpuPrice>& prices) {
  if (prices.size() == 1 && prices.front().hardware.empty())
    return Value::of_number(prices.front().dollars_per_hour);
  Value mapping = Value::map();
  for (const GpuPrice& price : prices)
    mapping.set(price.hardware.empty() ? kAnyGpu : price.hardware,
                Value::of_number(price.dollars_per_hour));
  return prices.empty() ? Value{} : mapping;
}

}  // namespace servecast::config
