// A block is worth the highest priority that has used it, as in SGLang; and a request may pin it.

#include <algorithm>

#include "kv/eviction/policy.h"

namespace servecast::kv {
namespace {

class Priority final : public Policy {
 public:
  void appraise(const Tenant& tenant, const BlockRange& blocks, Appraisal& appraisal) override {
    appraisal.credits.push_back({blocks.end, tenant.priority, tenant.pin});
  }
  Worth merge(Worth had, Worth credit) const override { return std::max(had, credit); }
};

}  // namespace

std::unique_ptr<Policy> make_priority(const PolicyContext& /*context*/) {
  return std::make_unique<Priority>();
}

}  // namespace servecast::kv
