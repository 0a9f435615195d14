// Least frequently used: a block is worth the number of its uses since it was cached.

#include <algorithm>

#include "kv/eviction/policy.h"

namespace servecast::kv {
namespace {

class Lfu final : public Policy {
 public:
  void appraise(const Tenant& /*tenant*/, const BlockRange& blocks, Appraisal& appraisal) override {
    appraisal.add(blocks.end, 1);
  }
  Worth merge(Worth had, Worth credit) const override { return std::max<Worth>(had, 0) + credit; }
};

}  // namespace

std::unique_ptr<Policy> make_lfu(const PolicyContext& /*context*/) {
  return std::make_unique<Lfu>();
}

}  // namespace servecast::kv
