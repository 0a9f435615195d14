#pragma once

#include <memory>
#include <vector>

#include "model/setup.h"
#include "model/weights.h"
#include "timing/constants.h"
#include "timing/pass_timer.h"

namespace servecast::timing {

/// The attention layers that look back over the same number of tokens.
struct Reach {
  std::int64_t tokens = 0;
  double decode_token_us = 0;  ///< per token of context
  double prefill_pair_us = 0;  ///< per pair of a query and a token that it sees
};

/// Time to read weights and time to multiply by them, which overlap in part.
struct Roofline {
  double read_us = 0;
  double math_us = 0;  ///< per row
};

/// Summed over the MoE layers.
struct ExpertCosts {
  double local_experts = 0;     ///< 0 for a dense model
  double picks_per_expert = 0;  ///< per token of the group
  double local_picks = 0;       ///< likewise, on the busiest rank
  double imbalance = 0;         ///< standard deviations by which that rank exceeds the mean
  double read_us = 0;           ///< per expert that is hit
  double padding_us = 0;        ///< likewise
  double math_us = 0;           ///< per pick
  double routing_us = 0;        ///< likewise
};

/// Summed over all collectives of a pass.
struct CommunicationCosts {
  double start_us = 0;
  double token_us = 0;
  double step_us = 0;           ///< what large messages add, as the protocol changes
  double half_step_tokens = 1;  ///< the size at which half of that is reached
};

/// The fitted model of one setup, folded into the few coefficients that a pass needs.
struct PassModel {
  double prompt_share = 1;  ///< of a prompt's tokens, on one context-parallel rank
  double floor_us = 0;
  Roofline gemms;
  Roofline logits;
  double activation_token_us = 0;
  double sampling_request_us = 0;
  double recurrent_request_us = 0;
  double recurrent_token_us = 0;
  Reach whole_context;
  std::vector<Reach> windows;
  ExpertCosts experts;
  CommunicationCosts communication;
  double host_us = 0;  ///< to launch the kernels of a pass one by one
  /// A pass of up to so many tokens has CUDA graphs for all but attention.
  std::int64_t piecewise_tokens = 0;
  double piecewise_host_us = 0;
};

PassModel fold(const model::Setup& setup, const Constants& constants);
/// Only the terms of one GEMM.
PassModel fold_gemm(const model::Setup& setup, const Constants& constants, const model::Gemm& gemm);

/// What a pass takes on the GPU, and what one with prompt tokens takes with the host's launches.
double device_us(const PassModel& model, const PassLoad& load);
double with_host_us(const PassModel& model, const PassLoad& load, double gpu_us);

/// `target`'s passes, each followed by the fitted time of the setup's drafter, if it has one.
std::unique_ptr<PassTimer> with_drafter(std::unique_ptr<PassTimer> target,
                                        const model::Setup& setup, const Constants& constants);

/// Whether the GPU has tensor cores for `format`. If not, its weights are widened to 16 bits.
bool has_native_math(const model::Gpu& gpu, model::Format format);

}  // namespace servecast::timing
