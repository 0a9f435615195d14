#include "workload/formats/graphs/id_lists.h"

#include <algorithm>
#include <cstring>
#include <ranges>
#include <tuple>
#include <utility>

#include "io/plain_json.h"

namespace servecast::workload {
namespace {

constexpr std::size_t kNowhere = std::string_view::npos;
/// How many lists a new one is compared with. Several agents may take turns.
constexpr std::size_t kRecentLists = 4;
/// Fewer bytes of ids than this are parsed sooner than another list is compared.
constexpr std::size_t kFewBytes = 64;

std::size_t common_bytes(std::string_view one, std::string_view other) {
  const std::size_t most = std::min(one.size(), other.size());
  std::size_t common = 0;
  for (const std::size_t step : {2048U, 256U, 16U})
    while (common + step <= most && std::memcmp(&one[common], &other[common], step) == 0)
      common += step;
  while (common < most && one[common] == other[common]) ++common;
  return common;
}

/// Where the first character after `from` that is not a space is `mark`: the place after that.
std::size_t after_mark(std::string_view json, std::size_t from, char mark) {
  const std::size_t at = json.find_first_not_of(" \t\r\n", from);
  return at != kNowhere && json[at] == mark ? at + 1 : kNowhere;
}

}  // namespace

void IdLists::lift(std::string_view json, std::string& rest, io::NestedRow& parser) {
  constexpr std::string_view kKey = "\"hash_ids\"";
  rest.clear();
  for (std::size_t key = json.find(kKey); key != kNowhere; key = json.find(kKey)) {
    const std::size_t begin = after_mark(json, after_mark(json, key + kKey.size(), ':'), '[');
    std::string_view after = json.substr(std::min(begin, json.size()));
    const std::optional<List> list = take_list(after, parser);
    rest += json.substr(0, key + (list ? 1 : kKey.size()));
    if (list) rest.append(kLiftedKey).append("\":").append(std::to_string(*list));
    json = list ? after : json.substr(key + kKey.size());
  }
  rest += json;
  recent_.clear();
}

std::optional<IdLists::List> IdLists::take_list(std::string_view& json, io::NestedRow& parser) {
  Spelling best{kEmpty, ""};
  std::size_t common = 0;
  for (const Spelling& earlier : std::views::reverse(recent_)) {
    if (common > 0 && earlier.text.size() < common + kFewBytes) continue;
    const std::size_t bytes = common_bytes(earlier.text, json);
    if (bytes > common) std::tie(best, common) = std::pair(earlier, bytes);
    if (bytes == earlier.text.size()) break;
  }
  const std::size_t end = json.find(']', common);
  if (end == kNowhere) return std::nullopt;
  const std::string_view text = json.substr(0, end);
  // The ids before `cut` are the same in both.
  const bool is_whole =
      common == best.text.size() && (common == text.size() || text[common] == ',');
  std::size_t cut = kNowhere;
  if (common > 0) cut = is_whole ? common : text.rfind(',', common - 1);
  const auto shared = static_cast<std::int32_t>(
      cut == kNowhere ? 0 : size(best.list) - std::ranges::count(best.text.substr(cut), ','));
  const std::string_view more =
      json.substr(0, end + 1).substr(cut == kNowhere ? 0 : std::min(cut + 1, end));

  if (!parse(more, parser)) return std::nullopt;
  const List list = add(best.list, shared, parsed_);
  // Commas count ids only where no id is text.
  if (size(list) > 0 && more.find('"') == kNowhere) recent_.push_back({list, text});
  if (recent_.size() > kRecentLists) recent_.erase(recent_.begin());
  json.remove_prefix(end + 1);
  return list;
}

bool IdLists::parse(std::string_view items, io::NestedRow& parser) {
  if (io::read_plain_list(items, parsed_)) return true;
  json_.assign("{\"ids\":[").append(items).append("}");
  if (!parser.parse(io::Verbatim{json_})) return false;
  parsed_.clear();
  for (const io::Cell& cell : parser.row().list_items)
    if (const auto id = io::as_id(cell)) parsed_.push_back(*id);
  return parsed_.size() == parser.row().list_items.size();
}

IdLists::List IdLists::add(List base, std::int32_t shared, std::span<const std::uint64_t> more) {
  const Path path = tree_.extend(tree_.prefix(lists_[base].path, shared),
                                 {more, 1, static_cast<Tokens>(more.size())});
  const bool is_new = path.edge == maker_.size();
  const Overlap overlap = is_new ? Overlap{maker_[tree_.parent(path.edge)], tree_.start(path.edge)}
                                 : Overlap{maker_[path.edge], path.length};
  if (is_new) maker_.push_back(count());
  lists_.push_back({path, overlap, ids_.size()});
  ids_.insert(ids_.end(), more.begin() + (overlap.count - shared), more.end());
  return count() - 1;
}

std::int32_t IdLists::common_prefix(List one, List other) const {
  Path left = lists_[one].path;
  Path right = lists_[other].path;
  while (left.edge != right.edge) {
    Path& deeper = tree_.depth(left.edge) >= tree_.depth(right.edge) ? left : right;
    deeper = {tree_.parent(deeper.edge), tree_.start(deeper.edge)};
  }
  return std::min(left.length, right.length);
}

void IdLists::copy(List list, std::int32_t begin, std::int32_t end,
                   std::vector<std::uint64_t>& into) const {
  into.resize(end - begin);
  for (const Entry* entry = &lists_[list]; end > begin; entry = &lists_[entry->base.list]) {
    const std::int32_t from = std::max(entry->base.count, begin);
    if (from >= end) continue;
    std::ranges::copy(
        std::span(ids_).subspan(entry->first_id + from - entry->base.count, end - from),
        into.begin() + (from - begin));
    end = from;
  }
}

}  // namespace servecast::workload
