#include "model/weights.h"

namespace servecast::model {
namespace {

/// Collects one rank's GEMMs, block by block.
class GemmList {
 public:
  GemmList(const Architecture& model, const Layout& layout)
      : model_(model), layout_(layout), hidden_(model.hidden_size) {}

  std::vector<Gemm> build() && {
    for (const Attention& group : model_.attention) {
      if (model_.has_latent_attention()) {
        add_latent_attention(group);
      } else {
        add_grouped_attention(group);
      }
      add_indexer(group);
    }
    add_recurrent();
    add_mlp("gate_ffn1_gemm", "ffn2_gemm", model_.mlp.layers, model_.mlp.width,
            model_.precision.mlp);
    add_beside_experts();
    return std::move(gemms_);
  }

 private:
  void add(std::string_view name, double outputs, double inputs, int layers, Format format) {
    if (outputs > 0 && inputs > 0 && layers > 0)
      gemms_.push_back({outputs, inputs, layers, format, name});
  }

  double split(double size) const { return size / layout_.tensor; }
  double output_size(const Attention& group) const { return split(group.heads) * group.value_dim; }
  double gate_size(const Attention& group) const {
    return model_.gated_attention ? output_size(group) : 0;
  }

  void add_grouped_attention(const Attention& group) {
    const double queries = split(group.heads) * group.head_dim + gate_size(group);
    const double entry =
        1.0 * per_rank(group.kv_heads, layout_) * (group.head_dim + group.value_dim);
    add("qkv_gemm", queries + entry, hidden_, group.layers, model_.precision.attention_in);
    add("proj_gemm", hidden_, output_size(group), group.layers, model_.precision.attention_out);
  }

  void add_latent_attention(const Attention& group) {
    const Latent& latent = model_.latent;
    const Format in = model_.precision.attention_in;
    const Format out = model_.precision.attention_out;
    const double entry = latent.kv_rank + latent.rope_dim;
    const double compressor = group.stride > 1 ? 2 * entry : 0;
    // This one is copied on every rank.
    add("downscale_gemm", latent.q_rank + entry + compressor, hidden_, group.layers, in);
    add("q_b_proj_gemm", split(group.heads) * group.head_dim, query_input_size(), group.layers, in);
    add("attention_gate_gemm", gate_size(group), hidden_, group.layers, in);
    if (latent.output_rank == 0) {
      const double keys = split(group.heads) * (group.head_dim - latent.rope_dim);
      add("kv_b_proj_gemm", keys + output_size(group), latent.kv_rank, group.layers, in);
      add("proj_gemm", hidden_, output_size(group), group.layers, out);
    } else {
      add("proj_gemm", latent.output_rank, output_size(group), group.layers, out);
      add("proj_gemm", hidden_, split(latent.output_groups) * latent.output_rank, group.layers,
          out);
    }
  }

  double query_input_size() const {
    return model_.latent.q_rank > 0 ? model_.latent.q_rank : hidden_;
  }

  void add_indexer(const Attention& group) {
    const double heads = model_.indexer.heads;
    const Format format = model_.precision.attention_in;
    add("indexer_gemm", heads * model_.indexer.head_dim, query_input_size(), group.indexers,
        format);
    add("indexer_gemm", heads + model_.indexer.head_dim, hidden_, group.indexers, format);
  }

  void add_recurrent() {
    const Recurrent& mixer = model_.recurrent;
    const double keys = split(mixer.key_heads) * mixer.key_dim;
    const double values = split(mixer.value_heads) * mixer.value_dim;
    add("in_proj_gemm", 2 * keys + 2 * values, hidden_, mixer.layers, model_.precision.recurrent);
    add("decay_gemm", 2 * split(mixer.value_heads), hidden_, mixer.layers, Format::kBf16);
    add("out_proj_gemm", hidden_, values, mixer.layers, model_.precision.recurrent);
  }

  void add_mlp(std::string_view up, std::string_view down, int layers, int width, Format format) {
    add(up, (model_.mlp_matrices() - 1) * split(width), hidden_, layers, format);
    add(down, hidden_, split(width), layers, format);
  }

  void add_beside_experts() {
    const Experts& experts = model_.experts;
    add("router_gemm", experts.count, hidden_, experts.layers, Format::kBf16);
    add_mlp("shared_gate_up_gemm", "shared_ffn2_gemm", experts.layers, experts.shared_width,
            model_.precision.shared_expert);
    add("latent_gemm", experts.latent_size, hidden_, experts.layers,
        model_.precision.shared_expert);
    add("latent_gemm", hidden_, experts.latent_size, experts.layers,
        model_.precision.shared_expert);
  }

  const Architecture& model_;
  const Layout& layout_;
  double hidden_;
  std::vector<Gemm> gemms_;
};

/// Of one expert, over all layers.
double expert_parameters(const Architecture& model) {
  return 1.0 * model.mlp_matrices() * model.expert_input_size() * model.experts.width *
         model.experts.layers;
}

double embedding_parameters(const Architecture& model) {
  return (model.tied_embeddings ? 1.0 : 2.0) * model.vocabulary * model.hidden_size;
}

}  // namespace

std::vector<Gemm> dense_gemms(const Architecture& model, const Layout& layout) {
  return GemmList(model, layout).build();
}

double weights_bytes(const Architecture& model, const Layout& layout) {
  double bytes = (2 * embedding_parameters(model) + 1e6 * model.table_millions) / layout.tensor;
  for (const Gemm& gemm : dense_gemms(model, layout))
    bytes += gemm.outputs * gemm.inputs * gemm.layers * bytes_per_weight(gemm.format);
  bytes += expert_parameters(model) * bytes_per_weight(model.precision.experts) *
           ceil_div(model.experts.count, layout.moe_expert) / layout.moe_tensor;
  return bytes / layout.pipeline;
}

double weights_bytes(const Setup& setup) {
  double bytes = weights_bytes(setup.model, setup.layout);
  if (std::optional<Setup> drafter = drafter_setup(setup)) {
    if (setup.drafter.kind != Drafter::Kind::kDraftModel) drafter->model.vocabulary = 0;
    bytes += weights_bytes(drafter->model, drafter->layout);
  }
  return bytes;
}

Parameters count_parameters(const Architecture& model) {
  double dense = embedding_parameters(model);
  for (const Gemm& gemm : dense_gemms(model, {})) dense += gemm.outputs * gemm.inputs * gemm.layers;
  return {
      .total = dense + expert_parameters(model) * model.experts.count + 1e6 * model.table_millions,
      .active = dense + expert_parameters(model) * model.experts.top_k};
}

}  // namespace servecast::model
