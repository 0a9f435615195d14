#include "combine/keys.h"

#include <algorithm>
#include <cmath>
#include <span>

#include "config/yaml.h"

namespace servecast::combine {
namespace {

/// The entry whose name is the longest ending of `path`.
const Value* entry_for(const Value& table, const std::string& path) {
  const Value* best = nullptr;
  for (const Value& entry : table.items)
    if (('.' + path).ends_with('.' + entry.key) && (!best || entry.key.size() > best->key.size()))
      best = &entry;
  return best;
}

std::vector<Value> numbers_around_default(const Field& field) {
  const double usual = field.default_value().number;
  const double scale = usual > 0 ? usual : std::min(1.0, field.max / 5);
  std::vector<Value> values;
  for (const double factor : {0.1, 0.5, 1.0, 4.0, 30.0}) {
    const double number = std::clamp(scale * factor, field.min, field.max);
    const Value value = field.type == Field::Type::kInteger
                            ? Value::of_integer(std::llround(number))
                            : Value::of_number(number);
    if (values.empty() || values.back().number != value.number) values.push_back(value);
  }
  return values;
}

std::vector<Value> values_by_type(const Field& field) {
  if (field.support == Field::Support::kNotYet) {
    if (field.default_yaml.empty()) return {};
    return {field.default_value()};
  }
  if (field.type == Field::Type::kBool) return {Value::of_bool(false), Value::of_bool(true)};
  if (field.type == Field::Type::kInteger || field.type == Field::Type::kNumber)
    return numbers_around_default(field);
  std::vector<Value> names;
  for (const std::string_view name : config::split(field.choices))
    names.push_back(Value::of_text(std::string(name)));
  return names;
}

std::vector<Key> keys_of(const Value& draws, const std::string& prefix,
                         std::span<const Field> fields) {
  std::vector<Key> keys;
  for (const Field& field : fields) {
    Key key{prefix + std::string(field.path), &field};
    key.items = keys_of(draws, key.path + '.', field.items());
    if (key.items.empty()) {
      const Value* listed = entry_for(*draws.find("values"), key.path);
      const bool is_built = field.support != Field::Support::kNotYet;
      key.values = listed && is_built ? listed->items : values_by_type(field);
    }
    if (const Value* odds = entry_for(*draws.find("odds"), key.path)) key.odds = odds->number;
    for (std::size_t dot = key.path.find('.'); dot != std::string::npos;
         dot = key.path.find('.', dot + 1)) {
      const std::string section = key.path.substr(0, dot);
      if (const Value* gate = entry_for(*draws.find("sections"), section))
        key.gates.emplace_back(section, gate->number);
    }
    keys.push_back(std::move(key));
  }
  return keys;
}

void add_leaves(const std::vector<Key>& keys, std::vector<const Key*>& leaves) {
  for (const Key& key : keys) {
    if (key.items.empty()) leaves.push_back(&key);
    add_leaves(key.items, leaves);
  }
}

void add_matches(Value& node, std::span<const std::string_view> names, std::vector<Value*>& found) {
  if (names.empty()) {
    found.push_back(&node);
    return;
  }
  for (Value& item : node.items) {
    if (node.is_list()) {
      add_matches(item, names, found);
    } else if (names.front() == "ROLE" ? item.key != "encoder" : item.key == names.front()) {
      add_matches(item, names.subspan(1), found);
    }
  }
}

}  // namespace

const std::vector<Key>& top_keys() {
  static const std::vector<Key> all = [] {
    const Value draws = read_test_data("draws.yaml");
    std::vector<Key> keys;
    for (const config::Section& section : config::sections())
      for (Key& key : keys_of(draws, std::string(section.prefix), section.fields))
        keys.push_back(std::move(key));
    return keys;
  }();
  return all;
}

std::vector<const Key*> leaf_keys() {
  std::vector<const Key*> leaves;
  add_leaves(top_keys(), leaves);
  return leaves;
}

std::vector<Value*> find_all(Value& document, std::string_view path) {
  std::vector<Value*> found;
  add_matches(document, config::split(path, '.'), found);
  return found;
}

Value read_test_data(std::string_view name) {
  std::vector<std::string> warnings;
  return config::read_yaml_file(std::string(SERVECAST_TESTS_DIR "/combine/").append(name),
                                warnings);
}

Value yaml(std::string_view text) {
  std::vector<std::string> warnings;
  return config::parse_yaml(text, {}, warnings);
}

}  // namespace servecast::combine
