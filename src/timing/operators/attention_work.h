#pragma once

#include <vector>

#include "timing/operators/tables.h"

namespace servecast::timing {

/// The speed of light of one layer of attention on one rank.
class AttentionWork {
 public:
  /// With `projections`, of the whole block.
  AttentionWork(const Tables& tables, const model::Attention& group,
                const std::vector<model::Gemm>& projections = {});

  double heads() const { return heads_; }
  Bound prefill(double heads, const Size& size) const;
  /// Each request has `rows` queries, which share one reading of its cache.
  Bound decode(double heads, const Size& size, double rows = 1) const;

 private:
  /// The entries that a token at `position` reads, and those that all before it do.
  double entries(double position) const;
  double pairs(double position) const;
  double entry_bytes(double heads) const;
  Bound with_projections(double flops, double bytes, double tokens) const;

  model::Attention group_;
  double heads_;
  double kv_heads_;  ///< 0 if every head has its own
  double entry_elements_;
  double element_bytes_;
  double prefill_flops_;  ///< per head and pair
  double decode_flops_;
  double index_flops_ = 0;  ///< per token of context
  double index_bytes_ = 0;
  Bound unit_;  ///< of one FLOP and one byte
  Bound weights_;
  Bound projection_;  ///< per token
};

}  // namespace servecast::timing
