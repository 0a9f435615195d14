#include <algorithm>
#include <array>

#include "timing/operators/attention_tables.h"
#include "timing/operators/attention_work.h"

namespace servecast::timing {
namespace {

using perfdata::Position;
using Grid = std::shared_ptr<const perfdata::Grid>;

// Prefill rows lie along heads, prefix, length and requests; decode rows along heads, requests and
// length.
constexpr std::size_t kPrefixAxis = 1;
constexpr std::size_t kLengthAxis = 2;

/// Where no prefix was measured, a chunk takes its share of the whole prompt's math.
Cost prefill_cost(const Grid& grid, const AttentionWork& work, const Size& size) {
  const double heads = work.heads();
  if (size.prefix == 0 || grid->highest(kPrefixAxis) > 0)
    return grid->at({heads, size.prefix, size.length, size.count});
  const Size whole{size.count, size.prefix + size.length};
  const Cost share = grid->at({heads, 0, whole.length, size.count}) *
                     (work.prefill(heads, size).math_ms / work.prefill(heads, whole).math_ms);
  const double least_ms =
      std::max(grid->at({heads, 0, size.length, size.count}).ms, work.prefill(heads, size).ms());
  return share.lasting(std::max(share.ms, least_ms));
}

/// The requests of a batch differ in length, so it takes the mean over a spread of lengths.
Cost decode_cost(const Grid& grid, double heads, const Size& size, bool by_prefix) {
  constexpr std::array kSpread = {0.9, 0.95, 1.0, 1.05, 1.1};
  Cost sum;
  for (const double factor : kSpread) {
    const double length = factor * size.length;
    sum = sum + grid->at(by_prefix ? Position{heads, 0, length, size.count}
                                   : Position{heads, size.count, length});
  }
  return sum * (1.0 / kSpread.size());
}

/// The operators of a group of like attention layers.
class AttentionLayers {
 public:
  AttentionLayers(Tables& tables, const model::Attention& group, std::vector<Operator>& operators)
      : tables_(tables),
        model_(tables.setup.model),
        layout_(tables.setup.layout),
        group_(group),
        operators_(operators),
        alone_(tables.setup) {
    alone_.model = without_layers(model_);
    alone_.model.attention = {group};
    projections_ = model::dense_gemms(alone_.model, layout_);
  }

  void add(Phase phase) {
    const AttentionRows rows = kernel_rows(tables_, group_, phase);
    const bool has_parts = !rows.table.empty() && !tables_.keys(rows.table, "").empty();
    if (add_blocks(phase, /*takes_stand_ins=*/!has_parts)) return;
    add_kernel(phase, rows);
    add_projections(phase);
  }

 private:
  bool is_plain_latent() const {
    return model_.has_latent_attention() && group_.top_k == 0 && model_.latent.output_rank == 0;
  }
  std::string_view name_or_block(std::string_view name) const {
    return is_plain_latent() ? "mla_block" : name;
  }
  double query_rows() const { return 1 + tables_.setup.drafter.drafts; }

  /// Context parallelism shares out a prompt's pairs, or a request's cache.
  BoundOf bound_of(const AttentionWork& work, Phase phase) const {
    if (phase == Phase::kPrefill) {
      return [work, share = 1.0 / layout_.prefill_context](const Size& size) {
        return work.prefill(work.heads(), size) * share;
      };
    }
    return [work, rows = query_rows(), ranks = layout_.decode_context](const Size& size) {
      return work.decode(work.heads() * ranks, {size.count, size.length / ranks}, rows);
    };
  }

  std::optional<Kernel> measured(const AttentionRows& rows, const AttentionWork& work,
                                 Phase phase) {
    if (rows.wanted.empty()) return std::nullopt;
    const bool by_prefix = rows.decodes_by_prefix;
    perfdata::Lookup lookup{
        .least_ms =
            [work](const Position& at) { return work.prefill(at[0], {at[3], at[2], at[1]}).ms(); },
        .square_axis = kLengthAxis};
    if (phase == Phase::kDecode) {
      lookup = {.least_ms =
                    [work, by_prefix](const Position& at) {
                      return work.decode(at[0], {by_prefix ? at[3] : at[1], at[kLengthAxis]}).ms();
                    },
                .raises_to_least = true};
    }
    const std::optional<Measured> found = tables_.find(rows.table, rows.wanted, lookup);
    if (!found) return std::nullopt;
    Kernel kernel{.bound = bound_of(work, phase), .tables = found->tables};
    if (phase == Phase::kPrefill) {
      kernel.cost = [grid = found->grid, work, share = 1.0 / layout_.prefill_context](
                        const Size& size) { return prefill_cost(grid, work, size) * share; };
      return kernel;
    }
    // More queries on one cache, from drafts or from other ranks, add only what their math does.
    kernel.cost = [grid = found->grid, work, by_prefix, bound = kernel.bound,
                   ranks = layout_.decode_context](const Size& size) {
      const Size own{size.count, size.length / ranks};
      const Cost cost = decode_cost(grid, work.heads(), own, by_prefix);
      return cost.lasting(cost.ms + bound(size).ms() - work.decode(work.heads(), own).ms());
    };
    return kernel;
  }

  bool add_blocks(Phase phase, bool takes_stand_ins) {
    const bool some_reuse = group_.top_k > 0 && model_.latent.output_rank == 0;
    const int reusing = some_reuse ? group_.layers - group_.indexers : 0;
    Kernel sum;
    for (const bool indexes : {true, false}) {
      model::Attention part = group_;
      part.layers = indexes ? group_.layers - reusing : reusing;
      if (part.layers == 0) continue;
      if (!indexes) part.indexers = 0;
      model::Architecture layers = alone_.model;
      layers.attention = {part};
      const AttentionWork work(tables_, part, model::dense_gemms(layers, layout_));
      AttentionRows rows = block_rows(tables_, group_, phase, indexes);
      if (!takes_stand_ins) std::erase_if(rows.wanted, std::mem_fn(&Wanted::is_stand_in));
      std::optional<Kernel> block = measured(rows, work, phase);
      if (!block) return false;
      sum = std::move(sum) + *std::move(block) * part.layers;
    }
    operators_.push_back({name_or_block("attention"), phase, Driver::kSequences, std::move(sum)});
    return true;
  }

  PassModel fitted_kernel() const {
    const PassModel whole = fold(alone_, tables_.constants);
    const double floor_us =
        2 * tables_.kernel_floor_us() + (group_.top_k > 0 ? tables_.constants.sparse_floor_us : 0);
    return {.floor_us = floor_us * group_.layers,
            .whole_context = whole.whole_context,
            .windows = whole.windows};
  }

  void add_kernel(Phase phase, const AttentionRows& rows) {
    const AttentionWork work(tables_, group_);
    std::optional<Kernel> kernel = measured(rows, work, phase);
    if (kernel) kernel = *std::move(kernel) * group_.layers;
    const BoundOf bound = (Kernel{.bound = bound_of(work, phase)} * group_.layers).bound;
    operators_.push_back(
        {name_or_block("attention"), phase, Driver::kSequences,
         tables_.settle("attention", std::move(kernel), bound, fitted_kernel(), phase)});
  }

  void add_projections(Phase phase) {
    for (const model::Gemm& gemm : projections_) {
      if (gemm.name == "kv_b_proj_gemm" && phase == Phase::kDecode && is_plain_latent()) {
        operators_.push_back({"mla_block", phase, Driver::kOwnTokens,
                              (absorbed("mla_gen_pre") + absorbed("mla_gen_post")) * gemm.layers});
      } else {
        operators_.push_back({name_or_block(gemm.name), phase, Driver::kTokens,
                              gemm_kernel(tables_, gemm) * gemm.layers});
      }
    }
    if (tables_.setup.backend == Backend::kTrtllm) return;  // its attention kernel does the rest
    // Queries and keys are read and written once to turn them, and the cache is written.
    const double turned =
        model_.has_latent_attention()
            ? (model::per_rank(group_.heads, layout_) + 1.0) * model_.latent.rope_dim
            : (model::per_rank(group_.heads, layout_) + model::per_rank(group_.kv_heads, layout_)) *
                  1.0 * group_.head_dim;
    operators_.push_back({name_or_block("rope"), phase, Driver::kTokens,
                          tables_.moving(4 * turned) * group_.layers});
  }

  /// A decode multiplies each head by its part of the cache's projection, before or after
  /// attention.
  Kernel absorbed(std::string_view half) {
    const bool is_wide = model_.precision.attention_in == model::Format::kBf16;
    const model::Gemm gemm{1.0 * model_.latent.kv_rank, 1.0 * group_.value_dim, 1,
                           is_wide ? model::Format::kBf16 : model::Format::kFp8Static, half};
    const double heads = model::per_rank(group_.heads, layout_);
    const Bound weights = gemm_bound(tables_, gemm, 0);
    const Bound token = gemm_bound(tables_, gemm, 1) + weights * -1;
    const auto of = [=](double count, double tokens) { return (weights + token * tokens) * count; };
    const std::optional<Measured> found =
        tables_.find("mla_bmm_perf",
                     {{key_of(half, table_dtype(gemm.format))}, {key_of(half, "bfloat16"), true}},
                     {[of](const Position& at) { return of(at[0], at[1]).ms(); }});
    std::optional<Kernel> kernel;
    if (found) {
      kernel = {.cost = [grid = found->grid,
                         heads](const Size& size) { return grid->at({heads, size.count}); },
                .tables = found->tables};
    }
    PassModel fitted = fold_gemm(tables_.setup, tables_.constants,
                                 {gemm.outputs * heads, gemm.inputs, 1, gemm.format});
    fitted.floor_us += tables_.kernel_floor_us();
    return tables_.settle(
        half, std::move(kernel), [of, heads](const Size& size) { return of(heads, size.count); },
        fitted);
  }

  Tables& tables_;
  const model::Architecture& model_;
  const model::Layout& layout_;
  const model::Attention& group_;
  std::vector<Operator>& operators_;
  model::Setup alone_;  ///< with only these layers
  std::vector<model::Gemm> projections_;
};

}  // namespace

void add_attention(Tables& tables, const model::Attention& group,
                   std::vector<Operator>& operators) {
  AttentionLayers layers(tables, group, operators);
  layers.add(Phase::kPrefill);
  layers.add(Phase::kDecode);
}

}  // namespace servecast::timing
