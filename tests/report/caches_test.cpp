// Eviction policies and KV events, in whole runs.

#include <gtest/gtest.h>

#include <bit>
#include <map>
#include <nlohmann/json.hpp>
#include <set>

#include "cluster/foresight.h"
#include "report/kv_events.h"
#include "report/random_fleet.h"
#include "report/record_run.h"
#include "report/twins.h"
#include "support/dice.h"
#include "support/naive_caches.h"
#include "timing/simple_timers.h"

namespace servecast::report {
namespace {

using testing::Dice;
using testing::NaiveBlockPool;
using testing::NaiveRadixCache;
using testing::RandomScenario;
using workload::PrefixTree;
using workload::TokenRuns;

/// Has two sessions in three pin their blocks, for a few passes or for many.
class WithPins final : public workload::Workload {
 public:
  WithPins(const workload::Traffic& traffic, PrefixTree& tree)
      : plain_(workload::make_workload(traffic, tree)) {}

  Time next_arrival() const override { return plain_->next_arrival(); }
  workload::Request take_arrival() override {
    workload::Request request = plain_->take_arrival();
    request.cache_pin = from_ms(std::array{0, 40, 400}[request.session % 3]);
    return request;
  }
  void on_outcome(const workload::Outcome& outcome) override { plain_->on_outcome(outcome); }
  std::int64_t planned_requests() const override { return plain_->planned_requests(); }
  workload::Identity identity(std::uint32_t session, std::uint32_t turn) const override {
    return plain_->identity(session, turn);
  }

 private:
  std::unique_ptr<Workload> plain_;
};

/// Runs it with pins; and for `belady`, a first time under `lru` on the usual caches.
RunRecord run_pinned(RandomScenario scenario, std::vector<cluster::Observer*> observers = {}) {
  std::optional<cluster::Foresight> foresight;
  if (cluster::lacks_future(scenario.deployment)) {
    cluster::Deployment first = cluster::without_belady(scenario.deployment);
    first.machinery = {};
    PrefixTree tree;
    WithPins clients(scenario.traffic, tree);
    cluster::VisitLog log;
    record_run(first, tree, clients, {.cap = scenario.cap, .observers = {&log}});
    observers.push_back(&foresight.emplace(log, scenario.deployment));
  }
  PrefixTree tree;
  WithPins clients(scenario.traffic, tree);
  RunRecord record =
      record_run(scenario.deployment, tree, clients, {.cap = scenario.cap, .observers = observers});
  if (scenario.cap == kNever) {
    EXPECT_EQ(tree.size(), 0) << "prompts outlive the run";
  }
  return record;
}

RandomScenario draw_with_policies(std::uint64_t seed) {
  RandomScenario scenario = testing::draw_scenario(seed);
  Dice dice(~seed);
  for (cluster::PoolSettings* pool : {&scenario.deployment.serving, &scenario.deployment.first()})
    pool->engine.eviction = {dice.one_of({EvictionPolicy::kLfu, EvictionPolicy::kMultiLru,
                                          EvictionPolicy::kPriority, EvictionPolicy::kBelady}),
                             dice.one_of({30, 200, 100'000})};
  return scenario;
}

TEST(RandomScenarios, EvictionPoliciesEqualTheirPlainTwins) {
  std::uint64_t unlike_lru = 0;
  const std::uint64_t count = testing::for_each_seed(500, [&](std::uint64_t seed) {
    RandomScenario scenario = draw_with_policies(seed);
    const RunRecord fast = run_pinned(scenario);
    scenario.deployment.machinery = {false, NaiveBlockPool::make, NaiveRadixCache::make};
    const RunRecord plain = run_pinned(scenario);
    EXPECT_TRUE(fast.requests == plain.requests);
    EXPECT_TRUE(fast.handoffs == plain.handoffs);
    EXPECT_TRUE(fast.setbacks == plain.setbacks);
    if (fast.requests != run_pinned(testing::draw_scenario(seed)).requests) ++unlike_lru;
  });
  EXPECT_GE(unlike_lru, count / 10) << "the policy no longer matters in the scenarios";
}

/// A prompt's blocks, each a node of a binary tree: the children of `n` are `2n` and `2n + 1`.
using Prompt = std::vector<unsigned>;

/// The most blocks that any choice of evictions could hit, trying every set that could be kept.
int most_hits(const std::vector<Prompt>& prompts, int capacity) {
  std::map<unsigned, int> hits_by_set = {{0, 0}};
  for (const Prompt& prompt : prompts) {
    unsigned needed = 0;
    for (const unsigned block : prompt) needed |= 1U << block;
    std::map<unsigned, int> next;
    for (auto [cached, hits] : hits_by_set) {
      for (std::size_t i = 0; i < prompt.size() && (cached >> prompt[i] & 1U) != 0; ++i) ++hits;
      const unsigned others = cached & ~needed;
      const int room = std::min(capacity - std::popcount(needed), std::popcount(others));
      for (unsigned kept = others;; kept = (kept - 1) & others) {
        if (std::popcount(kept) == room) next[kept | needed] = std::max(next[kept | needed], hits);
        if (kept == 0) break;
      }
    }
    hits_by_set = std::move(next);
  }
  return std::ranges::max(hits_by_set | std::views::values);
}

TEST(Belady, HitsAsMuchAsAnyEvictionCouldWhenRequestsRunOneAtATime) {
  constexpr Tokens kBlock = 4;
  testing::for_each_seed(40, [](std::uint64_t seed) {
    Dice dice(seed);
    const auto trace = std::make_shared<workload::Trace>();
    trace->block_size = kBlock;
    std::vector<Prompt> prompts(25);
    for (Prompt& prompt : prompts) {
      trace->sessions.push_back({0, static_cast<std::uint32_t>(trace->turns.size()), 1});
      const int blocks = dice.between(1, 3);
      std::vector<std::uint64_t> ids;
      for (unsigned node = 1; std::ssize(prompt) < blocks; prompt.push_back(node))
        ids.push_back(node = 2 * node + dice.between(0, 1));
      ids.push_back(0);
      trace->turns.push_back({.first_id = trace->ids.append(ids),
                              .input_tokens = blocks * kBlock + 1,
                              .output_tokens = 1,
                              .has_block_ids = true});
    }
    // The last token of a prompt takes a block, which is never cached.
    const int capacity = dice.between(3, 7);
    const RunRecord record = run_pinned(
        {.deployment = {.serving = {.engine = {.block_size = kBlock,
                                               .blocks = capacity + 1,
                                               .eviction = {EvictionPolicy::kBelady}},
                                    .make_timer = [] { return timing::make_fixed_timer(2, 1); }}},
         .traffic = {trace, workload::Concurrency{1}}});
    int hits = 0;
    for (const RequestRecord& request : record.requests) hits += request.first_reuse / kBlock;
    EXPECT_EQ(hits, most_hits(prompts, capacity));
  });
}

TEST(BlockHashes, FollowDynamosRecipe) {
  PrefixTree tree;
  const std::vector<std::uint64_t> tokens = {1, 2, 3, 4, 5, 6, 7, 8};
  const auto add = [&](workload::Path path, Tokens count) {
    return tree.extend(
        path, {std::span(tokens).subspan(path.length), 1, count, TokenRuns::Alphabet::kTokenIds});
  };
  const workload::Path path = add(add({}, 5), 3);  // the second block spans two edges
  const std::vector<kv::BlockHash> expected = {{14643705804678351452U, 14643705804678351452U},
                                               {4945711292740353085U, 16777012769546811212U}};
  EXPECT_EQ(kv::BlockHasher(tree, 4).hashes({path.edge, 0, 2}), expected);
}

TEST(BlockHashes, DependOnContentAndNotOnEdges) {
  PrefixTree tree;
  kv::BlockHasher hasher(tree, 4);
  const auto last_hash_of = [&](workload::Path path) {
    const std::uint64_t hash = hasher.hashes({path.edge, 2, 3}).front().block;
    tree.release(path.edge);  // so that the next path takes the same edge id
    return hash;
  };
  const std::vector<std::uint64_t> wide = {7, UINT64_MAX, UINT64_MAX};
  const std::uint64_t shared = last_hash_of(tree.extend({}, {wide, 6, 12}));
  const workload::Path half = tree.extend({}, {wide, 3, 3});
  EXPECT_EQ(last_hash_of(tree.extend(half, {wide, 3, 9})), shared);
  EXPECT_NE(last_hash_of(tree.extend({}, {wide, 5, 12})), shared);
  const std::uint64_t unshared = last_hash_of(tree.extend_private({}, 12));
  EXPECT_NE(last_hash_of(tree.extend_private({}, 12)), unshared);
}

using Hashes = std::set<std::uint64_t>;
using RankName = std::tuple<std::string, int, int>;

/// Notes what each naive cache holds whenever one of its passes ends.
class Inspector final : public cluster::Observer {
 public:
  /// Makes caches that the inspector can see into, each just after `listen` has named its rank.
  template <typename Naive, typename Cache>
  static std::unique_ptr<Cache> make(PrefixTree& tree, const kv::CacheSettings& settings) {
    auto cache = std::make_unique<Naive>(tree, settings);
    *next_reader = [&naive = *cache,
                    hasher = kv::BlockHasher(tree, settings.block_size)]() mutable {
      Hashes hashes;
      for (const kv::BlockRange& block : naive.contents())
        hashes.insert(hasher.hashes(block).front().block);
      return hashes;
    };
    return cache;
  }

  kv::Listener* listen(const cluster::Rank& rank, kv::Tier tier) override {
    if (tier == kv::Tier::kGpu) next_reader = &readers_[name_of(rank)];
    return nullptr;
  }
  void on_pass_end(const cluster::Rank& rank, const engine::Pass& /*pass*/, FineTime end,
                   FineTime /*received*/) override {
    contents[name_of(rank)][coarse(end)] = readers_[name_of(rank)]();
  }
  void on_worker(const cluster::WorkerChange& change) override {
    for (auto& [rank, snapshots] : contents) {
      if (change.stops() &&
          rank == name_of({change.role,
                           {change.worker, static_cast<std::uint16_t>(std::get<2>(rank))}}))
        snapshots[change.at] = {};
    }
  }

  std::map<RankName, std::map<Time, Hashes>> contents;

 private:
  static RankName name_of(const cluster::Rank& rank) {
    return {std::array{"aggregated", "prefill", "decode"}[static_cast<std::size_t>(rank.role)],
            rank.target.worker, rank.target.dp_rank};
  }

  static inline std::function<Hashes()>* next_reader = nullptr;
  std::map<RankName, std::function<Hashes()>> readers_;
};

/// What no pass published is stamped with the end of time.
std::string events_of(const RandomScenario& scenario, std::vector<cluster::Observer*> observers) {
  std::string text;
  const Sink sink = [&](std::string_view piece) { text += piece; };
  const decltype(Prediction::identity) identity = [](std::uint32_t session, std::uint32_t) {
    return workload::Identity{.session = std::to_string(session)};
  };
  KvEventWriter writer(scenario.deployment, identity, sink);
  observers.push_back(&writer);
  run_pinned(scenario, observers);
  writer.finish(Time(from_ms(kMaxRunMs)));
  return text;
}

void replay(const nlohmann::json& data, Hashes& cache) {
  if (data.contains("stored")) {
    for (const auto& block : data["stored"]["blocks"])
      EXPECT_TRUE(cache.insert(block["block_hash"].get<std::uint64_t>()).second);
  } else if (data.contains("cleared")) {
    cache.clear();
  } else {
    for (const auto& hash : data["removed"]["block_hashes"])
      EXPECT_EQ(cache.erase(hash.get<std::uint64_t>()), 1);
  }
}

std::map<RankName, std::vector<nlohmann::json>> gpu_events_by_rank(const std::string& text) {
  std::map<RankName, std::vector<nlohmann::json>> events;
  for (const auto line : std::views::split(text, '\n')) {
    if (line.empty()) continue;
    const auto event = nlohmann::json::parse(line.begin(), line.end());
    if (!event.contains("tier"))
      events[RankName(event["role"], event["worker_id"], event["dp_rank"])].push_back(event);
  }
  return events;
}

TEST(RandomScenarios, ReplayingKvEventsRebuildsEachCache) {
  std::uint64_t removals = 0;
  const std::uint64_t count = testing::for_each_seed(60, [&](std::uint64_t seed) {
    RandomScenario scenario =
        seed % 2 == 0 ? testing::draw_scenario(seed) : draw_with_policies(seed);
    if (seed % 4 == 0) scenario = testing::with_random_fleet(scenario, seed);
    scenario.deployment.machinery = {.fast_forward = false};
    const std::string text = events_of(scenario, {});
    scenario.deployment.machinery = {false, Inspector::make<NaiveBlockPool, kv::BlockPool>,
                                     Inspector::make<NaiveRadixCache, kv::RadixCache>};
    Inspector inspector;
    EXPECT_TRUE(events_of(scenario, {&inspector}) == text);

    auto events = gpu_events_by_rank(text);
    for (const auto& [rank, snapshots] : inspector.contents) {
      Hashes cache;
      auto next = events[rank].begin();
      for (const auto& [time, held] : snapshots) {
        for (; next != events[rank].end() && Time(from_ms((*next)["at_ms"])) <= time; ++next) {
          replay((*next)["data"], cache);
          removals += (*next)["data"].count("removed");
        }
        ASSERT_TRUE(cache == held) << "at " << to_ms(time) << " ms";
      }
    }
  });
  EXPECT_GE(removals, count) << "the scenarios no longer evict";
}

}  // namespace
}  // namespace servecast::report
