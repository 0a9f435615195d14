#include "study/search/space.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "base/error.h"
#include "base/spelling.h"
#include "report/figures.h"
#include "study/search/planner_presets.h"

namespace servecast::study::search {
namespace {

using config::Value;

/// Each run leaves about a kilobyte in memory, and so many take some ten hours of CPU.
constexpr std::int64_t kMaxRuns = 10'000'000;

/// How many numbers of replicas `shape` may have that take at most `gpus`.
int count_within(const Shape& shape, int gpus) {
  const int most = std::max(gpus, 0) / shape.gpus;
  const std::vector<int>& listed = shape.layout.replicas;
  return listed.empty() ? std::max(most - shape.fewest_replicas + 1, 0)
                        : static_cast<int>(std::ranges::upper_bound(listed, most) - listed.begin());
}

int replicas_at(const Shape& shape, int index) {
  return shape.layout.replicas.empty() ? index + shape.fewest_replicas
                                       : shape.layout.replicas[index];
}

/// Visits the replicas that take from `least` to `most` GPUs, each about `1 + growth` times the
/// last.
template <typename Visit>
void for_each_size(const std::vector<Shape>& shapes, int least, int most, double growth,
                   Visit visit) {
  for (std::uint32_t i = 0; i < shapes.size(); ++i) {
    const Shape& shape = shapes[i];
    if (!shape.problem.empty()) continue;
    const int end = count_within(shape, most);
    for (int index = count_within(shape, least - 1); index < end;) {
      visit(i, replicas_at(shape, index));
      const int next = index + 1 + static_cast<int>(index * growth);
      index = index == end - 1 ? end : std::min(next, end - 1);
    }
  }
}

int fewest_gpus(const Branch& branch) {
  int gpus = branch.encoder_gpus;
  for (const std::vector<Shape>& shapes : branch.pools) {
    int fewest = 0;
    for (const Shape& shape : shapes) {
      const int own = shape.gpus * replicas_at(shape, 0);
      if (shape.problem.empty() && (fewest == 0 || own < fewest)) fewest = own;
    }
    if (fewest == 0) return 0;
    gpus += fewest;
  }
  return gpus;
}

[[noreturn]] void fail_for_layouts(const Branch& branch) {
  for (std::size_t pool = 0; pool < branch.pools.size(); ++pool) {
    const std::vector<Shape>& shapes = branch.pools[pool];
    if (std::ranges::count(shapes, "", &Shape::problem) > 0) continue;
    if (!shapes.empty())
      fail_usage("no layout of {} can run. The largest: {}",
                 report::counted(std::ssize(shapes), "candidate"),
                 std::ranges::max(shapes, {}, &Shape::gpus).problem);
    fail_usage(
        "{} leaves no layout: moe_tensor x moe_expert must be tensor x attention_data; vLLM splits "
        "experts one way, and TensorRT-LLM attention",
        branch.scenario.where(branch.scenario.engine.workers[pool].key("parallelism")));
  }
  broken_invariant("a pool has no layout", std::source_location::current());
}

}  // namespace

void Space::require_candidates() const {
  const config::Search& search = question_.search;
  const double count = size();
  const bool is_exhaustive = search.algorithm == config::Algorithm::kExhaustive;
  const double runs = is_exhaustive ? count : std::min<double>(count, search.max_trials);
  if (runs > kMaxRuns && search.algorithm != config::Algorithm::kGuided)
    fail_usage("the search would run {:.3g} candidates, over the limit of {}; narrow the space, {}",
               runs, report::grouped(kMaxRuns),
               is_exhaustive ? "or leave optimizer.algorithm at its default"
                             : "or lower optimizer.max_trials");
  if (count > 0) return;
  const int least = question_.search.min_candidate_gpus;
  if (least > max_gpus_)
    fail_usage("optimization.constraints: min_candidate_gpus {} is above max_candidate_gpus {}",
               least, max_gpus_);
  int fewest = 0;
  for (const Branch& branch : branches_)
    if (const int gpus = fewest_gpus(branch); gpus > 0 && (fewest == 0 || gpus < fewest))
      fewest = gpus;
  if (fewest == 0) fail_for_layouts(branches_.front());
  if (fewest > max_gpus_)
    fail_usage(
        "the smallest fleet that can run takes {} GPUs, and "
        "optimization.constraints.max_candidate_gpus (--max-gpus) allows {}",
        fewest, max_gpus_);
  fail_usage(
      "no fleet takes from {} to {} GPUs, as optimization.constraints.min_candidate_gpus and "
      "max_candidate_gpus ask",
      least, max_gpus_);
}

bool Space::has_fleet(const Point& point) const {
  const Branch& branch = branches_[point.branch];
  for (std::size_t pool = 0; pool < branch.pools.size(); ++pool) {
    const Shape& own = shape(point, pool);
    const int replicas = point.replicas.at(pool);
    const std::vector<int>& listed = own.layout.replicas;
    if (!own.problem.empty() || replicas < own.fewest_replicas ||
        (!listed.empty() && !std::ranges::binary_search(listed, replicas)))
      return false;
  }
  return gpus(point) >= question_.search.min_candidate_gpus && gpus(point) <= max_gpus_;
}

bool Space::has_same_layouts(const Point& point, std::uint32_t branch) const {
  const std::vector<std::vector<Shape>>& pools = branches_[branch].pools;
  for (std::size_t pool = 0; pool < pools.size(); ++pool) {
    const std::uint32_t index = point.shapes.at(pool);
    if (index >= pools[pool].size() ||
        pools[pool][index].layout.sizes != shape(point, pool).layout.sizes)
      return false;
  }
  return true;
}

void Space::for_each_fleet(std::uint32_t branch, double most,
                           const std::function<void(const Point&)>& visit) const {
  const Branch& own = branches_[branch];
  const int least_gpus = question_.search.min_candidate_gpus - own.encoder_gpus;
  const int most_gpus = max_gpus_ - own.encoder_gpus;
  // Steps of a share g leave about log(n) / g of n numbers, in each of one or two pools.
  double growth = 0;
  if (count_fleets(branch) > most) {
    const double layouts = 1.0 * own.pools.front().size() * own.pools.back().size();
    growth = std::log(most_gpus) / std::sqrt(most / layouts) / 2;
  }
  Point point{.branch = branch};
  const auto finish = [&](std::size_t pool, int used) {
    for_each_size(own.pools[pool], least_gpus - used, most_gpus - used, growth,
                  [&](std::uint32_t index, int replicas) {
                    point.shapes.at(pool) = index;
                    point.replicas.at(pool) = replicas;
                    visit(point);
                  });
  };
  if (own.pools.size() == 1) {
    finish(0, 0);
    return;
  }
  for_each_size(own.pools.front(), 1, most_gpus, growth, [&](std::uint32_t index, int replicas) {
    point.shapes.front() = index;
    point.replicas.front() = replicas;
    finish(1, replicas * own.pools.front()[index].gpus);
  });
}

double Space::count_fleets(std::uint32_t branch, bool with_problems) const {
  const Branch& own = branches_[branch];
  const auto count_last = [&](int used) {
    double count = 0;
    for (const Shape& last : own.pools.back())
      if (with_problems || last.problem.empty())
        count +=
            std::max(0, count_within(last, max_gpus_ - used) -
                            count_within(last, question_.search.min_candidate_gpus - 1 - used));
    return count;
  };
  if (own.pools.size() == 1) return count_last(own.encoder_gpus);
  double count = 0;
  for (const Shape& first : own.pools.front()) {
    if (!with_problems && !first.problem.empty()) continue;
    for (int index = 0; index < count_within(first, max_gpus_); ++index)
      count += count_last(own.encoder_gpus + (replicas_at(first, index) * first.gpus));
  }
  return count;
}

double Space::count_settings(std::uint32_t branch) const {
  double count = 1;
  for (const std::uint32_t knob : branches_[branch].knobs)
    count *= question_.knobs[knob].domain.coarse_size();
  return count;
}

double Space::size(bool with_problems) const {
  double count = 0;
  for (std::uint32_t branch = 0; branch < branches_.size(); ++branch)
    count += count_fleets(branch, with_problems) * count_settings(branch);
  return count;
}

int Space::gpus(const Point& point) const {
  const Branch& branch = branches_[point.branch];
  int count = branch.encoder_gpus;
  for (std::size_t pool = 0; pool < branch.pools.size(); ++pool)
    count += point.replicas.at(pool) * shape(point, pool).gpus;
  return count;
}

double Space::dollars_per_hour(const Point& point) const {
  const Branch& branch = branches_[point.branch];
  double dollars = branch.encoder_dollars;
  for (std::size_t pool = 0; pool < branch.pools.size(); ++pool)
    dollars += point.replicas.at(pool) * shape(point, pool).gpus * branch.prices[pool];
  // Fleets of equal cost must compare equal, however their sums round.
  return std::round(dollars * 1e9) / 1e9;
}

std::int64_t Space::relative_concurrency(const Point& point, const Pool& pool) const {
  const Branch& branch = branches_[point.branch];
  const config::Source& source = branch.scenario.traffic.source;
  const double tokens = 1.0 * pool.pool_tokens() * pool.layout.attention_data *
                        point.replicas.at(branch.pools.size() - 1);
  const Tokens held = source.mean_input() + (source.mean_output() / 2);
  const double fraction = question_.knobs.front().domain.number_at(point.knobs.front());
  return static_cast<std::int64_t>(std::clamp(fraction * std::floor(tokens / held), 1.0, 1e18));
}

config::Scenario Space::scenario(const Point& point, std::vector<config::IdleKey>& idle) const {
  const Branch& branch = branches_[point.branch];
  config::Document document = branch.document;
  for (const std::uint32_t index : branch.knobs) {
    const Dimension& knob = question_.knobs[index];
    if (!knob.group.empty() && !has_effect(knob, document.root)) {
      idle.push_back({.key = std::string(knob.group)});
    } else if (knob.key != kFractionKey) {
      knob.write(point.knobs[index], document.root);
    }
  }
  // The planner's other keys are for the candidates that enable it.
  if (question_.is_elastic && !may_scale(document.root)) document.root.erase("planner");
  for (std::size_t pool = 0; pool < branch.pools.size(); ++pool) {
    const config::Worker& worker = branch.scenario.engine.workers[pool];
    shape(point, pool).layout.write(worker.role, document.root);
    document.root.set_path(worker.key("parallelism.replicas"),
                           Value::of_integer(point.replicas.at(pool)));
  }
  if (question_.load_is_relative()) {
    std::vector<config::IdleKey> found_again;
    config::Scenario unloaded = config::read_candidate(document, found_again);
    const Plan plan = planner_.plan(unloaded);
    document.root.set_path("traffic.load.concurrency",
                           Value::of_integer(relative_concurrency(point, plan.pools.back())));
  }
  return config::read_candidate(std::move(document), idle);
}

}  // namespace servecast::study::search
