#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "config/field.h"
#include "config/value.h"

/// The schema's keys, and what draws.yaml says of them.
namespace servecast::combine {

using config::Field;
using config::Value;

/// A row of the schema. Its path has `ROLE` for a role, and no index for a list.
struct Key {
  std::string path;
  const Field* field = nullptr;
  std::vector<Key> items{};     ///< of a list or a mapping
  std::vector<Value> values{};  ///< of any other: those that it is drawn from
  std::optional<double> odds{};
  /// The sections around it that are drawn as a whole, with their odds.
  std::vector<std::pair<std::string, double>> gates{};
};

/// In the schema's order.
const std::vector<Key>& top_keys();
/// Those that hold a value, at any depth.
std::vector<const Key*> leaf_keys();

/// Where `document` gives the key with this path: once for each role and each item of a list.
std::vector<Value*> find_all(Value& document, std::string_view path);

/// A file beside these sources.
Value read_test_data(std::string_view name);
Value yaml(std::string_view text);

}  // namespace servecast::combine
