#pragma once

#include <array>
#include <compare>
#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "cluster/deployment.h"
#include "study/runs/planner.h"
#include "study/search/question.h"

namespace servecast::study::search {

/// A layout, sized for one branch.
struct Shape {
  Layout layout;
  int gpus = 1;
  int fewest_replicas = 1;  ///< so that each worker which a fault names is there
  std::string problem{};    ///< why it cannot run; empty if it can
  Pool pool{};
  cluster::PoolSettings settings{};
};

/// One mode, with one value of each fork.
struct Branch {
  config::Document document;
  /// With each knob at its roomiest, and no layout yet.
  config::Scenario scenario;
  Specs specs;
  std::vector<std::vector<Shape>> pools;  ///< as `Engine::workers`
  std::vector<double> prices;             ///< of a GPU of each pool; 0 without prices
  int encoder_gpus = 0;
  double encoder_dollars = 0;
  std::vector<std::uint32_t> knobs;   ///< those of the question that it has
  std::vector<std::string> settings;  ///< `key=value` for its forks
  std::string hardware;
};

/// A candidate. Its first three members are its fleet.
struct Point {
  std::uint32_t branch = 0;
  std::array<std::uint32_t, 2> shapes{};  ///< the second is 0 if there is one pool
  std::array<int, 2> replicas{};          ///< likewise
  std::vector<std::uint32_t> knobs{};     ///< an index into each knob's domain

  bool same_layouts(const Point& other) const {
    return branch == other.branch && shapes == other.shapes;
  }
  bool same_fleet(const Point& other) const {
    return same_layouts(other) && replicas == other.replicas;
  }
  auto operator<=>(const Point&) const = default;
};

/// Every candidate of a question.
class Space {
 public:
  /// Throws a usage error if no candidate could be read.
  Space(const Question& question, Planner& planner);

  const Question& question() const { return question_; }
  const std::vector<Branch>& branches() const { return branches_; }
  const std::vector<std::string>& warnings() const { return warnings_; }
  const Shape& shape(const Point& point, std::size_t pool) const {
    return branches_[point.branch].pools[pool][point.shapes.at(pool)];
  }

  int max_gpus() const { return max_gpus_; }
  void set_max_gpus(int gpus) { max_gpus_ = gpus; }
  /// Throws a usage error that names the constraint which left no candidate, or says that the
  /// search would run too many.
  void require_candidates() const;

  /// Whether its layouts can run, with so many replicas, within the bounds on GPUs.
  bool has_fleet(const Point& point) const;
  /// Whether the shapes of `point` mean the same layouts in another branch of its mode.
  bool has_same_layouts(const Point& point, std::uint32_t branch) const;
  /// Visits the fleets of a branch, without knobs. If they are far more than `most`, large numbers
  /// of replicas are thinned out.
  void for_each_fleet(std::uint32_t branch, double most,
                      const std::function<void(const Point&)>& visit) const;
  double count_fleets(std::uint32_t branch, bool with_problems = false) const;
  /// How many candidates each fleet of a branch stands for.
  double count_settings(std::uint32_t branch) const;
  double size(bool with_problems = false) const;

  int gpus(const Point& point) const;
  double dollars_per_hour(const Point& point) const;
  /// The values of the knobs that are likeliest to be good.
  std::vector<std::uint32_t> first_guess(std::uint32_t branch) const;
  /// The concurrency that a relative load comes to, for a rank of `pool`.
  std::int64_t relative_concurrency(const Point& point, const Pool& pool) const;

  /// Throws an `Error` if the keys contradict each other. May be called on any thread.
  config::Scenario scenario(const Point& point, std::vector<config::IdleKey>& idle) const;

 private:
  void add_branches(config::Document document, std::size_t fork, std::vector<std::string> settings);
  void add_branch(config::Document document, std::vector<std::string> settings);
  std::vector<std::vector<Layout>> list_layouts(const Branch& branch) const;
  void add_shapes(Branch& branch) const;

  const Question& question_;
  Planner& planner_;
  std::vector<Branch> branches_;
  std::vector<std::string> warnings_;
  int max_gpus_ = 0;
};

/// `kv_cache.block_size=16`: the key is cut short where that leaves it clear.
std::string describe_setting(const Dimension& dimension, std::uint32_t index);

}  // namespace servecast::study::search
