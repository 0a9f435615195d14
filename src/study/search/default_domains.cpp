#include "study/search/default_domains.h"

#include <algorithm>
#include <array>

namespace servecast::study::search {
namespace {

using config::Role;
using config::Value;

struct DefaultDomain {
  std::string_view key;
  std::string_view choices;  // separated by spaces
};

// AISimulate's, by role.
constexpr std::array<std::string_view, 3> kBatchedTokens = {"8192 16384 32768", "8192 16384 32768",
                                                            "8192"};
constexpr std::array<std::string_view, 3> kSequences = {"256 512 1024", "1 2 4 8 16 32 64 128 256",
                                                        "256 512 1024"};
// Without a file the engine's own max_sequences stands, and smaller chunks may shorten the gaps.
constexpr std::array<std::string_view, 3> kBatchedTokensByFlags = {"2048 4096 8192 16384",
                                                                   "8192 16384 32768", ""};

constexpr auto kAfdDomains = std::to_array<DefaultDomain>({
    {"engine.afd.num_microbatches", "2 3 4"},
    {"engine.afd.pipeline_model", "optimistic conservative"},
});

constexpr auto kRouterDomains = std::to_array<DefaultDomain>({
    {"router.policy", "round_robin kv_router"},
    {"router.prefill_load_model.type", "none ais"},
    {"router.overlap_score_credit", "0 0.5 1"},
    {"router.prefill_load_scale", "0 0.25 0.5 1 2 4 8 16 32"},
    {"router.temperature", "0 0.2 0.5 1"},
});

/// Whether the schema has the key, and it can take this value.
bool is_built(const std::string& key, const Value& value) {
  const config::Field* field = config::find_field(key);
  return field != nullptr && field->support != config::Field::Support::kNotYet &&
         std::ranges::count(config::split(field->later_choices), value.text) == 0;
}

void add_unless_given(const std::string& key, std::string_view choices, Value& document) {
  if (document.find_path(key)) return;
  Value list = Value::list();
  for (const std::string_view choice : config::split(choices))
    if (Value value = config::plain_scalar(choice); is_built(key, value))
      list.items.push_back(std::move(value));
  if (!list.items.empty()) document.set_path(key + ".choices", std::move(list));
}

}  // namespace

void add_default_domains(Value& document, const std::vector<Role>& roles, bool is_by_flags) {
  add_unless_given("engine.backend", "vllm sglang", document);
  for (const Role role : roles) {
    const config::Worker worker{.role = role};
    const auto index = static_cast<std::size_t>(role);
    add_unless_given(worker.key("scheduler.max_batched_tokens"),
                     (is_by_flags ? kBatchedTokensByFlags : kBatchedTokens).at(index), document);
    if (!is_by_flags)
      add_unless_given(worker.key("scheduler.max_sequences"), kSequences.at(index), document);
  }
  if (document.find_path("engine.afd"))
    for (const auto& [key, choices] : kAfdDomains)
      add_unless_given(std::string(key), choices, document);
  const Value* policy = document.find_path("router.policy");
  const Value* policies = document.find_path("router.policy.choices");
  const bool may_route_by_cache =
      policy == nullptr || policy->text == "kv_router" ||
      (policies != nullptr && std::ranges::count(policies->items, "kv_router", &Value::text) > 0);
  const Value* router = document.find_path("router");
  if (router != nullptr && !router->place.file().empty() && may_route_by_cache)
    for (const auto& [key, choices] : kRouterDomains)
      add_unless_given(std::string(key), choices, document);
}

}  // namespace servecast::study::search
