#include <gtest/gtest.h>
#include <unistd.h>

#include <csignal>
#include <tuple>

#include "base/random.h"
#include "live/events/batch.h"
#include "live/events/publisher.h"
#include "live/events/subscriber.h"
#include "live/observe/tally.h"

namespace servecast::live::events {
namespace {

Batch batch_of_each_kind() {
  return {.unix_seconds = 1798200358.25,
          .events = {{.kind = Event::Kind::kStored,
                      .hashes = {UINT64_MAX, 7},
                      .parent = 5,
                      .tokens = {1, 2, UINT32_MAX, 4},
                      .block_size = 2,
                      .session = "s"},
                     {.kind = Event::Kind::kRemoved, .hashes = {7}, .tier = kv::Tier::kHost},
                     {.kind = Event::Kind::kCleared}},
          .dp_rank = 3};
}

TEST(KvBatch, IsReadAsItWasWritten) {
  EXPECT_EQ(decode(encode(batch_of_each_kind())), batch_of_each_kind());
}

TEST(KvBatch, NoPartOfOneIsABatch) {
  const std::string whole = encode(batch_of_each_kind());
  for (std::size_t size = 0; size < whole.size(); ++size)
    EXPECT_FALSE(decode(whole.substr(0, size)));
  EXPECT_FALSE(decode(whole + '\0'));
  EXPECT_FALSE(decode("\xdd\xff\xff\xff\xff"));        // a list that claims four billion items
  EXPECT_FALSE(decode(std::string(100'000, '\x91')));  // lists within lists
}

TEST(KvBatch, ADamagedStoreHasWholeBlocksOfTokensOrNone) {
  RandomStream random(1, "damage");
  for (int round = 0; round < 5000; ++round) {
    std::string bytes = encode(batch_of_each_kind());
    bytes[random.below(bytes.size())] = static_cast<char>(random.bits());
    const Batch batch = decode(bytes).value_or(Batch{});
    for (const Event& event : batch.events)
      ASSERT_TRUE(event.tokens.empty() ||
                  event.tokens.size() == event.hashes.size() * event.block_size);
  }
}

TEST(KvBatch, TakesTheFirstOfEachOfEaglesPairsOfTokens) {
  // [1, [["BlockStored", [9], nil, [[5, 6], [6, 7]], 2]]]
  const std::optional<Batch> batch = decode(
      "\x92\x01\x91\x95\xab"
      "BlockStored\x91\x09\xc0\x92\x92\x05\x06\x92\x06\x07\x02");
  EXPECT_EQ(batch.value_or(Batch{}).events.at(0).tokens, (std::vector<std::uint32_t>{5, 6}));
}

TEST(KvSockets, GoOnThroughSignals) {
  Loop loop;
  Publisher publisher(loop, {.source = {"tcp://127.0.0.1:0"}});
  const Batch batch = batch_of_each_kind();
  Timer next(loop, [&] { publisher.publish(batch); });
  next.every(std::chrono::microseconds(50));
  int received = 0;
  const Subscriber subscriber(loop, publisher.source(),
                              {.on_batch =
                                   [&](std::uint64_t /*number*/, const Batch& /*batch*/) {
                                     if (++received == 1000) loop.stop();
                                   },
                               .on_reset = [] {}});
  std::ignore = std::signal(SIGALRM, [](int /*signal*/) {});
  ualarm(100, 100);
  EXPECT_NO_THROW(loop.run());
  ualarm(0, 0);
  EXPECT_EQ(subscriber.counts().lost, 0);
}

TEST(Tally, StaysSmallUnderEndlessSessionsAndLosesNoBlock) {
  constexpr std::uint64_t kSessions = 3 * observe::Tally::kMostSessions;
  observe::Tally tally;
  for (std::uint64_t n = 1; n <= kSessions; ++n)
    tally.add(
        0, {.events = {{.kind = Event::Kind::kStored, .hashes = {n}, .session = std::to_string(n)},
                       {.kind = Event::Kind::kRemoved, .hashes = {n - 1}}}});
  EXPECT_LE(tally.sessions.size(), observe::Tally::kMostSessions);
  EXPECT_EQ(tally.sessions.at(std::to_string(kSessions)).held, 1);
  EXPECT_EQ(tally.other_sessions.stored + tally.sessions.size(), kSessions);
  EXPECT_EQ(tally.total().held, 1);
}

}  // namespace
}  // namespace servecast::live::events
