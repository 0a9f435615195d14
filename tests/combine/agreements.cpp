#include "combine/agreements.h"

#include "config/load.h"

namespace servecast::combine {

std::string Draft::text(std::string_view path, std::string_view otherwise) const {
  const Value* value = find(path);
  return value ? value->text : std::string(otherwise);
}

std::int64_t Draft::count(std::string_view path, std::int64_t otherwise) const {
  const Value* value = find(path);
  return value ? value->as_integer().value_or(otherwise) : otherwise;
}

std::vector<Draft> Draft::items(std::string_view path) const {
  std::vector<Draft> drafts;
  for (Value* list : find_all(root_, full(path)))
    for (Value& item : list->items) drafts.emplace_back(item);
  return drafts;
}

void Draft::set(std::string_view path, std::string_view text) const {
  const bool is_nested = text.starts_with('{') || text.starts_with('[');
  set(path, is_nested ? yaml(text) : config::plain_scalar(text));
}

void Draft::supply(std::string_view path, std::string_view text) const {
  if (!has(path)) set(path, text);
}

void Draft::drop(std::string_view path) const {
  std::string key = full(path);
  while (config::take_path(root_, key) && key.find('.') != std::string::npos) {
    key.resize(key.rfind('.'));
    if (!root_.find_path(key)->items.empty()) break;
  }
}

void make_keys_agree(Value& root, std::uint64_t seed) {
  constexpr double kLapseOdds = 0.004;
  std::uint64_t index = 0;
  for (const auto agreements : {traffic_agreements(), engine_agreements()}) {
    for (const Agreement agree : agreements) {
      RandomStream dice(seed, "agreement", index++);
      if (dice.uniform() >= kLapseOdds) agree(Draft(root), dice);
    }
  }
}

void keep_one(const Draft& draft, std::string_view first, std::string_view second,
              std::string_view first_value, RandomStream& dice) {
  const bool drops_first = dice.below(2) == 0;
  if (draft.has(first) && draft.has(second)) draft.drop(drops_first ? first : second);
  if (!draft.has(second)) draft.supply(first, first_value);
}

bool has_two_pools(const Draft& scenario) {
  const std::string mode = scenario.text("engine.mode");
  return mode == "disaggregated" || (mode == "afd" && scenario.text("engine.afd.phase") != "both");
}

std::vector<Draft> pools_of(const Draft& scenario) {
  if (!has_two_pools(scenario)) return {scenario.at("engine.workers.aggregated")};
  return {scenario.at("engine.workers.prefill"), scenario.at("engine.workers.decode")};
}

}  // namespace servecast::combine
