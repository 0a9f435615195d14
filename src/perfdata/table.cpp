#include "perfdata/table.h"

#include <fmt/format.h>

#include <algorithm>
#include <iterator>

#include "base/spelling.h"

namespace servecast::perfdata {
namespace {

bool admits(const Source& source, const TableFile::Slice& slice) {
  return source.kernels.empty() ||
         std::ranges::find(source.kernels, slice.kernel) != source.kernels.end();
}

}  // namespace

std::string_view Source::kind_name() const {
  constexpr std::array kNames = {"primary", "declared_reuse", "fallback", "cross_backend",
                                 "collected"};
  return kNames.at(static_cast<std::size_t>(kind));
}

std::vector<std::string_view> Table::keys(std::string_view prefix) const {
  std::vector<std::string_view> keys;
  for (const Source& source : sources) {
    const auto sorted = std::ssize(keys);
    for (const TableFile::Slice& slice : source.file.starting_with(prefix))
      if (admits(source, slice)) keys.push_back(slice.key);
    std::ranges::inplace_merge(keys, keys.begin() + sorted);
  }
  keys.erase(std::ranges::unique(keys).begin(), keys.end());
  return keys;
}

std::vector<Row> Table::rows(std::string_view key, std::string_view kernel) const {
  std::vector<Row> merged;
  for (std::uint32_t i = 0; i < sources.size(); ++i) {
    const Source& source = sources[i];
    // PyTorch's kernels are slower, so their rows between an engine's would make a sawtooth.
    if (source.kind == Source::Kind::kCollected && !merged.empty() &&
        sources[merged.front().source].kind != Source::Kind::kCollected)
      break;
    for (const TableFile::Slice& slice : source.file.starting_with(key)) {
      const bool is_wanted = kernel.empty() ? !slice.is_on_request : slice.kernel == kernel;
      if (slice.key != key || !is_wanted || !admits(source, slice)) continue;
      std::vector<Row> rows = source.file.rows(slice);
      for (Row& row : rows) {
        row.source = i;
        row.is_borrowed = source.kind != Source::Kind::kPrimary;
      }
      std::vector<Row> both;
      both.reserve(merged.size() + rows.size());
      std::ranges::set_union(merged, rows, std::back_inserter(both), {}, &Row::at, &Row::at);
      merged = std::move(both);
    }
  }
  return merged;
}

std::string Table::describe(std::string_view key) const {
  std::string text;
  const std::vector<std::string_view> values = fields_of(key);
  for (std::size_t i = 0; i < std::min(values.size(), key_names.size()); ++i)
    if (!values[i].empty())
      text += fmt::format("{}{}={}", text.empty() ? "" : " ", key_names[i], printable(values[i]));
  return text;
}

}  // namespace servecast::perfdata
