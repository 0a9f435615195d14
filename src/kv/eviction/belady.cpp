// Belady's rule: the block whose next use is furthest off goes first.

#include <algorithm>

#include "base/error.h"
#include "kv/eviction/future.h"
#include "kv/eviction/policy.h"

namespace servecast::kv {
namespace {

using VisitId = Future::VisitId;

/// The credit of a request that the first run did not see here. It changes no worth.
constexpr Worth kUnforeseen = 1;

Worth worth_of(VisitId next) { return next == Future::kNoVisit ? kWorthless : -Worth{next}; }

class Belady final : public Policy {
 public:
  Belady(Future& future, std::uint32_t rank)
      : future_(future), rank_(rank), is_over_(future.visit_count(rank)) {}

  void appraise(const Tenant& tenant, const BlockRange& blocks, Appraisal& appraisal) override {
    if (!is_over_.empty()) {
      for (const VisitId ended : future_.ended(rank_)) end(ended, appraisal);
      future_.ended(rank_).clear();
    }
    const VisitId visit = future_.visit_of(rank_, tenant.request);
    if (visit == Future::kNoVisit) {
      appraisal.add(blocks.end, kUnforeseen);
      return;
    }
    if (blocks.end >= future_.final_blocks(rank_, visit)) end(visit, appraisal);
    for (std::int32_t block = 0; block < blocks.end;) {
      const Future::Reuse next = next_use(block, {blocks.end, visit});
      appraisal.add(next.end, worth_of(next.visit));
      block = next.end;
    }
  }

  Worth merge(Worth had, Worth credit) const override {
    return credit == kUnforeseen ? had : credit;
  }

 private:
  // A block that still waits for it is a spare copy, or lies behind a gap.
  void end(VisitId visit, Appraisal& appraisal) {
    if (!is_over_[visit]) appraisal.lapsed.push_back(worth_of(visit));
    is_over_[visit] = true;
  }

  /// The first visit from `use` on that wants `block` and is not over.
  Future::Reuse next_use(std::int32_t block, Future::Reuse use) const {
    while (use.visit != Future::kNoVisit && is_over_[use.visit]) {
      const auto reuses = future_.reuses(rank_, use.visit);
      const Future::Reuse next = *std::ranges::upper_bound(reuses, block, {}, &Future::Reuse::end);
      use = {std::min(use.end, next.end), next.visit};
    }
    return use;
  }

  Future& future_;
  std::uint32_t rank_;
  std::vector<bool> is_over_;  // by visit
};

}  // namespace

std::unique_ptr<Policy> make_belady(const PolicyContext& context) {
  const CacheSettings& settings = context.settings;
  ensure(settings.eviction.future != nullptr, "belady has been shown the future");
  return std::make_unique<Belady>(*settings.eviction.future, settings.rank);
}

}  // namespace servecast::kv
