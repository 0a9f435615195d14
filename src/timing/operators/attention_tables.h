#pragma once

#include <string_view>
#include <vector>

#include "timing/operators/tables.h"

/// Which rows time a layer of attention.
namespace servecast::timing {

struct AttentionRows {
  std::string table;               ///< empty if no table has such layers
  std::vector<Wanted> wanted{};    ///< in order of preference
  bool decodes_by_prefix = false;  ///< its decode rows have the axes of prefill
};

/// The attention kernel alone.
AttentionRows kernel_rows(Tables& tables, const model::Attention& group, Phase phase);

/// The whole block, with its projections. `indexes` is false for the layers of sparse attention
/// that reuse another layer's choice of tokens.
AttentionRows block_rows(const Tables& tables, const model::Attention& group, Phase phase,
                         bool indexes);

}  // namespace servecast::timing
