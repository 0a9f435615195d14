#pragma once

#include <fmt/format.h>

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "model/setup.h"
#include "model/weights.h"
#include "timing/constants.h"
#include "timing/operators/operator.h"
#include "timing/operators/settings.h"
#include "timing/pass_model.h"

namespace servecast::timing {

/// The values of a table's key, in the order of python/servecast/_data/kinds.py.
template <typename First, typename... Rest>
std::string key_of(const First& first, const Rest&... rest) {
  return (fmt::to_string(first) + ... + ('\t' + fmt::to_string(rest)));
}

/// The rows of one key.
struct Measured {
  std::shared_ptr<const perfdata::Grid> grid;
  std::vector<std::string> tables;
  bool is_collected = false;  ///< so PyTorch's kernel, and not an engine's
};

/// A key to look for. A stand-in is another kernel than the one that runs, so its rows are
/// borrowed.
struct Wanted {
  std::string key;
  bool is_stand_in = false;
  std::string kernel{};  ///< if set, only its rows
};

/// What the operators of one setup are looked up in, and what happens where that fails.
class Tables {
 public:
  Tables(const model::Setup& timed, const TableSettings& chosen, const Constants& fitted)
      : setup(timed), settings(chosen), constants(fitted) {}

  const model::Setup& setup;
  const TableSettings& settings;
  const Constants& constants;
  std::vector<std::string> warnings;
  bool has_power = false;  ///< whether any row that was found has

  std::vector<std::string_view> keys(std::string_view table, std::string_view prefix);
  /// Only the collector's, or only the others.
  std::vector<std::string_view> keys_of_origin(std::string_view table, std::string_view prefix,
                                               bool is_collected);
  /// The first of `wanted` that has rows. If none has, the next `settle` reports the first.
  std::optional<Measured> find(std::string_view table, const std::vector<Wanted>& wanted,
                               const perfdata::Lookup& lookup);
  /// The same along the table's one axis, which is `count`.
  std::optional<Kernel> find_curve(std::string_view table, const std::vector<Wanted>& wanted,
                                   const BoundOf& bound);

  /// `measured`, or what the mode does without it. `fitted` has only this kernel's terms, and
  /// `sequences` says which phase's attention it is, if any.
  Kernel settle(std::string_view name, std::optional<Kernel> measured, BoundOf bound,
                const PassModel& fitted, std::optional<Phase> sequences = std::nullopt);

  /// A kernel that only moves bytes, of which there are no tables.
  Kernel moving(double bytes_per_token) const;
  Bound bound(double flops, double tflops, double bytes) const;
  /// The peak rate for weights of `format`.
  double tflops(model::Format format) const;
  /// The share of the fitted model's floor for a layer that one plain kernel has.
  double kernel_floor_us() const { return constants.layer_floor_us / 10; }

 private:
  const perfdata::Table* table_named(std::string_view name);

  std::map<std::string_view, perfdata::Table> tables_;
  std::vector<std::string> misses_;
};

/// What tables call `format`: they do not tell static scales from dynamic ones.
std::string_view table_dtype(model::Format format);

/// One layer of it.
Kernel gemm_kernel(Tables& tables, const model::Gemm& gemm);
Bound gemm_bound(const Tables& tables, const model::Gemm& gemm, double rows);

enum class Collective : std::uint8_t { kAllReduce, kAllGather, kReduceScatter };
/// `elements` are per token, and of 16 bits.
Kernel collective_kernel(Tables& tables, Collective kind, int gpus, double elements);

/// These append the operators of all layers of their kind.
void add_attention(Tables& tables, const model::Attention& group, std::vector<Operator>& operators);
void add_recurrent(Tables& tables, std::vector<Operator>& operators);
void add_experts(Tables& tables, std::vector<Operator>& operators);
/// Every operator of a pass.
std::vector<Operator> compose(Tables& tables);

/// Appends it for both phases.
void add_to_both(std::vector<Operator>& operators, std::string_view name, Driver driver,
                 const Kernel& kernel);
/// `model` without its layers, to which those of one kind can be added.
model::Architecture without_layers(model::Architecture model);
/// Layers of attention or recurrence.
int mixer_layers(const model::Architecture& model);

}  // namespace servecast::timing
