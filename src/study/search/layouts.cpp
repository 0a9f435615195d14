#include "study/search/layouts.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <numeric>
#include <set>
#include <string>

#include "base/error.h"
#include "config/domain.h"
#include "config/load.h"

namespace servecast::study::search {
namespace {

using config::Value;

constexpr std::array<std::string_view, 6> kSizeKeys = {
    "replicas", "tensor", "pipeline", "attention_data", "moe_tensor", "moe_expert"};
// The members for those keys but the first.
constexpr std::array kSizes = {&model::Layout::tensor, &model::Layout::pipeline,
                               &model::Layout::attention_data, &model::Layout::moe_tensor,
                               &model::Layout::moe_expert};
constexpr std::array kWorkerGpus = {1, 2, 4, 8, 16};
constexpr std::size_t kMaxLayouts = 100'000;
constexpr std::size_t kMaxListedFleets = 10'000'000;

std::string key_of(config::Role role, std::string_view name) {
  return config::Worker{.role = role}.key("parallelism.").append(name);
}

std::vector<int> take_integers(Value& document, const std::string& key) {
  const std::optional<Value> written = config::take_path(document, key);
  if (!written) return {};
  const config::Domain domain = config::Domain::read(*written, key, config::find_field(key));
  std::vector<int> integers;
  integers.reserve(domain.size());
  for (std::uint32_t i = 0; i < domain.size(); ++i)
    integers.push_back(static_cast<int>(domain.at(i).as_integer().value_or(1)));
  return integers;
}

void add_listed(const Value& entry, config::Role role, std::vector<Layout>& listed) {
  std::array<int, kSizeKeys.size()> sizes{};
  for (std::size_t i = 0; i < sizes.size(); ++i) {
    const Value* written = entry.find_path(kSizeKeys.at(i));
    if (written == nullptr || entry.items.size() != sizes.size())
      fail_usage("{}each entry of {} is a mapping with exactly {}", entry.place.prefix(),
                 key_of(role, "preset"), fmt::join(kSizeKeys, ", "));
    const std::string key = key_of(role, kSizeKeys.at(i));
    sizes.at(i) = static_cast<int>(config::find_field(key)->convert(*written, key).integer);
  }
  model::Layout layout;
  for (std::size_t i = 0; i < kSizes.size(); ++i) layout.*kSizes.at(i) = sizes.at(i + 1);
  const auto known = std::ranges::find(listed, layout, &Layout::sizes);
  std::vector<int>& replicas =
      (known != listed.end() ? *known : listed.emplace_back(Layout{layout})).replicas;
  if (!std::ranges::binary_search(replicas, sizes.front()))
    replicas.insert(std::ranges::upper_bound(replicas, sizes.front()), sizes.front());
}

std::vector<model::Layout> generated(bool is_moe, int prefill_context) {
  std::vector<model::Layout> layouts;
  for (const int gpus : kWorkerGpus) {
    if (!is_moe) {
      layouts.push_back({.tensor = gpus});
      continue;
    }
    for (const int tensor : std::set{gpus, 1})
      for (const int groups : std::set{gpus * prefill_context, 1})
        layouts.push_back({.tensor = tensor,
                           .attention_data = gpus / tensor,
                           .moe_tensor = gpus * prefill_context / groups,
                           .moe_expert = groups});
  }
  return layouts;
}

/// What to try for an omitted size, given the sizes before it.
std::vector<int> open_values(int model::Layout::* size, const model::Layout& before, bool is_moe) {
  if (size == &model::Layout::pipeline || (!is_moe && size != &model::Layout::tensor)) return {1};
  const int gpus = before.gpus_per_stage();
  if (size == &model::Layout::moe_expert) return {std::max(gpus / before.moe_tensor, 1)};
  std::vector<int> values;
  if (size == &model::Layout::moe_tensor) {
    for (int divisor = 1; divisor <= std::min(gpus, 4096); ++divisor)
      if (gpus % divisor == 0) values.push_back(divisor);
    return values;
  }
  for (const int value : kWorkerGpus)
    if (value == 1 || value * before.tensor <= kWorkerGpus.back()) values.push_back(value);
  return values;
}

std::vector<model::Layout> combined(const LayoutRules& rules, bool is_moe, int prefill_context) {
  std::vector<model::Layout> layouts = {{.prefill_context = prefill_context}};
  for (std::size_t i = 0; i < kSizes.size(); ++i) {
    const std::vector<int>& given = rules.given.at(i + 1);
    std::vector<model::Layout> longer;
    for (model::Layout layout : layouts) {
      for (const int value : given.empty() ? open_values(kSizes.at(i), layout, is_moe) : given) {
        layout.*kSizes.at(i) = value;
        if (1.0 * layout.tensor * layout.attention_data * prefill_context * layout.pipeline < 1e6)
          longer.push_back(layout);
      }
      if (longer.size() > kMaxLayouts)
        fail_usage("parallelism gives more than {} layouts; narrow its domains", kMaxLayouts);
    }
    layouts = std::move(longer);
  }
  std::erase_if(layouts, [&](const model::Layout& layout) {
    return is_moe && layout.moe_tensor * layout.moe_expert != layout.gpus_per_stage();
  });
  return layouts;
}

bool backend_runs(const config::Scenario& scenario, const model::Layout& layout) {
  const Backend backend = scenario.engine.backend;
  if (backend == Backend::kVllm) return layout.moe_tensor == 1 || layout.moe_expert == 1;
  if (backend == Backend::kTrtllm) return layout.tensor == 1 || layout.attention_data == 1;
  const Value* kernel = scenario.written.find_path("engine.moe_backend");
  const bool needs_whole_experts =
      kernel != nullptr && (kernel->text == "deepep_moe" || kernel->text == "megamoe");
  return layout.moe_tensor == 1 || !needs_whole_experts;
}

std::set<int> expert_groups(const AfdRules& rules, const model::Architecture& model, int nodes,
                            int gpus) {
  if (!model.is_moe()) return {1};
  if (rules.expert_groups.empty()) return {1, 2, nodes, gpus};
  std::set<int> groups;
  for (const Value& written : rules.expert_groups) {
    const int named = written.text == "n_f_nodes" ? nodes : gpus;
    groups.insert(static_cast<int>(written.as_integer().value_or(named)));
  }
  return groups;
}

std::vector<int> or_else(const std::vector<int>& given, const std::vector<int>& omitted) {
  return given.empty() ? omitted : given;
}

}  // namespace

void Layout::write(config::Role role, Value& document) const {
  if (afd) {
    document.set_path("engine.afd.n_a_nodes", Value::of_integer(afd->attention_nodes));
    document.set_path("engine.afd.n_f_nodes", Value::of_integer(afd->ffn_nodes));
    document.set_path("engine.afd.tp_a", Value::of_integer(afd->attention_tensor));
    document.set_path("engine.afd.f_moe_ep_size", Value::of_integer(afd->ffn_expert));
    return;
  }
  for (std::size_t i = 0; i < kSizes.size(); ++i)
    document.set_path(key_of(role, kSizeKeys.at(i + 1)), Value::of_integer(sizes.*kSizes.at(i)));
}

void Layout::write(config::Engine& engine, config::Worker& worker) const {
  if (afd) {
    engine.afd.n_a_nodes = afd->attention_nodes;
    engine.afd.n_f_nodes = afd->ffn_nodes;
    engine.afd.tp_a = afd->attention_tensor;
    engine.afd.f_moe_ep_size = afd->ffn_expert;
  }
  config::Parallelism& written = worker.parallelism;
  written.tensor = sizes.tensor;
  written.pipeline = sizes.pipeline;
  written.attention_data = sizes.attention_data;
  written.moe_tensor = sizes.moe_tensor;
  written.moe_expert = sizes.moe_expert;
}

LayoutRules take_layout_rules(Value& document, config::Role role) {
  LayoutRules rules;
  for (std::size_t i = 0; i < kSizeKeys.size(); ++i)
    rules.given.at(i) = take_integers(document, key_of(role, kSizeKeys.at(i)));
  const auto is_given = [](const std::vector<int>& values) { return !values.empty(); };
  rules.is_independent = std::any_of(rules.given.begin() + 1, rules.given.end(), is_given);

  const std::optional<Value> preset = config::take_path(document, key_of(role, "preset"));
  if (!preset) return rules;
  if (preset->as_bool() == false || (preset->is_map() && preset->items.empty())) {
    rules.is_independent = true;
    return rules;
  }
  const std::string where = preset->place.prefix() + key_of(role, "preset");
  if (preset->text != "default" && (!preset->is_list() || preset->items.empty()))
    fail_usage("{} must be default, false or a list of layouts, not {}", where, preset->describe());
  if (std::ranges::any_of(rules.given, is_given))
    fail_usage("{} excludes {}; set it to false to give those", where, fmt::join(kSizeKeys, ", "));
  for (const Value& entry : preset->items) add_listed(entry, role, rules.listed);
  return rules;
}

AfdRules take_afd_rules(Value& document) {
  AfdRules rules{.attention_nodes = take_integers(document, "engine.afd.n_a_nodes"),
                 .ffn_nodes = take_integers(document, "engine.afd.n_f_nodes"),
                 .attention_tensor = take_integers(document, "engine.afd.tp_a")};
  const std::string groups_key = "engine.afd.f_moe_ep_size";
  if (const std::optional<Value> written = config::take_path(document, groups_key)) {
    const config::Domain domain = config::Domain::read(*written, groups_key, nullptr);
    for (std::uint32_t i = 0; i < domain.size(); ++i) {
      const Value& groups = rules.expert_groups.emplace_back(domain.at(i));
      if (groups.text != "n_f_nodes" && groups.text != "ffn_tp" && groups.text != "f_gpu_count")
        config::find_field(groups_key)->convert(groups, groups_key);
    }
  }
  for (const auto& [key, limit] : {std::pair{"engine.afd.max_af_ratio", &rules.max_ratio},
                                   std::pair{"engine.afd.max_candidates", &rules.max_count}}) {
    const std::optional<Value> written = config::take_path(document, key);
    if (!written) continue;
    *limit = written->as_number().value_or(0);
    if (*limit <= 0) fail_usage("{}{} must be a number above 0", written->place.prefix(), key);
  }
  return rules;
}

std::vector<Layout> layouts_of(const LayoutRules& rules, const config::Scenario& scenario,
                               const config::Worker& worker, const model::Architecture* model) {
  std::vector<Layout> layouts = rules.listed;
  const bool is_moe = model != nullptr && model->is_moe();
  const int prefill_context = worker.parallelism.prefill_context;
  if (layouts.empty()) {
    const std::vector<model::Layout> all = rules.is_independent
                                               ? combined(rules, is_moe, prefill_context)
                                               : generated(is_moe, prefill_context);
    const std::vector<int>& replicas = rules.given.front();
    if (all.size() * replicas.size() > kMaxListedFleets)
      fail_usage("parallelism lists more than {} fleets; narrow its domains, or leave replicas out",
                 kMaxListedFleets);
    for (const model::Layout& sizes : all)
      layouts.push_back({.sizes = sizes, .replicas = replicas});
  }
  std::erase_if(layouts,
                [&](const Layout& layout) { return !backend_runs(scenario, layout.sizes); });
  for (Layout& layout : layouts) layout.sizes.prefill_context = prefill_context;
  return layouts;
}

std::vector<Layout> afd_layouts_of(const AfdRules& rules, const LayoutRules& role,
                                   const model::Architecture& model, const model::Gpu& gpu,
                                   int max_gpus) {
  std::vector<int> any_nodes(std::clamp((max_gpus / gpu.gpus_per_node) - 1, 1, 512));
  std::iota(any_nodes.begin(), any_nodes.end(), 1);
  std::vector<int> any_tensor;
  for (const int tensor : std::set{1, 2, 4, gpu.gpus_per_node})
    if (gpu.gpus_per_node % tensor == 0) any_tensor.push_back(tensor);

  std::vector<Layout> layouts;
  const auto add = [&](int attention_nodes, int ffn_nodes) {
    const int ffn_gpus = ffn_nodes * gpu.gpus_per_node;
    for (const int tensor : or_else(rules.attention_tensor, any_tensor))
      for (const int groups : expert_groups(rules, model, ffn_nodes, ffn_gpus))
        layouts.push_back({.afd = model::AfdLayout{attention_nodes, ffn_nodes, tensor, groups},
                           .replicas = or_else(role.given.front(), {1})});
    if (layouts.size() > rules.max_count)
      fail_usage(
          "attention and FFN can be laid out in more than {:g} ways; narrow their domains or raise "
          "engine.afd.max_candidates",
          rules.max_count);
  };
  const bool is_pinned = !rules.attention_nodes.empty() && !rules.ffn_nodes.empty();
  for (const int attention : or_else(rules.attention_nodes, any_nodes)) {
    for (const int ffn : or_else(rules.ffn_nodes, any_nodes)) {
      const bool fits = attention + ffn == 2 || (attention + ffn) * gpu.gpus_per_node <= max_gpus;
      if (is_pinned || (fits && attention <= rules.max_ratio * ffn)) add(attention, ffn);
    }
  }
  return layouts;
}

}  // namespace servecast::study::search
