// Each engine's host tier, on schedules worked out from its rules. The GPU has room for one
// prompt, so that B evicts A; C then asks for A's text again.

#include <gtest/gtest.h>

#include "cluster/worked_scenario.h"

namespace servecast::testing {
namespace {

using kv::WritePolicy;
using Arrivals = std::vector<WorkedScenario::Arrival>;
using Times = std::vector<int>;

constexpr int kText = 1;

Arrivals again_after_another(int b_at_ms = 100) {
  return {{0, 17, 1, kText}, {b_at_ms, 19, 1}, {200, 17, 1, kText}};
}

WorkedScenario small_gpu(Backend backend) {
  WorkedScenario scenario(backend);
  scenario.engine().block_size = 4;
  scenario.engine().blocks = backend == Backend::kSglang ? 7 : 5;
  return scenario;
}

TEST(VllmHost, LoadsBeforeItAdmits) {
  WorkedScenario vllm = small_gpu(Backend::kVllm);
  EXPECT_EQ(vllm.passes(again_after_another()), "0: A17 | 100: B19 | 200: C17");
  vllm.add_host(100, WritePolicy::kThrough);
  EXPECT_EQ(vllm.passes(again_after_another()), "0: A17 | 100: B19 | 216: C1");
}

TEST(VllmHost, TooSmallForTwoPromptsItKeepsTheLater) {
  WorkedScenario vllm = small_gpu(Backend::kVllm);
  vllm.add_host(4, WritePolicy::kThrough);
  EXPECT_EQ(vllm.passes(again_after_another()), "0: A17 | 100: B19 | 200: C17");
}

TEST(VllmHost, ReusingBlocksThatAreBeingStoredWaits) {
  WorkedScenario vllm = small_gpu(Backend::kVllm);
  vllm.add_host(100, WritePolicy::kThrough);
  EXPECT_EQ(vllm.passes(again_after_another(12)), "0: A17 | 26: B19 | 216: C1");
}

TEST(VllmHost, EvictingAnotherCopyOfThemDoesNot) {
  WorkedScenario vllm = small_gpu(Backend::kVllm);
  vllm.add_host(100, WritePolicy::kThrough).host.down = {100};
  // B computes its one block again. At 10 that copy is evicted, while A's is stored until 50.
  EXPECT_EQ(vllm.passes({{0, 5, 4, kText}, {0, 4, 1, kText}, {10, 11, 1}}),
            "0: A5 B4 | 10: A1 C11 | 20-30: A1");
}

TEST(VllmHost, AStoreToASharedPoolHoldsOnlyItsOwnBlocks) {
  WorkedScenario vllm = small_gpu(Backend::kVllm);
  vllm.add_host(100, WritePolicy::kThrough).host.shared = true;
  // From 110 to 114 B's last whole block is stored. C takes the three before it, and the fifth.
  EXPECT_EQ(vllm.passes({{0, 13, 1, kText}, {100, 17, 1, kText}, {110, 15, 1}}),
            "0: A13 | 100: B5 | 110: C15");
}

TEST(VllmStorage, IsReadToTheHostAndThenLoaded) {
  WorkedScenario vllm = small_gpu(Backend::kVllm);
  vllm.add_host(4, WritePolicy::kThrough).storage = {.blocks = 100, .up = {500}};
  EXPECT_EQ(vllm.passes(again_after_another()), "0: A17 | 100: B19 | 248: C1");
}

// A pass is listed 10 ms before its end, however long it took.

TEST(HiCache, LoadsWithinThePass) {
  WorkedScenario sglang = small_gpu(Backend::kSglang);
  kv::OffloadSettings& host = sglang.add_host(100, WritePolicy::kThrough);
  EXPECT_EQ(sglang.passes(again_after_another()), "0: A17 | 100: B19 | 206: C1");
  EXPECT_EQ(sglang.token_times('C'), Times{216});
  host.host.up = {4000};
  EXPECT_EQ(sglang.passes(again_after_another()), "0: A17 | 100: B19 | 200: C1");
}

TEST(HiCache, SelectiveWritesOnlyWhatIsInsertedTwice) {
  WorkedScenario sglang = small_gpu(Backend::kSglang);
  sglang.add_host(100, WritePolicy::kSelective).host.up = {};
  EXPECT_EQ(sglang.passes(again_after_another()), "0: A17 | 100: B19 | 200: C17");
  EXPECT_EQ(
      sglang.passes({{0, 17, 1, kText}, {50, 17, 1, kText}, {100, 19, 1}, {200, 17, 1, kText}}),
      "0: A17 | 50: B1 | 100: C19 | 200: D1");
  EXPECT_EQ(sglang.passes({{0, 17, 2, kText}, {100, 19, 1}, {200, 17, 1, kText}}),
            "0: A17 | 10: A1 | 100: B19 | 200: C1");
}

TEST(HiCache, WriteBackDelaysThePassThatEvicts) {
  WorkedScenario sglang = small_gpu(Backend::kSglang);
  sglang.add_host(100, WritePolicy::kBack).host.up = {};
  EXPECT_EQ(sglang.passes(again_after_another()), "0: A17 | 116: B19 | 216: C1");
}

TEST(TrtllmHost, SwapsBeforeThePass) {
  WorkedScenario trtllm = small_gpu(Backend::kTrtllm);
  trtllm.add_host(100, WritePolicy::kSwap).host.up = {500};
  // B waits 16 ms for A's blocks to leave. C waits for those to return, while B's leave.
  EXPECT_EQ(trtllm.passes(again_after_another()), "0: A17 | 116: B19 | 232: C1");
}

}  // namespace
}  // namespace servecast::testing
