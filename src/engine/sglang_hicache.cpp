// SGLang's host tier. A hit there is loaded layer by layer, while the pass that needs it computes.

#include <algorithm>

#include "engine/sglang.h"
#include "kv/tiers/port.h"

namespace servecast::engine {
namespace {

/// A shorter hit is computed again.
constexpr Tokens kLeastLoadTokens = 10;

}  // namespace

Tokens Sglang::extend_from_host(const Sequence& sequence, States::Hit& hit) const {
  const Tokens page = settings_.block_size;
  const std::int32_t on_gpu = hit.tokens / page;
  const Tokens end = (on_gpu + loadable_blocks(sequence, on_gpu, hittable_tokens(sequence))) * page;
  if (end - hit.tokens < kLeastLoadTokens) return 0;
  hit = {end, end};
  return end - on_gpu * page;
}

void Sglang::start(Sequence& sequence, const States::Hit& hit, Tokens loaded, Pass& pass) {
  if (states_) states_->start(sequence, hit);
  admit(sequence, hit.tokens, pass);
  sequence.offload.offered = hit.tokens / settings_.block_size;
  if (loaded == 0) return;
  const Time end = load_in_pass(sequence, sequence.blocks, loaded / settings_.block_size, pass);
  pass.not_until = std::max(pass.not_until, end);
  sequence.computed = hit.tokens;
  grow(sequence, hit.tokens);
  insert(sequence, hit.tokens, false);
}

void Sglang::insert_whole(Sequence& sequence, Tokens tokens, bool renew) {
  insert(sequence, tokens, renew);
  if (!tiers_ || !caching_ || tiers_->settings().copies_at_eviction()) return;
  const std::int32_t pages = tokens / settings_.block_size;
  const std::int32_t seen_before = sequence.offload.offered;
  // SGLang inserts a prompt after its prefill and again at its end, unless those are one.
  if (sequence.limit > 1) sequence.offload.offered = pages;
  const bool selective = tiers_->settings().write == kv::WritePolicy::kSelective;
  const kv::BlockRange blocks{sequence.tokens.edge, 0,
                              selective ? std::min(seen_before, pages) : pages};
  tiers_->store(blocks);
  tiers_->renew(blocks);
}

}  // namespace servecast::engine
