#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "config/scenario.h"
#include "config/value.h"

namespace servecast::config {

/// What a field is read into: the scenario and, for a key of a role, that role's pool.
struct Scope {
  Scenario& scenario;
  Worker* worker = nullptr;
  void* item = nullptr;  ///< within a list or a mapping, the struct that its keys fill
};

/// A member of `Scenario`. A choice travels as its name and, in `Value::integer`, its position.
struct Slot {
  void (*store)(const Scope&, const Value&) = nullptr;
  Value (*load)(const Scope&) = nullptr;
  /// Of a list or a mapping that has been stored: the struct at `index`.
  void* (*item)(const Scope&, std::size_t index) = nullptr;
};

/// When a key has an effect. At other times it is refused.
struct Condition {
  std::string_view text{};  ///< completes "applies only to"
  bool (*holds)(const Scope&) = nullptr;
  bool tolerates_default = true;  ///< AISimulate's saved files spell out such keys
};

/// A default that depends on other keys: on those given, on plain defaults, and on earlier rows.
struct DerivedDefault {
  std::string_view text{};
  Value (*value)(const Scope&) = nullptr;
};

/// A row of the schema. The files of `fields/` hold them all.
struct Field {
  enum class Type : std::uint8_t {
    kBool,
    kInteger,
    kNumber,
    kChoice,
    kText,
    kNameOrPath,
    kPaths,
    kShares,    ///< a list of numbers from 0 to 1
    kMapping,   ///< with the keys of `items`, into an optional struct
    kList,      ///< of such mappings, into a vector
    kAnything,  ///< a structure that is not looked into
  };
  enum class Support : std::uint8_t {
    kBuilt,
    kNotYet,     ///< refused unless it has its default
    kNotFitted,  ///< steers operator tables; stored only if given, and warned of if unused
  };

  std::string_view path;  ///< within its section
  Type type;
  std::string_view help;
  double min = 0;
  double max = 0;
  bool excludes_min = false;
  std::string_view choices{};        ///< separated by spaces
  std::string_view later_choices{};  ///< known, but not supported yet
  std::string_view instead{};        ///< what does the job of that which is not supported
  std::string_view unset_word{};     ///< `auto` or `max`, in place of a number
  std::string_view default_yaml{};
  DerivedDefault derived{};
  bool is_open = false;  ///< has no default under `engine.defaults: backend`
  bool is_required = false;
  Condition condition{};
  Support support = Support::kBuilt;
  Slot slot{};
  const Field* first_item = nullptr;
  std::size_t item_count = 0;

  /// The keys within a list or a mapping.
  constexpr std::span<const Field> items() const { return {first_item, item_count}; }

  template <typename Member>
  constexpr Field with(Member Field::* member, Member value) const {
    Field changed = *this;
    changed.*member = value;
    return changed;
  }
  constexpr Field into(Slot member) const { return with(&Field::slot, member); }
  constexpr Field by_default(std::string_view yaml) const {
    return with(&Field::default_yaml, yaml);
  }
  constexpr Field by_default(DerivedDefault rule) const { return with(&Field::derived, rule); }
  constexpr Field or_word(std::string_view word) const {
    return with(&Field::unset_word, word).by_default(word);
  }
  constexpr Field later(std::string_view names) const { return with(&Field::later_choices, names); }
  constexpr Field or_else(std::string_view advice) const { return with(&Field::instead, advice); }
  constexpr Field open() const { return with(&Field::is_open, true); }
  constexpr Field required() const { return with(&Field::is_required, true); }
  constexpr Field only(Condition when) const { return with(&Field::condition, when); }
  constexpr Field not_yet() const { return with(&Field::support, Support::kNotYet); }
  constexpr Field not_fitted() const { return with(&Field::support, Support::kNotFitted); }

  bool applies(const Scope& scope) const {
    return condition.holds == nullptr || condition.holds(scope);
  }
  /// Null if it has none, or only a derived one.
  Value default_value() const;
  /// `written` as the type of this field; null for `unset_word`. Throws a usage error naming `key`.
  Value convert(const Value& written, std::string_view key) const;
  /// What it takes, in words: `an integer from 1 to 4096`.
  std::string expected() const;
};

/// The section of the keys that each role has.
inline constexpr std::string_view kRolePrefix = "engine.workers.ROLE.";

struct Section {
  std::string_view prefix;
  std::span<const Field> fields;
};

/// The whole schema, in the order in which it is read and written.
std::span<const Section> sections();

/// A field of one scenario.
struct BoundField {
  std::string key;  ///< in full, with its role
  const Field& field;
  Scope scope;
};

/// Every field, those of a role once for each pool of `scenario`.
std::vector<BoundField> bind_fields(Scenario& scenario);

/// The keys of the struct at `index` of a list, or at 0 of a mapping, once that has been stored.
std::vector<BoundField> bind_items(const BoundField& outer, std::size_t index);

/// `Scenario::where` for a key within a list: `a.yaml:9: traffic.classes[1].name`.
std::string where_in_list(const Scenario& scenario, std::string_view list, std::size_t index,
                          std::string_view key);

/// The roles that the mode of an unchecked document calls for.
std::vector<Role> roles_of(const Value& document);

/// Whether `path` is a file or a model's folder. Any other folder only happens to share a name.
bool holds_description(const std::string& path);

/// The parts of `text` between separators; none if it is empty.
std::vector<std::string_view> split(std::string_view text, char separator = ' ');

}  // namespace servecast::config
