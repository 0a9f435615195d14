#include "cli/suggestions.h"

#include <algorithm>
#include <iterator>

#include "config/field.h"
#include "config/flags.h"
#include "model/catalogue.h"

namespace servecast::cli {
namespace {

std::vector<std::string> values_of(std::string_view key, const config::Field& field) {
  std::vector<std::string_view> values = config::split(field.choices);
  if (field.type == config::Field::Type::kBool) values = {"true", "false"};
  if (key == "engine.model") values = model::model_names();
  if (key == "engine.hardware") values = model::gpu_names();
  return {values.begin(), values.end()};
}

void add_settings(const std::string& name, const std::vector<std::string>& values,
                  std::vector<std::string>& settings) {
  settings.push_back(name);
  const std::string start = name + '=';
  for (const std::string& value : values) settings.push_back(start + value);
}

}  // namespace

std::vector<std::string> flag_values(std::string_view name) {
  const std::string_view key = std::ranges::find(config::flags(), name, &config::Flag::name)->key;
  for (const config::Section& section : config::sections())
    for (const config::Field& field : section.fields)
      if (std::string(section.prefix).append(field.path) == key) return values_of(key, field);
  return {};
}

std::vector<std::string> key_settings() {
  std::vector<std::string> settings;
  for (const config::Section& section : config::sections()) {
    const std::size_t role = section.prefix.find("ROLE");
    for (const char* name : {"aggregated", "prefill", "decode"}) {
      std::string prefix(section.prefix);
      if (role != std::string::npos) prefix.replace(role, 4, name);
      for (const config::Field& field : section.fields) {
        const std::string key = prefix + std::string(field.path);
        add_settings(key, values_of(key, field), settings);
      }
      if (role == std::string::npos) break;
    }
  }
  return settings;
}

std::vector<std::string> flag_and_key_settings() {
  std::vector<std::string> settings;
  for (const config::Flag& flag : config::flags())
    add_settings(std::string(flag.name), flag_values(flag.name), settings);
  std::ranges::move(key_settings(), std::back_inserter(settings));
  return settings;
}

}  // namespace servecast::cli
