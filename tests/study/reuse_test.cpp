#include "study/profile/reuse.h"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <cstdint>
#include <string>
#include <vector>

#include "support/dice.h"
#include "workload/read_trace.h"

namespace servecast::study {
namespace {

using Text = std::vector<int>;  // token by token

constexpr int kTraceBlock = 6;

struct Said {
  Text tokens;  // the prompt and then the output
  int prompt_tokens;
};

/// A cache that names each block by all the tokens up to its end, newest first.
double naive_hit_rate(const std::vector<Said>& requests, int block_size, std::size_t blocks) {
  std::vector<Text> cache;
  double hits = 0;
  double total = 0;
  for (const auto& [tokens, prompt_tokens] : requests) {
    const auto block = [&tokens](int end) { return Text(tokens.begin(), tokens.begin() + end); };
    total += prompt_tokens;
    for (int end = block_size; end < prompt_tokens && std::ranges::count(cache, block(end)) > 0;
         end += block_size)
      hits += block_size;
    const int kept = std::max<int>(prompt_tokens, std::ssize(tokens) - 1);
    for (int end = kept / block_size * block_size; end > 0; end -= block_size) {
      std::erase(cache, block(end));
      cache.insert(cache.begin(), block(end));
    }
    cache.resize(std::min(cache.size(), blocks));
  }
  return hits / total;
}

enum class Kind : std::uint8_t { kWholePrompts, kDeltas, kAgents };

/// A random trace, and what it says. Agents are two Weka plays, whose ids are their own.
struct Sample {
  std::string file;
  std::vector<Said> requests;

  Sample(testing::Dice& dice, Kind kind) {
    std::vector<Text> histories(2);
    std::vector<std::vector<std::string>> plays(2);
    int unique = -1;
    for (int time = 0; time < 16; ++time) {
      const int owner = time < 2 ? time : dice.between(0, 1);
      std::vector<int> ids(dice.between(1, kind == Kind::kDeltas ? 1 : 4));
      for (int& id : ids) id = dice.between(1, 2);
      const int cut = kind == Kind::kAgents ? 0 : dice.between(0, kTraceBlock - 1);
      const int input = std::ssize(ids) * kTraceBlock - cut;
      const int output = dice.between(0, 5);
      Text tokens = kind == Kind::kDeltas ? histories[owner] : Text{};
      for (int i = 0; i < input; ++i)
        tokens.push_back(ids[i / kTraceBlock] + (kind == Kind::kAgents ? 10 * owner : 0));
      const int prompt_tokens = std::ssize(tokens);
      tokens.insert(tokens.end(), output, unique--);
      requests.push_back({histories[owner] = tokens, prompt_tokens});
      // A play's times count from its first request, so each starts at 0.
      plays[owner].push_back(
          fmt::format(R"({{"t":{},"type":"n","model":"m","in":{},"out":{},"hash_ids":{}}})",
                      time < 2 ? 0 : time, input, output, ids));
      file += fmt::format(
          R"({{"timestamp":{},"session_id":{},"input_length":{},"output_length":{},"hash_ids":{}}})"
          "\n",
          time, owner, input, output, ids);
    }
    if (kind != Kind::kAgents) return;
    file.clear();
    for (std::size_t play = 0; play < plays.size(); ++play)
      file +=
          fmt::format(R"({{"id":"p{}","block_size":{},"hash_id_scope":"local","requests":[{}]}})"
                      "\n",
                      play, kTraceBlock, fmt::join(plays[play], ","));
  }
};

workload::Source source_of(const std::string& file, workload::TraceOptions options = {}) {
  options.block_size = kTraceBlock;
  const auto loaded = workload::read_trace(std::vector<io::Input>{{"t.jsonl", file}}, options);
  return loaded.graph ? workload::Source(workload::AgentTraffic{loaded.graph}) : loaded.trace;
}

TEST(ReuseCurve, AgreesWithANaiveLruAtEverySize) {
  for (std::uint64_t seed = 0; seed < 45; ++seed) {
    testing::Dice dice(seed);
    const auto kind = static_cast<Kind>(seed % 3);
    const Sample sample(dice, kind);
    const int block_size = dice.one_of({2, 4, 6, 7});
    const workload::Source source = source_of(
        sample.file, {kind == Kind::kDeltas ? TraceFormat::kMooncakeDelta : TraceFormat::kAuto});
    workload::PrefixTree tree;
    ReuseCurve curve(tree, block_size);
    each_request(source, tree, [&](const RecordedRequest& request) { curve.add(request); });

    const auto naive = [&](std::int64_t blocks) {
      return naive_hit_rate(sample.requests, block_size, blocks);
    };
    for (const std::int64_t blocks : {1, 2, 3, 5, 8, 13, 21, 34})
      ASSERT_DOUBLE_EQ(curve.hit_rate(blocks), naive(blocks)) << seed << ", " << blocks;
    ASSERT_DOUBLE_EQ(reuse_ceiling(source, block_size).value_or(-1), naive(10'000)) << seed;
    const std::int64_t enough = curve.blocks_for(1);
    ASSERT_DOUBLE_EQ(naive(enough), curve.ceiling()) << seed;
    ASSERT_LT(naive(enough - 1), curve.ceiling()) << seed;
  }
}

TEST(ReuseCeiling, OfSyntheticTrafficFollowsFromItsLengths) {
  EXPECT_EQ(reuse_ceiling(workload::SyntheticRequests{100, 5, 0, 4}, 16), 0.0);
  EXPECT_EQ(reuse_ceiling(workload::SyntheticRequests{100, 5, 40, 4}, 16), 3 * 32 / 400.0);
  // Prompts of 32, 80 and 128 tokens. The last token of an output has no KV, so its block is lost.
  EXPECT_EQ(reuse_ceiling(workload::SyntheticSessions{32, 16, 3, 0, 0, 16, 0, 2}, 16),
            (32 + 80) / 240.0);
}

TEST(ReuseCeiling, IsUnknownWithoutIds) {
  EXPECT_EQ(reuse_ceiling(source_of("time,isl,osl\n0,50,1\n1,50,1\n"), 16), std::nullopt);
}

}  // namespace
}  // namespace servecast::study
