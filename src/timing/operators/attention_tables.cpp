#include "timing/operators/attention_tables.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <array>

#include "base/spelling.h"

namespace servecast::timing {
namespace {

using model::Architecture;
using model::Attention;

std::string_view name_of(Phase phase) {
  return phase == Phase::kPrefill ? "context" : "generation";
}

/// A key after each format of attention's math, the one that the engine uses first.
std::vector<Wanted> by_math(const Tables& tables, const std::string& key) {
  const bool is_fp8 =
      tables.setup.model.precision.fp8_attention_math &&
      (tables.settings.forces_attention_math || tables.setup.backend != Backend::kVllm);
  return {{key_of(is_fp8 ? "fp8" : "bfloat16", key)},
          {key_of(is_fp8 ? "bfloat16" : "fp8", key), true}};
}

/// The names that tables have for the kernels of an `attention_backend`.
bool is_lane_of(std::string_view lane, std::string_view attention_backend) {
  if (lane.starts_with("vllm_") && !attention_backend.starts_with("vllm_")) lane.remove_prefix(5);
  return lane.starts_with(attention_backend) || lane.ends_with(attention_backend);
}

/// The kernels of a table: the user's, then the engine's default, then those with most slices.
std::vector<std::string_view> lanes_of(Tables& tables, const std::string& table) {
  std::map<std::string_view, int> slices;
  for (const std::string_view key : tables.keys(table, ""))
    ++slices[key.substr(key.rfind('\t') + 1)];
  if (slices.empty()) return {};
  std::string_view usual = tables.settings.database->default_lane();
  if (usual == "triton") usual = "";  // listed for one model's sake, and far slower for the others
  std::string_view chosen = tables.settings.attention_backend;
  if (chosen == "default") chosen = "";
  const auto is_chosen = [&](std::string_view lane) {
    return !chosen.empty() && is_lane_of(lane, chosen);
  };
  std::vector<std::string_view> lanes;
  lanes.reserve(slices.size());
  for (const auto& [lane, count] : slices) lanes.push_back(lane);
  std::ranges::stable_sort(lanes, std::greater(), [&](std::string_view lane) {
    // A table of prompts has a decode kernel only for those of one token.
    const bool is_general = !table.starts_with("context") || !lane.ends_with("decode");
    return std::tuple(is_chosen(lane), is_general, lane == usual, slices.at(lane));
  });
  if (!chosen.empty() && !is_chosen(lanes.front())) {
    throw perfdata::Gap(fmt::format(
        "attention_backend {} is not among the kernels measured for {}: {}", printable(chosen),
        tables.settings.database->describe(), fmt::to_string(fmt::join(lanes, ", "))));
  }
  return lanes;
}

AttentionRows grouped_rows(Tables& tables, const Attention& group, Phase phase) {
  const model::Layout& layout = tables.setup.layout;
  const int kv_heads = model::per_rank(group.kv_heads, layout);
  const std::string key = key_of(model::name_of(tables.setup.model.precision.kv),
                                 kv_heads == model::per_rank(group.heads, layout) ? 0 : kv_heads,
                                 group.head_dim, group.window);
  AttentionRows rows{fmt::format("{}_attention_perf", name_of(phase))};
  const std::vector<std::string_view> lanes = lanes_of(tables, rows.table);
  const std::string& chosen = tables.settings.attention_backend;
  const std::vector<Wanted> keys =
      phase == Phase::kPrefill ? by_math(tables, key) : std::vector<Wanted>{{key}};
  rows.wanted.push_back({key_of(keys.front().key, "")});  // which a miss is reported as
  for (const Wanted& wanted : keys) {
    for (const std::string_view lane : lanes) {
      const bool is_other = !chosen.empty() && chosen != "default" && !is_lane_of(lane, chosen);
      rows.wanted.push_back({key_of(wanted.key, lane), wanted.is_stand_in || is_other});
    }
  }
  return rows;
}

/// The model whose blocks were measured, if `model` has blocks of that shape.
std::string_view measured_twin(const Architecture& model, const Attention& group) {
  struct Twin {
    std::string_view architecture;
    std::array<int, 6> shape;
  };
  constexpr auto kTwins = std::to_array<Twin>({
      {"DeepseekV3ForCausalLM", {7168, 1536, 512, 192, 0, 0}},
      {"KimiK3ForConditionalGeneration", {7168, 1536, 512, 192, 0, 1}},
      {"DeepseekV32ForCausalLM", {7168, 1536, 512, 192, 64, 0}},
      {"GlmMoeDsaForCausalLM", {6144, 2048, 512, 256, 32, 0}},
      {"MiniMaxM3ForCausalLM", {6144, 0, 0, 128, 4, 0}},
  });
  const std::array shape = {model.hidden_size,
                            model.latent.q_rank,
                            model.latent.kv_rank,
                            group.head_dim,
                            group.top_k > 0 ? model.indexer.heads : 0,
                            model.gated_attention ? 1 : 0};
  const auto* twin = std::ranges::find(kTwins, shape, &Twin::shape);
  return twin == kTwins.end() ? "" : twin->architecture;
}

/// DeepSeek V4's. Its few layers that have only a window pass for heavily compressed ones.
AttentionRows compressed_rows(const Architecture& model, const Attention& group, Phase phase) {
  const bool is_measured = std::ranges::all_of(model.attention, [](const Attention& other) {
    return other.stride == 0 || other.stride == 4 || other.stride == 128;
  });
  if (!is_measured) return {};
  return {
      fmt::format("dsv4_{}_{}_module_perf", group.stride == 4 ? "csa" : "hca", name_of(phase)),
      {{key_of(group.heads, table_dtype(model.precision.attention_in), "fp8"), group.stride == 0}}};
}

/// GLM-5.3-Flash's, whose latent has no rotary part. Engines keep its projections in BF16.
AttentionRows unrotated_rows(const Architecture& model, Phase phase) {
  AttentionRows rows{"glm53_attention_module_perf", {}, true};
  for (const std::string_view dtype :
       {table_dtype(model.precision.attention_in), std::string_view("bfloat16")})
    rows.wanted.push_back({key_of(phase == Phase::kPrefill ? "True" : "False", model.hidden_size,
                                  dtype, model::name_of(model.precision.kv))});
  return rows;
}

}  // namespace

AttentionRows kernel_rows(Tables& tables, const Attention& group, Phase phase) {
  const Architecture& model = tables.setup.model;
  if (group.top_k > 0 || group.stride > 1 || model.latent.output_rank > 0) return {};
  if (!model.has_latent_attention()) return grouped_rows(tables, group, phase);
  if (model.latent.kv_rank != 512 || group.head_dim != 192) return {};
  const std::string kv(model::name_of(model.precision.kv));
  if (phase == Phase::kDecode) return {"generation_mla_perf", {{kv}}};
  return {"context_mla_perf", by_math(tables, kv)};
}

AttentionRows block_rows(const Tables& tables, const Attention& group, Phase phase, bool indexes) {
  const Architecture& model = tables.setup.model;
  const bool is_latent = model.has_latent_attention();
  if (model.latent.output_rank > 0) return compressed_rows(model, group, phase);
  if (is_latent && group.top_k > 0 && model.latent.rope_dim == 0)
    return unrotated_rows(model, phase);
  const std::string_view twin = measured_twin(model, group);
  if (twin.empty()) return {};
  const auto table = [&](std::string_view kind) {
    return fmt::format("{}_{}_module_perf", kind, name_of(phase));
  };
  const std::string formats =
      key_of(table_dtype(model.precision.attention_in), model::name_of(model.precision.kv));
  if (!is_latent) return {table("msa"), {{key_of(twin, formats)}}};
  if (group.top_k > 0) {
    return {table("dsa"),
            {{key_of(twin, indexes ? "run" : "skipped", formats)},
             {key_of(twin, "run", formats), true}}};
  }
  // With projections in two formats the block is only a stand-in, for want of its parts.
  const std::string key = key_of(twin, formats);
  AttentionRows rows{table("mla"),
                     phase == Phase::kPrefill ? by_math(tables, key) : std::vector<Wanted>{{key}}};
  for (Wanted& wanted : rows.wanted)
    wanted.is_stand_in |= model.precision.attention_in != model.precision.attention_out;
  return rows;
}

}  // namespace servecast::timing
