#include "combine/draw.h"

#include <span>
#include <string>
#include <utility>
#include <vector>

#include "base/random.h"
#include "combine/agreements.h"
#include "combine/keys.h"

namespace servecast::combine {
namespace {

class Drawer {
 public:
  explicit Drawer(std::uint64_t seed) : seed_(seed) {
    RandomStream style(seed, "style");
    density_ = 0.1 + 0.5 * style.uniform();
    edge_odds_ = style.below(4) == 0 ? 0.05 : 0;
  }

  /// Without regard to conditions.
  Value document() const {
    Value root = Value::map();
    for (const Key& key : top_keys()) {
      if (!key.path.starts_with(config::kRolePrefix)) {
        add(key, key.path, 0, root);
        continue;
      }
      for (const config::Role role : config::roles_of(root))
        add(key, config::Worker{.role = role}.key(key.field->path), static_cast<int>(role), root);
    }
    return root;
  }

 private:
  /// `owner` tells apart the roles, and the items of a list.
  void add(const Key& key, std::string_view path, std::uint64_t owner, Value& within) const {
    for (const auto& [section, odds] : key.gates)
      if (RandomStream(seed_, section, owner).uniform() >= odds) return;
    RandomStream stream(seed_, key.path, owner);
    if (stream.uniform() >= key.odds.value_or(key.field->is_required ? 1 : density_)) return;
    if (key.field->type == Field::Type::kMapping) {
      within.set_path(path, mapping(key, owner));
    } else if (key.field->type == Field::Type::kList) {
      Value list = Value::list();
      for (std::uint64_t i = 1 + stream.below(3); i > 0; --i)
        list.items.push_back(mapping(key, 4 * owner + i));
      within.set_path(path, std::move(list));
    } else if (!key.values.empty()) {
      within.set_path(path, value(key, stream));
    }
  }

  Value mapping(const Key& outer, std::uint64_t owner) const {
    Value entries = Value::map();
    for (const Key& key : outer.items) add(key, key.field->path, owner, entries);
    return entries;
  }

  /// Now and then a number is at a limit: its least, or the most of a share.
  Value value(const Key& key, RandomStream& stream) const {
    const Field& field = *key.field;
    const Value& usual = key.values[stream.below(key.values.size())];
    const bool is_number =
        field.type == Field::Type::kInteger || field.type == Field::Type::kNumber;
    if (!is_number || field.support == Field::Support::kNotYet || stream.uniform() >= edge_odds_)
      return usual;
    if (field.max == 1 && stream.below(2) == 0) return Value::of_integer(1);
    return field.excludes_min ? usual : Value::of_number(field.min);
  }

  std::uint64_t seed_;
  double density_ = 0;
  double edge_odds_ = 0;
};

void store(const config::BoundField& bound, const Value& written) {
  if (written.is_null() || !bound.field.slot.store) return;
  const Value value = bound.field.convert(written, bound.key);
  if (!value.is_null()) bound.field.slot.store(bound.scope, value);
}

/// Stores the keys of `written` in `fields`, and drops those whose condition does not hold.
/// Returns whether there were none.
bool drop_idle_keys(const std::vector<config::BoundField>& fields, Value& written) {
  const auto path_of = [](const config::BoundField& bound) {
    return bound.scope.item ? bound.field.path : std::string_view(bound.key);
  };
  std::vector<const config::BoundField*> given;
  std::vector<const config::BoundField*> derived;
  for (const config::BoundField& bound : fields) {
    const Value* value = written.find_path(path_of(bound));
    if (value) given.push_back(&bound);
    if (!value && bound.field.derived.value) {
      derived.push_back(&bound);
    } else {
      store(bound, value ? *value : bound.field.default_value());
    }
  }
  for (const auto* bound : derived) store(*bound, bound->field.derived.value(bound->scope));

  std::vector<const config::BoundField*> idle;
  for (const config::BoundField* bound : given) {
    if (!bound->field.applies(bound->scope)) {
      idle.push_back(bound);
    } else if (!bound->field.items().empty()) {
      Value& outer = *find_all(written, path_of(*bound)).front();
      const std::span<Value> items = outer.is_list() ? outer.items : std::span(&outer, 1);
      for (std::size_t i = 0; i < items.size(); ++i)
        drop_idle_keys(config::bind_items(*bound, i), items[i]);
    }
  }
  for (const config::BoundField* bound : idle) Draft(written).drop(path_of(*bound));
  return idle.empty();
}

/// Until none is left, as one key's going may idle another.
void drop_idle_keys(Value& root) {
  for (bool is_clean = false; !is_clean;) {
    config::Scenario scenario{.written = std::move(root)};
    for (const config::Role role : config::roles_of(scenario.written))
      scenario.engine.workers.push_back({.role = role});
    is_clean = drop_idle_keys(config::bind_fields(scenario), scenario.written);
    root = std::move(scenario.written);
  }
}

}  // namespace

Value draw_scenario(std::uint64_t seed) {
  Value root = Drawer(seed).document();
  make_keys_agree(root, seed);
  drop_idle_keys(root);
  if (config::roles_of(root).size() > 1)
    for (const char* pool : {"engine.workers.prefill", "engine.workers.decode"})
      if (!root.find_path(pool)) root.set_path(pool, Value::map());
  return root;
}

}  // namespace servecast::combine
