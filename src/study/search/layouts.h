#pragma once

#include <array>
#include <optional>
#include <vector>

#include "config/scenario.h"
#include "model/afd.h"
#include "model/setup.h"

namespace servecast::study::search {

/// One way to build a worker, and how many such workers a pool may have.
struct Layout {
  model::Layout sizes;
  std::optional<model::AfdLayout> afd{};
  std::vector<int> replicas{};  ///< rising; empty for any number

  void write(config::Role role, config::Value& document) const;
  void write(config::Engine& engine, config::Worker& worker) const;
};

/// What a role's `parallelism` allows.
struct LayoutRules {
  /// If `preset` is a list.
  std::vector<Layout> listed;
  /// Otherwise the values given for replicas, tensor, pipeline, attention_data, moe_tensor and
  /// moe_expert; none for one that was omitted.
  std::array<std::vector<int>, 6> given;
  /// The sizes combine freely, and not only as in the generated pool.
  bool is_independent = false;
};

struct AfdRules {
  std::vector<int> attention_nodes;  ///< empty if omitted, as are the next three
  std::vector<int> ffn_nodes;
  std::vector<int> attention_tensor;
  std::vector<config::Value> expert_groups;  ///< numbers, or the names of what they equal
  double max_ratio = 4;
  double max_count = 10'000;
};

/// These take the keys that they read out of `document`, and throw a usage error.
LayoutRules take_layout_rules(config::Value& document, config::Role role);
AfdRules take_afd_rules(config::Value& document);

/// The legal layouts of `worker`. `model` is null if the run does not depend on it.
std::vector<Layout> layouts_of(const LayoutRules& rules, const config::Scenario& scenario,
                               const config::Worker& worker, const model::Architecture* model);
/// Those of an attention/FFN pool within `max_gpus`.
std::vector<Layout> afd_layouts_of(const AfdRules& rules, const LayoutRules& role,
                                   const model::Architecture& model, const model::Gpu& gpu,
                                   int max_gpus);

}  // namespace servecast::study::search
