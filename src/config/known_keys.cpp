#include "config/known_keys.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>

#include "base/error.h"
#include "base/spelling.h"
#include "config/field.h"
#include "config/flags.h"

namespace servecast::config {
namespace {

constexpr std::string_view kWorkersPrefix = "engine.workers.";

struct Synonym {
  std::string_view name;
  std::string_view meant;
};

/// What the engines' own flags call our keys.
constexpr auto kSynonyms = std::to_array<Synonym>({
    {"tensor_parallel_size", "tensor"},
    {"data_parallel_size", "attention_data"},
    {"pp", "pipeline"},
    {"pipeline_parallel_size", "pipeline"},
    {"max_num_seqs", "max_sequences"},
    {"max_num_batched_tokens", "max_batched_tokens"},
    {"max_model_len", "context_length"},
    {"gpu_memory_utilization", "memory_fraction"},
    {"enable_prefix_caching", "prefix_caching"},
    {"kv_cache_dtype", "kvcache_quant_mode"},
    {"gpu", "hardware"},
});

std::string_view last_name(std::string_view path) { return path.substr(path.rfind('.') + 1); }

std::size_t shared_length(std::string_view one, std::string_view other) {
  return std::ranges::mismatch(one, other).in1 - one.begin();
}

/// The name in the schema of what is typed as a flag or in an engine's words.
std::string_view translated(std::string_view name) {
  for (const Flag& flag : flags())
    if (flag.name == name) return last_name(flag.key);
  const auto* synonym = std::ranges::find(kSynonyms, name, &Synonym::name);
  return synonym == kSynonyms.end() ? name : synonym->meant;
}

class KeyChecker {
 public:
  void add(std::string_view prefix, std::span<const Field> fields) {
    for (const Field& field : fields) {
      std::string key = std::string(prefix).append(field.path);
      if (field.type == Field::Type::kList) lists_.emplace_back(key, &field);
      if (field.type == Field::Type::kMapping)
        add(key + '.', field.items());
      else
        keys_.push_back(std::move(key));
    }
  }

  /// `prefix` is empty or ends in a dot, and has `ROLE` for a role.
  void check(const Value& section, const std::string& prefix) {
    for (const Value& entry : section.items) {
      const bool is_role = prefix == kWorkersPrefix && is_role_name(entry.key);
      if (is_role) role_ = entry.key;
      if (entry.key == "ROLE" || entry.key.find('.') != std::string::npos) refuse(entry, prefix);
      const std::string path = prefix + (is_role ? "ROLE" : entry.key);
      if (std::ranges::find(keys_, path) != keys_.end()) {
        if (entry.is_list()) check_items(entry, path);
        continue;
      }

      const std::string inner = path + '.';
      if (std::ranges::none_of(keys_, [&](const auto& key) { return key.starts_with(inner); }))
        refuse(entry, prefix);
      if (!entry.is_map() && !entry.is_null())
        fail_usage("{}{} must be a mapping, not {}; its keys are {}", entry.place.prefix(),
                   shown(path), entry.describe(), fmt::join(names_under(inner), ", "));
      check(entry, inner);
    }
  }

 private:
  void check_items(const Value& list, const std::string& path) const {
    const auto found = std::ranges::find(lists_, path, &List::first);
    for (std::size_t i = 0; found != lists_.end() && i < list.items.size(); ++i) {
      const std::string prefix = fmt::format("{}[{}].", shown(path), i);
      KeyChecker item;
      item.add(prefix, found->second->items());
      if (list.items[i].is_map()) item.check(list.items[i], prefix);
    }
  }

  static bool is_role_name(std::string_view name) {
    return name == name_of(Role::kAggregated) || name == name_of(Role::kPrefill) ||
           name == name_of(Role::kDecode);
  }

  std::string shown(std::string path) const {
    if (const std::size_t role = path.find("ROLE"); role != std::string::npos)
      path.replace(role, 4, role_);
    return path;
  }

  std::vector<std::string_view> names_under(const std::string& prefix) const {
    if (prefix == kWorkersPrefix)
      return {name_of(Role::kAggregated), name_of(Role::kPrefill), name_of(Role::kDecode),
              "encoder"};
    std::vector<std::string_view> names;
    for (const std::string_view key : keys_) {
      if (!key.starts_with(prefix)) continue;
      const std::string_view name = split(key.substr(prefix.size()), '.').front();
      if (std::ranges::find(names, name) == names.end()) names.push_back(name);
    }
    return names;
  }

  /// The key or section called `name` that is nearest to `prefix`; empty if there is none.
  std::string nearest_called(std::string_view name, const std::string& prefix) const {
    std::string best;
    for (const std::string& key : keys_) {
      const std::size_t at = ('.' + key + '.').find(fmt::format(".{}.", name));
      if (at != std::string::npos &&
          (best.empty() || shared_length(key, prefix) > shared_length(best, prefix)))
        best = key.substr(0, at + name.size());
    }
    return best;
  }

  std::string remedy(const std::string& name, const std::string& prefix) const {
    if (name.find('.') != std::string::npos) return "in a file, nest keys rather than dot them";
    const std::vector<std::string_view> siblings = names_under(prefix);
    std::string meant = name == "ROLE" ? "" : nearest_called(translated(name), prefix);
    if (const auto near = nearest_names(name, siblings, 1); meant.empty() && !near.empty())
      meant = prefix + std::string(near.front());
    return meant.empty() ? fmt::format("the keys here are {}", fmt::join(siblings, ", "))
                         : fmt::format("did you mean {}?", shown(meant));
  }

  [[noreturn]] void refuse(const Value& entry, const std::string& prefix) const {
    fail_usage("{}unknown key {}{}; {}", entry.place.prefix(), shown(prefix), printable(entry.key),
               remedy(entry.key, prefix));
  }

  using List = std::pair<std::string, const Field*>;

  std::vector<std::string> keys_;
  std::vector<List> lists_;
  std::string role_{name_of(Role::kAggregated)};  // the latest one met
};

}  // namespace

void require_known_keys(const Value& document) {
  KeyChecker checker;
  for (const Section& section : sections()) checker.add(section.prefix, section.fields);
  checker.check(document, "");
}

}  // namespace servecast::config
