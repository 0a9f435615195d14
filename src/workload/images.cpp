#include "workload/images.h"

#include <utility>
#include <vector>

namespace servecast::workload {
namespace {

class WithImages final : public Workload {
 public:
  WithImages(std::unique_ptr<Workload> text, Tokens image_tokens, PrefixTree& tree)
      : text_(std::move(text)), image_tokens_(image_tokens), tree_(tree) {}

  Time next_arrival() const override { return text_->next_arrival(); }

  Request take_arrival() override {
    Request request = text_->take_arrival();
    request.tokens = tree_.extend_private(tree_.prefix(request.tokens, request.prompt_tokens),
                                          image_tokens_ + request.output_tokens);
    request.prompt_tokens += image_tokens_;
    request.output_is_shared = false;
    edges_.push_back(request.tokens.edge);
    return request;
  }

  void on_outcome(const Outcome& outcome) override {
    tree_.release(edges_[outcome.id]);
    text_->on_outcome(outcome);
  }

  Time next_timer() const override { return text_->next_timer(); }
  std::vector<RequestId> advance(Time now, std::span<const RequestId> quiescent) override {
    return text_->advance(now, quiescent);
  }
  void on_server_idle(Time now) override { text_->on_server_idle(now); }
  std::shared_ptr<AgentLog> agent_log() override { return text_->agent_log(); }

  std::int64_t planned_requests() const override { return text_->planned_requests(); }
  Identity identity(std::uint32_t session, std::uint32_t turn) const override {
    return text_->identity(session, turn);
  }

 private:
  std::unique_ptr<Workload> text_;
  Tokens image_tokens_;
  PrefixTree& tree_;
  std::vector<EdgeId> edges_;  // by request
};

}  // namespace

std::unique_ptr<Workload> with_images(std::unique_ptr<Workload> text, Tokens image_tokens,
                                      PrefixTree& tree) {
  return std::make_unique<WithImages>(std::move(text), image_tokens, tree);
}

}  // namespace servecast::workload
