// Every key needs a witness: a scenario in which changing it alone changes the results.

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <optional>
#include <string>
#include <vector>

#include "base/error.h"
#include "combine/draw.h"
#include "combine/files.h"
#include "combine/invariants.h"
#include "combine/keys.h"
#include "config/load.h"
#include "io/text_file.h"
#include "study/predict.h"
#include "support/seeds.h"

namespace servecast::combine {
namespace {

/// Nothing if it is refused.
std::optional<report::Prediction> try_predict(const Value& document) {
  try {
    config::Scenario scenario = config::read_scenario({document});
    return study::predict(scenario);
  } catch (const Error&) {
    return std::nullopt;
  }
}

std::string lines_with(const report::Prediction& prediction, const std::string& member) {
  const std::string text = report_text(prediction);
  std::string lines;
  for (const std::string_view line : config::split(text, '\n'))
    if (line.find('"' + member + "\":") != std::string::npos) lines += line;
  return lines;
}

bool warns_of(const report::Prediction& prediction, const Key& key) {
  return std::ranges::any_of(prediction.setup.warnings, [&](const std::string& warning) {
    return warning.find(config::split(key.path, '.').back()) != std::string::npos;
  });
}

/// The keys that have not yet been seen to do what effects.yaml expects of them.
class UnprovenKeys {
 public:
  UnprovenKeys() {
    std::erase_if(keys_, [&](const Key* key) {
      return key->field->support == Field::Support::kNotYet || listed("tested_by", *key);
    });
  }

  const std::vector<const Key*>& keys() const { return keys_; }

  /// Removes the keys of which `document` is a witness, and returns their paths. With a list of
  /// paths, it tries only those.
  std::vector<std::string> prove(Value document, const Value* only = nullptr) {
    const auto is_tried = [&](const Key* key) {
      return (!only || std::ranges::count(only->items, key->path, &Value::text) > 0) &&
             !find_all(document, key->path).empty();
    };
    if (std::ranges::none_of(keys_, is_tried)) return {};
    const std::optional<report::Prediction> before = try_predict(document);
    std::vector<std::string> proven;
    std::erase_if(keys_, [&](const Key* key) {
      const bool shows = before && is_tried(key) && shows_effect(*key, document, *before);
      if (shows) proven.push_back(key->path);
      return shows;
    });
    return proven;
  }

 private:
  const Value* listed(std::string_view table, const Key& key) const {
    return effects_.find(table)->find(key.path);
  }

  /// Tries the key's other values, wherever `document` gives it.
  bool shows_effect(const Key& key, Value& document, const report::Prediction& before) const {
    for (Value* given : find_all(document, key.path)) {
      const Value original = *given;
      const bool shows = std::ranges::any_of(key.values, [&](const Value& other) {
        if (other.is_scalar() && other.text == original.text) return false;
        *given = other;
        given->key = original.key;
        return differs(key, before, try_predict(document));
      });
      *given = original;
      if (shows) return true;
    }
    return false;
  }

  bool differs(const Key& key, const report::Prediction& before,
               const std::optional<report::Prediction>& after) const {
    if (listed("checks", key)) return !after;
    if (!after) return false;
    if (listed("warnings", key)) return warns_of(*after, key);
    if (const Value* member = listed("figures", key))
      return lines_with(before, member->text) != lines_with(*after, member->text);
    return before.record.requests != after->record.requests;
  }

  Value effects_ = read_test_data("effects.yaml");
  std::vector<const Key*> keys_ = leaf_keys();
};

std::string_view unusual_value(const Field& field) {
  if (field.type == Field::Type::kBool) return field.default_yaml == "true" ? "false" : "true";
  if (field.type != Field::Type::kChoice) return "2";
  return config::split(field.later_choices.empty() ? field.choices : field.later_choices).back();
}

TEST(EveryKey, HasAnEffect) {
  enter_folder_of_files();
  UnprovenKeys unproven;
  const Value seeds = read_test_data("witness_seeds.yaml");
  for (const Value& paths : seeds.items)
    unproven.prove(draw_scenario(std::stoull(paths.key)), &paths);
  const Value written = read_test_data("witnesses.yaml");
  for (const Value& document : written.items) unproven.prove(document);

  if (!unproven.keys().empty()) fmt::print("# To spare this search, add to witness_seeds.yaml:\n");
  const auto [first, count] = testing::chosen_seeds(3000);
  for (std::uint64_t seed = first; seed < first + count && !unproven.keys().empty(); ++seed)
    if (const auto paths = unproven.prove(draw_scenario(seed)); !paths.empty())
      fmt::print("{}:\n  - {}\n", seed, fmt::join(paths, "\n  - "));
  for (const Key* key : unproven.keys())
    ADD_FAILURE() << "no scenario shows an effect of " << key->path
                  << "; write one in witnesses.yaml, or see effects.yaml";
}

TEST(EveryKey, OfAnotherCommandNamesATestThatUsesIt) {
  const Value effects = read_test_data("effects.yaml");
  for (const Value& entry : effects.find("tested_by")->items) {
    const std::size_t colons = entry.text.find("::");
    const std::string tests =
        io::read_text_file(SERVECAST_TESTS_DIR "/" + entry.text.substr(0, colons));
    const std::size_t name = tests.find(entry.text.substr(colons + 2));
    ASSERT_NE(name, std::string::npos) << entry.text;
    // With the parameters above it.
    const bool is_python = entry.text.find(".py::") != std::string::npos;
    const std::size_t start = is_python ? tests.rfind("\n\n\n", name) : name;
    const std::string test =
        tests.substr(start, tests.find(is_python ? "\n\n\n" : "\n}\n", name) - start);
    EXPECT_NE(test.find(config::split(entry.key, '.').back()), std::string::npos) << entry.key;
  }
}

TEST(EveryKey, ThatIsNotBuiltIsRefused) {
  for (const Key* key : leaf_keys()) {
    const Field& field = *key->field;
    if (field.support != Field::Support::kNotYet) continue;
    std::string path = key->path;
    if (const std::size_t role = path.find("ROLE"); role != std::string::npos)
      path.replace(role, 4, "aggregated");
    const std::string setting = fmt::format("{}={}", path, unusual_value(field));
    const auto load = [&] {
      config::load_scenario({.text = "engine: {model: a, hardware: b}", .overrides = {setting}});
    };
    EXPECT_THAT(load, ::testing::ThrowsMessage<Error>(::testing::HasSubstr("is not supported")))
        << setting;
  }
}

TEST(EveryKey, InTheTestsDataIsInTheSchema) {
  const std::vector<const Key*> keys = leaf_keys();
  const Value tables = read_test_data("effects.yaml");
  for (const Value& table : tables.items)
    for (const Value& entry : table.items)
      EXPECT_NE(std::ranges::find(keys, entry.key, &Key::path), keys.end()) << entry.key;
}

}  // namespace
}  // namespace servecast::combine
