#include "workload/images.h"

#include <utility>
#include <vector>

#include "workload/amended.h"

namespace servecast::workload {
namespace {

class WithImages final : public AmendedWorkload {
 public:
  WithImages(std::unique_ptr<Workload> text, Tokens image_tokens, PrefixTree& tree)
      : AmendedWorkload(std::move(text)), image_tokens_(image_tokens), tree_(tree) {}

  Request take_arrival() override {
    Request request = AmendedWorkload::take_arrival();
    request.tokens = tree_.extend_private(tree_.prefix(request.tokens, request.prompt_tokens),
                                          image_tokens_ + request.output_tokens);
    request.prompt_tokens += image_tokens_;
    request.output_is_shared = false;
    edges_.push_back(request.tokens.edge);
    return request;
  }

  void on_outcome(const Outcome& outcome) override {
    tree_.release(edges_[outcome.id]);
    AmendedWorkload::on_outcome(outcome);
  }

 private:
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
