// How a space comes by its branches and their shapes.
#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "base/error.h"
#include "base/spelling.h"
#include "config/cross_checks.h"
#include "config/known_keys.h"
#include "report/figures.h"
#include "study/calibrate/apply.h"
#include "study/deployment.h"
#include "study/evaluation.h"
#include "study/search/space.h"
#include "study/value_json.h"

namespace servecast::study::search {
namespace {

using config::Role;
using config::Value;

constexpr double kMaxBranches = 4096;
/// Of one mode: each branch with each layout, or with each pair of layouts.
constexpr std::int64_t kMaxBranchLayouts = 500'000;
constexpr int kDefaultMaxGpus = 32;

/// More of these gives requests more room.
bool is_room(std::string_view key) {
  return key.ends_with("max_sequences") || key.ends_with("memory_fraction") ||
         key.ends_with("blocks") || key.ends_with("capacity.bytes") || key.ends_with(".size") ||
         key.ends_with("bandwidth_gb_per_second");
}

/// One that routes by cache, if the domain has any.
std::string_view likeliest_router(const config::Domain& policies) {
  for (const std::string_view policy : {"thompson", "kv_router", "cache_aware", "least_loaded"})
    for (std::uint32_t i = 0; i < policies.size(); ++i)
      if (policies.at(i).text == policy) return policy;
  return "";
}

std::uint32_t first_guess_of(const Dimension& knob) {
  const config::Domain& domain = knob.domain;
  if (is_room(knob.key)) return domain.size() - 1;
  const config::Field* field = config::find_field(knob.key);
  Value usual = field ? field->default_value() : Value{};
  if (knob.key == "router.policy") usual.text = likeliest_router(domain);
  if (!knob.group.empty()) usual.text = "default";
  std::uint32_t guess = domain.is_ordered() ? (domain.coarse_size() - 1) / 2 * domain.stride() : 0;
  for (std::uint32_t i = 0; i < std::min(domain.size(), 64U); ++i) {
    const Value value = domain.at(i);
    if (domain.is_ordered() ? value.as_number() == usual.as_number() : value.text == usual.text)
      guess = i;
  }
  return guess;
}

/// A release is given for each backend.
void pick_backend_version(Value& document) {
  const Value* versions = document.find_path("engine.backend_version");
  const Value* backend = document.find_path("engine.backend");
  if (versions == nullptr || !versions->is_map() || backend == nullptr) return;
  const Value* version = versions->find(lower_case(backend->text));
  document.set_path("engine.backend_version", version ? *version : Value{});
}

double count_branches(const Question& question) {
  double count = 1;
  for (const Dimension& fork : question.forks) count *= fork.domain.coarse_size();
  return count;
}

/// So that the last worker of `role` that a fault names is there. Bad faults are found later.
int replicas_for_faults(const Value& document, Role role) {
  const Value* faults = document.find_path("faults");
  if (!faults) return 1;
  std::int64_t last = 0;
  for (const Value& fault : faults->items) {
    const Value* pool = fault.find_path("role");
    const Value* worker = fault.find_path("worker");
    if (worker != nullptr && (pool == nullptr || lower_case(pool->text) == config::name_of(role)))
      last = std::max(last, worker->as_integer().value_or(0));
  }
  return static_cast<int>(std::min(last, config::kMaxRanks - 1) + 1);
}

void leave_out_fewer(int replicas, Shape& shape) {
  shape.fewest_replicas = replicas;
  std::vector<int>& listed = shape.layout.replicas;
  if (listed.empty() || listed.back() >= replicas) {
    std::erase_if(listed, [&](int count) { return count < replicas; });
  } else if (shape.problem.empty()) {
    shape.problem = fmt::format("a fault names worker {}, so its pool needs {} replicas or more",
                                replicas - 1, replicas);
  }
}

/// `lone` has the one pool that `specs` has a GPU for.
Shape size_shape(Layout layout, config::Scenario lone, const Specs& specs) {
  Shape shape{std::move(layout)};
  const std::optional<model::Gpu>& gpu = specs.gpus.front();
  shape.gpus = shape.layout.afd && gpu ? shape.layout.afd->gpus(*gpu) : shape.layout.sizes.gpus();
  shape.layout.write(lone.engine, lone.engine.workers.front());
  model::Remarks unheard;
  try {
    const std::vector<Pool> pools = size_pools(lone, specs, 1, unheard);
    shape.pool = pools.front();
    require_room_for_context(shape.pool);
    shape.settings = make_deployment(lone.engine, pools).serving;
  } catch (const Error& error) {
    shape.problem = error.what();
  }
  return shape;
}

/// So that estimates time a pass as runs do.
void calibrate_shapes(const config::Scenario& lone, std::vector<Shape>& shapes) {
  const std::optional<std::string>& path = lone.engine.calibration;
  if (!path) return;
  const Calibration calibration = blaming(lone, "engine.calibration", Error::Kind::kUsage,
                                          [&] { return read_calibration(*path); });
  for (Shape& shape : shapes) {
    if (!shape.problem.empty()) continue;
    Plan plan{.deployment = {.serving = shape.settings}};
    correct(lone.engine, calibration.corrections, plan);
    shape.settings = plan.deployment.serving;
  }
}

}  // namespace

std::string describe_setting(const Dimension& dimension, std::uint32_t index) {
  std::string_view key = dimension.key;
  for (const std::string_view start : {"engine.", "workers.", "aggregated.", "traffic.load."})
    if (key.starts_with(start)) key.remove_prefix(start.size());
  std::string name(key);
  if (const std::size_t at = name.find("scheduler."); at != std::string::npos) name.erase(at, 10);
  if (!dimension.group.empty()) name = fmt::format("{}.{}", name, dimension.group);
  const Value value = dimension.domain.at(index);
  return printable(name) + '=' + printable(value.text.empty() ? to_json(value) : value.text);
}

Space::Space(const Question& question, Planner& planner)
    : question_(question),
      planner_(planner),
      max_gpus_(question.search.max_candidate_gpus.value_or(kDefaultMaxGpus)) {
  if (const double count = count_branches(question); count > kMaxBranches)
    fail_usage(
        "the choices of model, hardware, precision, timing and traffic combine in {:g} ways, over "
        "the limit of {:g}; narrow them",
        count, kMaxBranches);
  for (const Value& mode : question.modes) {
    config::Document document = question.fixed;
    document.root.set_path("engine.mode", mode);
    const std::vector<Role> roles = config::roles_of(document.root);
    for (const Role role : {Role::kAggregated, Role::kPrefill, Role::kDecode}) {
      const std::string key = fmt::format("engine.workers.{}", config::name_of(role));
      if (std::ranges::count(roles, role) == 0) {
        config::take_path(document.root, key);
      } else if (!document.root.find_path(key)) {
        document.root.set_path(key, Value::map());
      }
    }
    add_branches(std::move(document), 0, {});
  }
  if (branches_.empty()) fail_usage("{}", warnings_.front());
  for (std::string& warning : warnings_) warning.insert(0, "Part of the space was left out: ");
}

void Space::add_branches(config::Document document, std::size_t fork,
                         std::vector<std::string> settings) {
  if (fork == question_.forks.size()) {
    add_branch(std::move(document), std::move(settings));
    return;
  }
  const Dimension& dimension = question_.forks[fork];
  if (!dimension.belongs_to(config::roles_of(document.root))) {
    add_branches(std::move(document), fork + 1, std::move(settings));
    return;
  }
  const bool is_shown_apart =
      dimension.key == "engine.backend" || dimension.key == "engine.hardware";
  for (std::uint32_t i = 0; i < dimension.domain.size(); i += dimension.domain.stride()) {
    dimension.write(i, document.root);
    std::vector<std::string> more = settings;
    if (!is_shown_apart) more.push_back(describe_setting(dimension, i));
    add_branches(document, fork + 1, std::move(more));
  }
}

void Space::add_branch(config::Document document, std::vector<std::string> settings) {
  pick_backend_version(document.root);
  Branch branch{.document = document, .settings = std::move(settings)};
  const std::vector<Role> roles = config::roles_of(document.root);
  for (std::uint32_t i = 0; i < question_.knobs.size(); ++i) {
    const Dimension& knob = question_.knobs[i];
    if (!knob.belongs_to(roles)) continue;
    branch.knobs.push_back(i);
    // A smaller batch leaves more memory for the cache.
    if (knob.key != kFractionKey)
      knob.write(knob.key.ends_with("max_batched_tokens") ? 0 : first_guess_of(knob),
                 document.root);
  }
  if (question_.modes.front().text == "afd")
    Layout{.afd = model::AfdLayout{}}.write(Role::kAggregated, document.root);
  if (branches_.empty() || branches_.back().scenario.engine.workers.size() != roles.size())
    config::require_known_keys(document.root);
  for (const Role role : roles)
    if (const int fewest = replicas_for_faults(document.root, role); fewest > 1)
      document.root.set_path(config::Worker{.role = role}.key("parallelism.replicas"),
                             Value::of_integer(fewest));
  try {
    std::vector<config::IdleKey> idle;
    branch.scenario = config::read_candidate(std::move(document), idle);
  } catch (const Error& error) {
    if (std::ranges::count(warnings_, error.what()) == 0) warnings_.emplace_back(error.what());
    return;
  }
  if (question_.load_is_relative() &&
      branch.scenario.traffic.source.type == config::SourceType::kTrace)
    fail_usage("{}: kv_capacity_fraction needs synthetic traffic",
               branch.scenario.where("traffic.load"));
  model::Remarks unheard;
  branch.specs = look_up(branch.scenario, unheard);
  add_shapes(branch);
  branches_.push_back(std::move(branch));
}

std::vector<std::vector<Layout>> Space::list_layouts(const Branch& branch) const {
  const config::Engine& engine = branch.scenario.engine;
  const std::optional<model::Architecture>& model = branch.specs.model;
  std::vector<std::vector<Layout>> pools;
  double count = count_branches(question_);
  for (const config::Worker& worker : engine.workers) {
    const LayoutRules& rules = question_.layouts.at(static_cast<std::size_t>(worker.role));
    const std::optional<model::Gpu>& gpu = branch.specs.gpus[pools.size()];
    pools.push_back(engine.is_afd(worker) && model && gpu
                        ? afd_layouts_of(question_.afd, rules, *model, *gpu, max_gpus_)
                        : layouts_of(rules, branch.scenario, worker, model ? &*model : nullptr));
    count *= static_cast<double>(pools.back().size());
  }
  if (count > kMaxBranchLayouts)
    fail_usage(
        "the layouts of the workers and the choices of model, hardware, precision, timing and "
        "traffic combine in {:.3g} ways, over the limit of {}; narrow them",
        count, report::grouped(kMaxBranchLayouts));
  return pools;
}

void Space::add_shapes(Branch& branch) const {
  const config::Scenario& scenario = branch.scenario;
  const config::Engine& engine = scenario.engine;
  for (std::vector<Layout>& layouts : list_layouts(branch)) {
    const config::Worker& worker = engine.workers[branch.pools.size()];
    config::Scenario lone = scenario;
    lone.engine.workers = {worker};
    Specs specs = branch.specs;
    specs.gpus = {branch.specs.gpus[branch.pools.size()]};
    std::vector<Shape>& shapes = branch.pools.emplace_back();
    for (Layout& layout : layouts) {
      shapes.push_back(size_shape(std::move(layout), lone, specs));
      leave_out_fewer(worker.parallelism.replicas, shapes.back());
    }
    calibrate_shapes(lone, shapes);

    const std::string& hardware = engine.hardware_of(worker);
    branch.prices.push_back(price_of(scenario, hardware).value_or(0));
    if (branch.hardware != printable(hardware))
      branch.hardware += (branch.hardware.empty() ? "" : " and ") + printable(hardware);
  }
  if (!scenario.has_encoder()) return;
  branch.encoder_gpus = engine.encoder.replicas * engine.encoder.tensor;
  branch.encoder_dollars =
      branch.encoder_gpus *
      price_of(scenario, engine.encoder.hardware.value_or(engine.hardware)).value_or(0);
}

std::vector<std::uint32_t> Space::first_guess(std::uint32_t branch) const {
  std::vector<std::uint32_t> knobs(question_.knobs.size());
  for (const std::uint32_t i : branches_[branch].knobs)
    knobs[i] = first_guess_of(question_.knobs[i]);
  return knobs;
}

}  // namespace servecast::study::search
