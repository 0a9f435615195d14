#include <gtest/gtest.h>

#include <array>
#include <set>
#include <vector>

#include "base/random.h"
#include "live/route/answer_reader.h"
#include "live/route/cache_mirror.h"
#include "live/route/prompt.h"
#include "live/route/worker_page.h"

namespace servecast::live::route {
namespace {

TEST(AnswerReader, CountsTheSameHoweverAStreamIsCut) {
  const std::string_view stream =
      ": ping\n\n"
      "data: {\"choices\":[{\"delta\":{\"role\":\"assistant\",\"content\":\"\"}}]}\n\n"
      "data: {\"choices\":[{\"delta\":{\"reasoning\":\"a\"}}],\"usage\":null}\r\n\r\n"
      "data:{\"choices\":[{\"delta\":{\"tool_calls\":[{}]}}]}\n\n"
      "data: {\"choices\":[{\"text\":\"\\\"error\\\"\"}]}\n\n"
      "data: {\"choices\":[],\"usage\":{\"prompt_tokens\":7,\"completion_tokens\":5}}\n\n"
      "data: [DONE]\n\n";
  for (std::size_t step = 1; step <= stream.size(); ++step) {
    AnswerReader reader(true);
    Tokens events = 0;
    for (std::size_t at = 0; at < stream.size(); at += step)
      events += reader.read(stream.substr(at, step));
    EXPECT_EQ(events, 3);
    EXPECT_EQ(reader.output_tokens(), 5);
    EXPECT_EQ(reader.usage().prompt, 7);
    EXPECT_TRUE(reader.has_said_done() && reader.is_between_events() && !reader.has_error());
  }
}

TEST(WorkerPage, IsReadInSglangsNames) {
  const WorkerPage page = read_worker_page(
      "sglang:token_usage{dp_rank=\"0\"} 0.25\nsglang:token_usage{dp_rank=\"1\"} 0.75\n"
      "sglang:num_queue_reqs 6\nsglang:max_total_num_tokens 1000\n",
      2);
  EXPECT_EQ(page.load.value_or(routing::Metrics{}).kv_usage, 0.5);
  EXPECT_EQ(page.load.value_or(routing::Metrics{}).waiting, 3);
  EXPECT_EQ(page.kv_tokens, 500);
  EXPECT_FALSE(read_worker_page("other 1\n", 1).load);
}

TEST(WorkerPage, CountsEachRankOfSglangOnce) {
  const WorkerPage page = read_worker_page(R"(
sglang:max_total_num_tokens{dp_rank="0",tp_rank="0"} 1000
sglang:max_total_num_tokens{dp_rank="0",tp_rank="1"} 1000
sglang:max_total_num_tokens{dp_rank="1",tp_rank="2"} 1000
sglang:max_total_num_tokens{dp_rank="1",tp_rank="3"} 1000
sglang:token_usage{dp_rank="0",priority=""} 0.5
sglang:num_queue_reqs{dp_rank="0",priority="1"} 5
sglang:num_queue_reqs{dp_rank="0",priority=""} 7
sglang:num_queue_reqs{dp_rank="0",priority="2"} 2
)",
                                           1);
  EXPECT_EQ(page.kv_tokens, 2000);
  EXPECT_EQ(page.load.value_or(routing::Metrics{}).waiting, 7);
}

TEST(WorkerPage, HasTheCapacityOfEachVersionOfVllm) {
  const auto tokens_of_a_rank = [](const std::string& more) {
    const std::string line =
        R"(vllm:cache_config_info{block_size="16",num_gpu_blocks="200",)" + more;
    return read_worker_page(line + "engine=\"0\"} 1\n" + line + "engine=\"1\"} 1\n", 2).kv_tokens;
  };
  EXPECT_EQ(tokens_of_a_rank(""), 1600);
  EXPECT_EQ(tokens_of_a_rank(R"(kv_cache_size_tokens="None",)"), 1600);
  EXPECT_EQ(tokens_of_a_rank(R"(kv_cache_size_tokens="700",)"), 700);
}

// Blocks are one token, 0 or 1, and a block's hash is its whole prefix in binary after a leading 1.
TEST(CacheMirror, MatchesWhatAPlainSetOfHashesWould) {
  workload::PrefixTree tree;
  const routing::Fleet fleet;
  routing::CacheIndex index({.policy = config::RouterPolicy::kKvRouter}, fleet, tree);
  CacheMirror mirror(index, tree, 0, 1);
  std::set<std::uint64_t> held;
  RandomStream random(1, "events");
  for (int step = 0; step < 3000; ++step) {
    const std::uint64_t hash = 2 + random.below(62);
    if (random.below(4) == 0) {
      mirror.apply({.kind = events::Event::Kind::kRemoved, .hashes = {hash}});
      held.erase(hash);
    } else {
      mirror.apply({.kind = events::Event::Kind::kStored,
                    .hashes = {hash},
                    .parent = hash < 4 ? std::nullopt : std::optional(hash / 2),
                    .tokens = {static_cast<std::uint32_t>(hash % 2)},
                    .block_size = 1});
      if (hash < 4 || held.contains(hash / 2)) held.insert(hash);
    }
    if (step % 100 == 0) mirror.restore();

    const std::uint64_t leaf = 32 + random.below(32);
    std::vector<std::uint64_t> runs;
    std::int32_t expected = 0;
    for (int shift = 4; shift >= 0; --shift) {
      if (expected == std::ssize(runs) && held.contains(leaf >> shift)) ++expected;
      runs.push_back(hash_tokens(std::array{static_cast<std::uint32_t>((leaf >> shift) % 2)}));
    }
    const workload::Path prompt = tree.extend({}, {runs, 1, 5});
    std::vector<kv::BlockRange> parts;
    kv::split_by_edge(tree, 1, {prompt.edge, 0, 5}, parts);
    const std::array<routing::Load, 1> loads{};
    routing::View view{.loads = loads};
    index.match(parts, view);
    ASSERT_EQ(view.on_device[0], expected) << step;
    tree.release(prompt.edge);
  }
  mirror.clear();
  EXPECT_EQ(tree.size(), 0);
}

}  // namespace
}  // namespace servecast::live::route
