#include "timing/operators/attention_work.h"

#include <algorithm>

namespace servecast::timing {
namespace {

double capped_pairs(double position, double cap) {
  const double seen = std::min(position, cap);
  return seen * (position - seen / 2);
}

}  // namespace

AttentionWork::AttentionWork(const Tables& tables, const model::Attention& group,
                             const std::vector<model::Gemm>& projections)
    : group_(group),
      heads_(model::per_rank(group.heads, tables.setup.layout)),
      kv_heads_(model::per_rank(group.kv_heads, tables.setup.layout)),
      entry_elements_(group.head_dim + group.value_dim),
      element_bytes_(model::bytes_per_element(tables.setup.model.precision.kv)),
      prefill_flops_(2 * entry_elements_),
      decode_flops_(prefill_flops_) {
  const model::Architecture& model = tables.setup.model;
  if (model.has_latent_attention()) {
    entry_elements_ = model.latent.kv_rank + model.latent.rope_dim;
    decode_flops_ = 2 * (entry_elements_ + model.latent.kv_rank);
    if (group.top_k > 0) prefill_flops_ = decode_flops_;
  } else if (kv_heads_ == heads_) {
    kv_heads_ = 0;
  }
  if (group.indexers > 0 && group.stride > 0) {
    const double share = 1.0 * group.indexers / group.layers / group.stride;
    index_flops_ = share * model.indexer.heads * model.indexer.head_dim;
    index_bytes_ = share * (model.indexer.head_dim + 4);
  }
  const bool is_fp8 = model.precision.fp8_attention_math;
  unit_ =
      tables.bound(1, tables.tflops(is_fp8 ? model::Format::kFp8Static : model::Format::kBf16), 1);
  for (const model::Gemm& gemm : projections) {
    const double share = 1.0 * gemm.layers / group.layers;
    const Bound weights = gemm_bound(tables, gemm, 0);
    weights_ = weights_ + weights * share;
    projection_ = projection_ + (gemm_bound(tables, gemm, 1) + weights * -1) * share;
  }
}

double AttentionWork::entries(double position) const {
  const double recent = std::min<double>(position, group_.window);
  if (group_.stride == 0) return recent;
  const double all = position / group_.stride;
  return recent + (group_.top_k > 0 ? std::min<double>(all, group_.top_k) : all);
}

double AttentionWork::pairs(double position) const {
  const double recent = capped_pairs(position, group_.window);
  if (group_.stride == 0) return recent;
  const double reach = group_.top_k > 0 ? 1.0 * group_.top_k * group_.stride : position;
  return recent + capped_pairs(position, reach) / group_.stride;
}

double AttentionWork::entry_bytes(double heads) const {
  return (kv_heads_ > 0 ? kv_heads_ : heads) * entry_elements_ * element_bytes_;
}

Bound AttentionWork::with_projections(double flops, double bytes, double tokens) const {
  return Bound{flops * unit_.math_ms, bytes * unit_.memory_ms} + weights_ + projection_ * tokens;
}

Bound AttentionWork::prefill(double heads, const Size& size) const {
  const double end = size.prefix + size.length;
  const double flops = heads * prefill_flops_ * (pairs(end) - pairs(size.prefix)) +
                       index_flops_ * (end * end - size.prefix * size.prefix) / 2;
  const double bytes = 2 * heads * (group_.head_dim + group_.value_dim) * size.length +
                       entry_bytes(heads) * (entries(size.prefix) + size.length);
  return with_projections(size.count * flops, size.count * bytes, size.count * size.length);
}

Bound AttentionWork::decode(double heads, const Size& size, double rows) const {
  const double seen = entries(std::max(size.length - 1, 0.0));
  const double flops = rows * (heads * decode_flops_ * seen + index_flops_ * size.length);
  const double bytes =
      rows * heads * decode_flops_ + entry_bytes(heads) * seen + index_bytes_ * size.length;
  return with_projections(size.count * flops, size.count * bytes, size.count * rows);
}

}  // namespace servecast::timing
