#include "live/prometheus/text.h"

#include <algorithm>
#include <charconv>
#include <cmath>

#include "io/cell.h"

namespace servecast::live {
namespace {

/// Takes a quoted value off the front of `rest`.
std::optional<std::string> take_quoted(std::string_view& rest) {
  if (!rest.starts_with('"')) return std::nullopt;
  std::string value;
  for (std::size_t at = 1; at < rest.size(); ++at) {
    if (rest[at] == '"') {
      rest.remove_prefix(at + 1);
      return value;
    }
    const bool is_escape = rest[at] == '\\' && at + 1 < rest.size();
    if (is_escape) ++at;
    value += is_escape && rest[at] == 'n' ? '\n' : rest[at];
  }
  return std::nullopt;
}

/// Takes `{name="value",...}` off the front of `rest`.
bool take_labels(std::string_view& rest, Sample& sample) {
  rest = io::trim(rest.substr(1));
  while (!rest.starts_with('}')) {
    const std::size_t equals = rest.find('=');
    if (equals == std::string_view::npos) return false;
    const std::string_view name = io::trim(rest.substr(0, equals));
    rest = io::trim(rest.substr(equals + 1));
    std::optional<std::string> value = take_quoted(rest);
    if (!value) return false;
    sample.labels.emplace_back(name, std::move(*value));
    rest = io::trim(rest);
    if (rest.starts_with(',')) rest = io::trim(rest.substr(1));
  }
  rest = io::trim(rest.substr(1));
  return true;
}

std::optional<Sample> parse_sample(std::string_view name, std::string_view rest) {
  Sample sample{.name = std::string(name)};
  if (rest.starts_with('{') && !take_labels(rest, sample)) return std::nullopt;
  rest = rest.substr(0, rest.find_first_of(" \t"));  // a timestamp may follow
  if (rest.starts_with('+')) rest.remove_prefix(1);
  const auto [end, error] = std::from_chars(rest.begin(), rest.end(), sample.value);
  if (error != std::errc() || end != rest.end()) return std::nullopt;
  return sample;
}

}  // namespace

std::optional<std::string_view> Sample::label(std::string_view key) const {
  for (const auto& [its_key, text] : labels)
    if (its_key == key) return text;
  return std::nullopt;
}

std::vector<Sample> parse_samples(std::string_view page, std::span<const std::string_view> names) {
  std::vector<Sample> samples;
  while (!page.empty()) {
    const std::size_t end = std::min(page.find('\n'), page.size());
    const std::string_view line = io::trim(page.substr(0, end));
    page.remove_prefix(std::min(end + 1, page.size()));
    if (line.empty() || line.starts_with('#')) continue;
    const std::string_view name = line.substr(0, line.find_first_of("{ \t"));
    if (!names.empty() && std::ranges::find(names, name) == names.end()) continue;
    if (std::optional<Sample> sample = parse_sample(name, io::trim(line.substr(name.size()))))
      samples.push_back(std::move(*sample));
  }
  return samples;
}

std::optional<double> sum_of(std::span<const Sample> samples, std::string_view name) {
  std::optional<double> sum;
  for (const Sample& sample : samples)
    if (sample.name == name && std::isfinite(sample.value)) sum = sum.value_or(0) + sample.value;
  return sum;
}

}  // namespace servecast::live
