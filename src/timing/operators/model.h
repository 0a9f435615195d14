#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "model/setup.h"
#include "timing/constants.h"
#include "timing/operators/lattice.h"
#include "timing/operators/settings.h"
#include "timing/pass_model.h"

namespace servecast::timing {

/// The operators of one setup, summed into a few curves. Threads may share it.
class OperatorModel {
 public:
  /// The operators of one phase that one size drives.
  struct Term {
    std::vector<Operator> operators;
    std::optional<Lattice> ms{};  ///< of them all, if there are any
  };

  /// Decodes are timed by the mean length of their contexts, in these cells.
  static constexpr Axis kContexts{.bits = 2, .doublings = 17, .unit = 16};

  /// Throws a run error for an operator that `settings` cannot time.
  OperatorModel(model::Setup setup, const TableSettings& settings, const Constants& constants = {});
  OperatorModel(const OperatorModel&) = delete;
  OperatorModel& operator=(const OperatorModel&) = delete;

  const model::Setup& setup() const { return setup_; }
  const Constants& constants() const { return constants_; }
  const PassModel& fitted() const { return fitted_; }
  const std::vector<std::string>& warnings() const { return warnings_; }
  /// Whether it is the speed of light, which waits for no host.
  bool is_ideal() const { return is_ideal_; }
  bool has_power() const { return has_power_; }

  static constexpr std::size_t kTerms = 2 * kDrivers;
  static constexpr std::size_t index_of(Phase phase, Driver driver) {
    return static_cast<std::size_t>(phase) * kDrivers + static_cast<std::size_t>(driver);
  }
  static constexpr std::size_t kDecodeAttention = kTerms - 1;
  const Term& term(std::size_t index) const { return terms_[index]; }

  /// Calls `visit(index, size)` for each term of a pass but the decodes' attention.
  template <typename Visit>
  void for_batch_terms(const PassLoad& load, Visit visit) const {
    const auto add = [&](Phase phase, Driver driver, const Size& size) {
      if (const std::size_t index = index_of(phase, driver); terms_[index].ms) visit(index, size);
    };
    const auto decodes = static_cast<double>(load.decode_requests + load.draft_tokens);
    const double prompt =
        ceil_div<std::int64_t>(load.prefill_tokens, setup_.layout.prefill_context);
    const Phase phase = load.chunks.empty() ? Phase::kDecode : Phase::kPrefill;
    add(phase, Driver::kTokens, {prompt + decodes});
    add(phase, Driver::kGroupTokens, {1.0 * std::max(load.group_tokens, load.tokens())});
    add(phase, Driver::kRequests, {load.chunks.size() + decodes});
    if (phase == Phase::kPrefill) add(phase, Driver::kSequences, like_chunks(load));
    if (decodes > 0) add(Phase::kDecode, Driver::kOwnTokens, {decodes});
  }

  double batch_ms(const PassLoad& load) const;
  double decode_attention_ms(double requests, double mean_context) const;
  /// Both.
  double device_ms(const PassLoad& load) const;

 private:
  static Size like_chunks(const PassLoad& load);

  model::Setup setup_;
  Constants constants_;
  PassModel fitted_;
  std::vector<std::string> warnings_;
  bool is_ideal_;
  bool has_power_ = false;
  std::array<Term, kTerms> terms_;
};

}  // namespace servecast::timing
