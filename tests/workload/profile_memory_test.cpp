#include <fmt/format.h>
#include <gtest/gtest.h>
#include <malloc.h>

#include <cstdint>
#include <string>

#include "trace_texts.h"

namespace servecast::workload {
namespace {

std::int64_t heap_bytes() {
  const auto heap = ::mallinfo2();
  return static_cast<std::int64_t>(heap.uordblks + heap.hblkhd);
}

TEST(TimedProfile, KeepsOnlyTheResultOfAPlayThatHasEnded) {
  if (heap_bytes() == 0) GTEST_SKIP() << "this allocator gives no figures";
  constexpr int kTurns = 20;
  std::string text = "request_id,timestamp,wait_for,input_length,output_length,hash_ids\n";
  std::string ids;
  for (int turn = 1; turn <= kTurns; ++turn) {
    ids += fmt::format("{} ", turn);
    text += fmt::format("{},0,{},{},1,{}\n", turn, turn > 1 ? std::to_string(turn - 1) : "",
                        512 * turn, ids);
  }
  const AgentTraffic agents{load(text).graph, 1, 1,
                            Snapshot{.cuts = {{}}, .profile = TimedProfile{}}};
  PrefixTree tree;
  const auto workload = make_agent_workload(agents, tree);
  const auto heap_after = [&](int plays) {
    for (int sent = 0; sent < plays * kTurns; ++sent) {
      const Request request = workload->take_arrival();
      const Time end = request.arrival + from_ms(10);
      workload->on_outcome(
          {request.id, request.session, end, Status::kCompleted, Reason::kNone, 1});
      tree.release(request.tokens.edge);
      workload->advance(end, {&request.id, 1});
    }
    return heap_bytes();
  };
  const std::int64_t early = heap_after(100);
  const std::int64_t growth = heap_after(900) - early;
  // A play's prompts, or the state of its requests, would take several times this.
  EXPECT_LT(growth / 900, 400);
}

}  // namespace
}  // namespace servecast::workload
