#include "study/search/question.h"

#include <algorithm>
#include <utility>

#include "base/error.h"
#include "base/spelling.h"
#include "config/fields/row.h"
#include "config/known_keys.h"
#include "study/search/default_domains.h"
#include "study/search/planner_presets.h"

namespace servecast::study::search {
namespace {

using config::Domain;
using config::Role;
using config::Value;

constexpr std::array kRoles = {Role::kAggregated, Role::kPrefill, Role::kDecode};

constexpr auto kLoadKeys =
    std::to_array<std::string_view>({"traffic.load.concurrency", "traffic.load.requests_per_second",
                                     "traffic.load.sessions_per_second", "traffic.load.speedup",
                                     "traffic.load.agentic_lanes", kFractionKey});

/// The keys of `engine` that change neither a worker's GPUs nor the time of its passes.
constexpr auto kTunedParts = std::to_array<std::string_view>(
    {".scheduler.", ".kv_cache.", ".kv_transfer.", ".host_loop", ".vision.", "tokenization.",
     ".enable_chunked_prefill", ".encoder.batch_size"});

constexpr config::Field kFraction = config::row::positive("fraction", 1e6, "");

std::string pool_key(Role role) { return "engine.workers." + std::string(config::name_of(role)); }

bool is_from_flag(const Value& value) {
  const config::Place& place = value.place;
  return place.source != nullptr && place.line == 0 && place.source->starts_with("--") &&
         *place.source != "--set" && *place.source != "--server-command";
}

/// `--hardware a --hardware b` is `--hardware a,b`.
void join_repeats(std::vector<config::FlagValue>& flags) {
  for (const std::string_view name : {"hardware", "backend"}) {
    std::string earlier;
    for (config::FlagValue& flag : flags) {
      if (flag.name != name) continue;
      flag.text.insert(0, earlier);
      earlier = flag.text + ',';
    }
  }
}

/// A flag's value with commas is a list of choices.
void split_flag_values(Value& node) {
  for (Value& entry : node.items)
    if (node.is_map()) split_flag_values(entry);
  if (!node.is_scalar() || !is_from_flag(node) || node.text.find(',') == std::string::npos) return;
  Value choices{.kind = Value::Kind::kList, .key = "choices", .place = node.place};
  for (const std::string_view text : config::split(node.text, ','))
    choices.items.push_back(
        {.kind = Value::Kind::kText, .text = std::string(text), .place = node.place});
  node = {.kind = Value::Kind::kMap, .items = {choices}, .key = node.key, .place = node.place};
}

/// Flags were written for the one mode that a prediction would have.
void copy_flags(const Value& from, const std::string& path, const std::vector<Role>& roles,
                Value& document) {
  for (const Value& entry : from.items) {
    const std::string inner = path + '.' + entry.key;
    if (entry.is_map()) {
      copy_flags(entry, inner, roles, document);
    } else if (is_from_flag(entry)) {
      for (const Role role : roles) document.set_path(pool_key(role) + inner, entry);
    }
  }
}

std::vector<Value> take_modes(Value& document) {
  const std::string key = "engine.mode";
  std::vector<Value> modes;
  if (const std::optional<Value> written = config::take_path(document, key)) {
    const config::Field* field = config::find_field(key);
    const Domain domain = Domain::read(*written, key, field);
    for (std::uint32_t i = 0; i < domain.size(); ++i)
      modes.push_back(field->convert(domain.at(i), key));
    if (modes.size() > 1 && std::ranges::count(modes, "afd", &Value::text) > 0)
      fail_usage("{}{}: afd is searched alone", written->place.prefix(), key);
    return modes;
  }
  const auto is_written = [&](Role role) {
    const Value* pool = document.find_path(pool_key(role));
    return pool != nullptr && !is_from_flag(*pool);
  };
  const bool has_split = is_written(Role::kPrefill) || is_written(Role::kDecode);
  if (is_written(Role::kAggregated) || !has_split) modes.push_back(Value::of_text("aggregated"));
  if (!is_written(Role::kAggregated) || has_split) modes.push_back(Value::of_text("disaggregated"));
  return modes;
}

/// The roles that any of `modes` has. The section of another is an error.
std::vector<Role> settle_roles(const std::vector<Value>& modes, Value& document) {
  std::vector<Role> roles;
  for (const Value& mode : modes) {
    document.set_path("engine.mode", mode);
    std::ranges::copy(config::roles_of(document), std::back_inserter(roles));
  }
  if (const Value* aggregated = document.find_path(pool_key(Role::kAggregated)))
    copy_flags(Value(*aggregated), "", roles, document);
  for (const Role role : kRoles) {
    if (std::ranges::count(roles, role) > 0) continue;
    const std::optional<Value> pool = config::take_path(document, pool_key(role));
    if (pool && !is_from_flag(*pool))
      fail_usage("{}{} would have no effect: no mode that is searched has that role",
                 pool->place.prefix(), pool_key(role));
  }
  return roles;
}

void settle_hardware(const config::Search& search, Value& document) {
  const Value* written = document.find_path("engine.hardware");
  const bool is_auto = written != nullptr && lower_case(written->text) == "auto";
  const Value* named = document.find_path("optimization.hardware");
  if (is_auto && named == nullptr)
    fail_usage("{}engine.hardware is auto, so optimization.hardware must name a GPU",
               written->place.prefix());
  if (named == nullptr) return;
  if (written != nullptr && !is_auto && written->text != search.hardware)
    fail_usage("{}optimization.hardware would have no effect unless engine.hardware is auto",
               named->place.prefix());
  document.set_path("engine.hardware", *named);
}

void take_relative_load(Question& question) {
  Value& document = question.fixed.root;
  const Value* type = document.find_path("traffic.load.type");
  if (type == nullptr || type->text != "kv_capacity_fraction") return;
  const config::Place place = type->place;
  const std::optional<Value> fraction = config::take_path(document, kFractionKey);
  if (!fraction || document.find_path("traffic.load.concurrency") != nullptr)
    fail_usage("{}a load of type kv_capacity_fraction takes a fraction, and no concurrency",
               place.prefix());
  const std::string key(kFractionKey);
  question.knobs.push_back({key, Domain::read(*fraction, key, &kFraction)});
  question.has_load_knob = true;
  document.set_path("traffic.load.type", Value::of_text("concurrency"));
}

void find_domains(const Value& section, const std::string& prefix, std::vector<Dimension>& found) {
  for (const Value& entry : section.items) {
    const std::string key = prefix + entry.key;
    if (!entry.is_map()) continue;
    if (!Domain::is_domain(entry)) {
      find_domains(entry, key + '.', found);
    } else if (key.starts_with("evaluation.") || key.starts_with("execution.")) {
      fail_usage("{}{} says how to search, so it takes one value", entry.place.prefix(), key);
    } else {
      found.push_back({key, Domain::read(entry, key, config::find_field(key))});
    }
  }
}

bool is_fork(std::string_view key) {
  const auto is_part = [&](std::string_view part) {
    return key.find(part) != std::string_view::npos;
  };
  return key.starts_with("traffic.") ||
         (key.starts_with("engine.") && std::ranges::none_of(kTunedParts, is_part));
}

void take_dimensions(Question& question) {
  std::vector<Dimension> found;
  find_domains(question.fixed.root, "", found);
  for (Dimension& dimension : found) {
    // It stays in the document, so that its key is checked and its section is there.
    dimension.write(0, question.fixed.root);
    if (dimension.domain.size() == 1) continue;
    if (!question.has_load_knob && std::ranges::count(kLoadKeys, dimension.key) > 0) {
      question.knobs.insert(question.knobs.begin(), std::move(dimension));
      question.has_load_knob = true;
    } else {
      (is_fork(dimension.key) ? question.forks : question.knobs).push_back(std::move(dimension));
    }
  }
}

config::Search take_search(Value& document) {
  Value sections = Value::map();
  for (const std::string_view name : {"optimization", "optimizer"})
    if (const Value* section = document.find_path(name)) sections.set(name, *section);
  config::require_known_keys(sections);
  config::Search search = config::read_search(sections);
  settle_hardware(search, document);
  for (const Value& section : sections.items) document.erase(section.key);
  return search;
}

}  // namespace

bool Dimension::belongs_to(const std::vector<Role>& roles) const {
  return std::ranges::none_of(kRoles, [&](Role role) {
    return key.starts_with(pool_key(role)) && std::ranges::count(roles, role) == 0;
  });
}

void Dimension::write(std::uint32_t index, Value& document) const {
  Value value = domain.at(index);
  if (group.empty()) {
    document.set_path(key, std::move(value));
    return;
  }
  for (const Value& setting : value.items) document.set_path(key + '.' + setting.key, setting);
}

Question read_question(config::Inputs inputs) {
  join_repeats(inputs.flags);
  Question question{.fixed = config::load_document(inputs),
                    .is_by_flags = !inputs.file && !inputs.text};
  Value& document = question.fixed.root;
  question.written = document;
  question.search = take_search(document);
  question.modes = take_modes(document);
  const std::vector<Role> roles = settle_roles(question.modes, document);
  for (const std::string_view section : {"engine", "router"})
    if (Value* node = document.find(section)) split_flag_values(*node);
  if (Value* traffic = document.find("traffic"))
    if (Value* load = traffic->find("load")) split_flag_values(*load);

  for (const Role role : roles)
    question.layouts.at(static_cast<std::size_t>(role)) = take_layout_rules(document, role);
  const bool is_afd = question.modes.front().text == "afd";
  if (is_afd) question.afd = take_afd_rules(document);
  take_relative_load(question);
  question.is_elastic = may_scale(document);
  std::vector<Dimension> presets;
  if (question.is_elastic) presets = take_planner_presets(document, question.search);

  std::vector<Role> scheduled = roles;
  if (const Value* phase = document.find_path("engine.afd.phase"); is_afd && phase != nullptr)
    std::erase_if(scheduled, [&](Role role) {
      return role == Role::kAggregated || config::name_of(role) == phase->text;
    });
  add_default_domains(document, scheduled, question.is_by_flags);
  take_dimensions(question);
  std::ranges::move(presets, std::back_inserter(question.knobs));
  return question;
}

}  // namespace servecast::study::search
