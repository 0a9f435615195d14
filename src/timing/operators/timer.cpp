#include <algorithm>
#include <utility>

#include "timing/operators/estimator.h"
#include "timing/operators/model.h"
#include "timing/operators/tally.h"

namespace servecast::timing {
namespace {

double blended_us(const OperatorModel& model, Blend blend, const PassLoad& load,
                  double operators_ms) {
  return 1000 * blend.operators * operators_ms +
         (blend.fitted > 0 ? blend.fitted * device_us(model.fitted(), load) : 0);
}

/// Within a cell of mean contexts a decode pass is a line, in fixed point so that a ramp is exact.
class OperatorTimer final : public PassTimer {
 public:
  OperatorTimer(std::shared_ptr<const OperatorModel> model, Blend blend)
      : model_(std::move(model)), blend_(blend) {}

  FineDuration pass_time(const PassLoad& load) override {
    if (load.chunks.empty()) return line_for(load).at(load.decode_context);
    const double us = blended_us(*model_, blend_, load, model_->device_ms(load));
    return fine_from_us(model_->is_ideal() ? us : with_host_us(model_->fitted(), load, us));
  }

  Ramp decode_ramp(const PassLoad& load) override {
    const Line& line = line_for(load);
    return {.first = line.at(load.decode_context),
            .step = line.slope * line.batch,
            .passes = std::min(ceil_div(line.end - load.decode_context, line.batch), kEndlessRamp)};
  }

 private:
  struct Line {
    std::int64_t batch = 0;
    std::int64_t drafts = 0;
    std::int64_t group_tokens = 0;
    std::int64_t start = 0;  ///< it holds for sums of contexts from this
    std::int64_t end = 0;    ///< up to this
    FineDuration first{};
    FineDuration slope{};

    FineDuration at(std::int64_t context) const { return first + slope * (context - start); }
  };

  const Line& line_for(const PassLoad& load) {
    Line& line = lines_[static_cast<std::size_t>(load.decode_requests) % lines_.size()];
    if (line.batch != load.decode_requests || line.drafts != load.draft_tokens ||
        line.group_tokens != load.group_tokens || load.decode_context < line.start ||
        load.decode_context >= line.end)
      line = make_line(load);
    return line;
  }

  Line make_line(const PassLoad& load) const {
    constexpr const Axis& kContexts = OperatorModel::kContexts;
    const std::int64_t batch = std::max<std::int64_t>(load.decode_requests, 1);
    const std::int64_t mean = load.decode_context / batch;
    const std::size_t cell = kContexts.place_of(mean).knot;
    const double batch_ms = model_->batch_ms(load);
    PassLoad edge = load;
    const auto us_at = [&](std::size_t knot) {
      const double length = kContexts.size_at(knot);
      edge.decode_context = batch * static_cast<std::int64_t>(length);
      return blended_us(*model_, blend_, edge,
                        batch_ms + model_->decode_attention_ms(batch, length));
    };
    Line line{batch, load.draft_tokens, load.group_tokens};
    const double low_us = us_at(cell);
    line.start = edge.decode_context;
    const double high_us = us_at(cell + 1);
    line.end = edge.decode_context;
    // A ramp cannot fall. Where measurements do, the cell takes their mean.
    line.first = fine_from_us(std::min(low_us, (low_us + high_us) / 2));
    line.slope = fine_from_us(std::max(high_us - low_us, 0.0) / (line.end - line.start));
    if (cell + 1 == kContexts.cells()) line.end = INT64_MAX / 2;
    return line;
  }

  std::shared_ptr<const OperatorModel> model_;
  Blend blend_;
  std::array<Line, 4> lines_{};
};

}  // namespace

std::unique_ptr<PassTimer> make_operator_timer(const OperatorTiming& timing) {
  return with_drafter(std::make_unique<OperatorTimer>(timing.model, timing.blend),
                      timing.model->setup(), timing.model->constants());
}

std::vector<PassTerm> explain_pass(const OperatorTiming& timing, const PassLoad& load) {
  const auto& [model, blend] = timing;
  OperatorTally tally(model);
  tally.add(load);
  const double operators_ms = model->device_ms(load);
  const double device_ms = blended_us(*model, blend, load, operators_ms) / 1000;
  std::vector<PassTerm> terms;
  for (const OperatorTime& time : tally.totals()) {
    const double scale = time.name == kDrafterOperator ? 1 : device_ms / operators_ms;
    if (time.cost.ms > 0) terms.push_back({time.name, time.cost.ms * scale});
  }
  if (!load.chunks.empty() && !model->is_ideal())
    terms.push_back(
        {"host", with_host_us(model->fitted(), load, 1000 * device_ms) / 1000 - device_ms});
  return terms;
}

}  // namespace servecast::timing
