#pragma once

#include <string_view>
#include <vector>

#include "model/setup.h"

namespace servecast::model {

/// One GPU's share of a weight matrix that `layers` layers have.
struct Gemm {
  double outputs = 0;
  double inputs = 0;
  int layers = 0;
  Format format = Format::kBf16;
  std::string_view name{};  ///< of its operator
};

/// Heads on one tensor rank. Where there are fewer heads than ranks, they are copied.
inline int per_rank(int heads, const Layout& layout) { return ceil_div(heads, layout.tensor); }

/// The GEMMs that every token passes through, over all pipeline stages: all but the routed experts
/// and the output head.
std::vector<Gemm> dense_gemms(const Architecture& model, const Layout& layout);

/// On the fullest GPU, without MTP layers, the image encoder, norms and biases.
double weights_bytes(const Architecture& model, const Layout& layout);

/// The same with the drafter's, which shares the embedding and the output head unless it is a
/// model in its own right.
double weights_bytes(const Setup& setup);

/// Of the whole model, with the same omissions.
struct Parameters {
  double total = 0;
  double active = 0;  ///< less the experts that a token is not routed to
};
Parameters count_parameters(const Architecture& model);

}  // namespace servecast::model
