#include "timing/operators/model.h"

#include <utility>

#include "timing/operators/tables.h"

namespace servecast::timing {
namespace {

std::vector<Axis> axes_of(Phase phase, Driver driver) {
  if (driver != Driver::kSequences) return {{.bits = 4, .doublings = 24, .has_steps = true}};
  if (phase == Phase::kDecode) return {{.bits = 1, .doublings = 14}, OperatorModel::kContexts};
  return {{.doublings = 10}, {.bits = 2, .doublings = 20}, {.doublings = 14, .unit = 128}};
}

}  // namespace

OperatorModel::OperatorModel(model::Setup setup, const TableSettings& settings,
                             const Constants& constants)
    : setup_(std::move(setup)),
      constants_(constants),
      fitted_(fold(setup_, constants)),
      is_ideal_(settings.mode == TableSettings::Mode::kSol) {
  Tables tables(setup_, settings, constants);
  for (Operator& one : compose(tables))
    terms_.at(index_of(one.phase, one.driver)).operators.push_back(std::move(one));
  for (Term& term : terms_) {
    if (term.operators.empty()) continue;
    const Operator& any = term.operators.front();
    term.ms.emplace(axes_of(any.phase, any.driver), [&term](const Size& size) {
      double ms = 0;
      for (const Operator& one : term.operators) ms += one.kernel.cost(size).ms;
      return ms;
    });
  }
  warnings_ = std::move(tables.warnings);
  has_power_ = tables.has_power;
}

// Tables time requests of one length. These have the pass's tokens and pairs of tokens.
Size OperatorModel::like_chunks(const PassLoad& load) {
  const auto count = static_cast<double>(load.chunks.size());
  const double length = std::max(load.prefill_tokens / count, 1.0);
  double squares = 0;
  for (const Chunk& chunk : load.chunks)
    squares += 1.0 * chunk.end * chunk.end - 1.0 * chunk.start * chunk.start;
  return {count, length, std::max((squares / count - length * length) / (2 * length), 0.0)};
}

double OperatorModel::batch_ms(const PassLoad& load) const {
  double ms = 0;
  // NOLINTNEXTLINE(bugprone-unchecked-optional-access): only terms that have one are visited
  for_batch_terms(load,
                  [&](std::size_t index, const Size& size) { ms += terms_[index].ms->at(size); });
  return ms;
}

double OperatorModel::decode_attention_ms(double requests, double mean_context) const {
  const std::optional<Lattice>& ms = terms_[kDecodeAttention].ms;
  return ms ? ms->at({requests, mean_context}) : 0;
}

double OperatorModel::device_ms(const PassLoad& load) const {
  const auto requests = static_cast<double>(load.decode_requests);
  return batch_ms(load) +
         (requests > 0 ? decode_attention_ms(requests, load.decode_context / requests) : 0);
}

}  // namespace servecast::timing
