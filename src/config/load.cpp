#include "config/load.h"

#include <algorithm>

#include "base/error.h"
#include "base/spelling.h"
#include "config/cross_checks.h"
#include "config/field.h"
#include "config/known_keys.h"
#include "config/read_fields.h"
#include "config/server/read_command.h"
#include "config/speculation.h"
#include "config/yaml.h"
#include "io/cell.h"

namespace servecast::config {
namespace {

Value read_document(const Inputs& inputs, std::vector<std::string>& warnings) {
  if (!inputs.file && !inputs.text) {
    Value document = Value::map();
    document.set_path("engine.defaults", Value::of_text("backend"));
    return document;
  }
  const Place source = Place::named(inputs.file.value_or("config"));
  Value document = inputs.text ? parse_yaml(*inputs.text, source, warnings)
                               : read_yaml_file(*source.source, warnings);
  if (document.is_null()) return {.kind = Value::Kind::kMap, .place = source};
  if (!document.is_map())
    fail_usage("{}a configuration is a mapping with an engine section, not {}",
               document.place.prefix(), document.describe());
  return document;
}

void apply_override(std::string_view setting, Value& document, std::vector<std::string>& warnings) {
  const std::size_t equals = setting.find('=');
  const std::string_view path = io::trim(setting.substr(0, equals));
  if (equals == std::string_view::npos || path.empty())
    fail_usage("--set {}: expected PATH=VALUE, such as traffic.load.concurrency=32",
               printable(setting));
  const std::vector<std::string_view> names = split(path, '.');
  if (names.size() > kMaxYamlDepth || std::ranges::any_of(names, [](std::string_view name) {
        return name.find_first_not_of("0123456789") == std::string_view::npos;
      }))
    fail_usage("--set {}: PATH is keys joined by dots; a list can only be set whole",
               printable(path));
  const Place place = Place::named("--set");
  Value value = parse_yaml(setting.substr(equals + 1), place, warnings);
  value.place = place;
  document.set_path(path, std::move(value));
}

/// The file or flag that started the traffic section; null if there is no section.
std::shared_ptr<const std::string> origin_of_traffic(const Value& document) {
  const Value* traffic = document.find_path("traffic");
  return traffic ? traffic->place.source : nullptr;
}

void settle(Scenario& scenario, bool traffic_is_whole) {
  check_engine(scenario);
  settle_speculation(scenario);
  settle_traffic(scenario, traffic_is_whole);
  check_agents(scenario);
  check_router(scenario);
  settle_faults(scenario);
  check_planner(scenario);
  warn_of_timeouts(scenario);
}

}  // namespace

Document load_document(const Inputs& inputs) {
  std::vector<std::string> warnings;
  Value root = read_document(inputs, warnings);
  const auto file_with_traffic = origin_of_traffic(root);
  // Flags apply to the roles of the mode, so a --set of that comes first as well as in its turn.
  for (const std::string& setting : inputs.overrides)
    if (io::trim(std::string_view(setting).substr(0, setting.find('='))) == "engine.mode")
      apply_override(setting, root, warnings);
  const bool is_of_server = !inputs.server_commands.empty();
  if (is_of_server) apply_server_commands(inputs.server_commands, root, warnings);
  apply_flags(inputs.flags, root);
  for (const std::string& setting : inputs.overrides) apply_override(setting, root, warnings);
  if (is_of_server) require_local_model(root);
  if (is_of_server) assume_acceptance(root, warnings);
  const bool is_whole = file_with_traffic && file_with_traffic == origin_of_traffic(root);
  return {std::move(root), is_whole, std::move(warnings)};
}

Scenario read_scenario(Document document) {
  Scenario scenario{.warnings = std::move(document.warnings), .written = std::move(document.root)};
  require_known_keys(scenario.written);
  read_fields(scenario);
  settle(scenario, document.traffic_is_whole);
  return scenario;
}

Scenario read_candidate(Document document, std::vector<IdleKey>& idle) {
  while (true) {
    Scenario scenario{.warnings = document.warnings, .written = std::move(document.root)};
    const std::size_t known = idle.size();
    read_fields(scenario, &idle);
    if (idle.size() == known) {
      settle(scenario, document.traffic_is_whole);
      return scenario;
    }
    document.root = std::move(scenario.written);
    for (std::size_t i = known; i < idle.size(); ++i) take_path(document.root, idle[i].key);
  }
}

std::optional<Value> take_path(Value& document, std::string_view path) {
  const std::size_t dot = path.find('.');
  Value* entry = document.find(path.substr(0, dot));
  if (!entry) return std::nullopt;
  if (dot != std::string_view::npos) return take_path(*entry, path.substr(dot + 1));
  Value taken = *entry;
  document.erase(path);
  return taken.is_null() ? std::nullopt : std::optional(std::move(taken));
}

}  // namespace servecast::config
