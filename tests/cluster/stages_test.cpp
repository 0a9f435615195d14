#include <gmock/gmock.h>

#include <vector>

#include "cluster/detokenizer.h"
#include "cluster/encoders.h"
#include "cluster/lanes.h"

namespace servecast::cluster {
namespace {

using ::testing::ElementsAre;

Time at(double ms) { return Time(from_ms(ms)); }
auto each(double ms) {
  return [ms](std::int64_t size) { return ms * size; };
}

/// When each of the requests, which arrive at the given times, comes out of `stages`.
template <typename Stages, typename Submit, typename IdOf>
std::vector<double> run(Stages& stages, const std::vector<double>& arrivals_ms, Submit submit,
                        IdOf id_of) {
  std::vector<double> ends_ms(arrivals_ms.size());
  for (workload::RequestId id = 0;;) {
    const Time arrival = id < arrivals_ms.size() ? at(arrivals_ms[id]) : kNever;
    const Time now = std::min(stages.next_event(), arrival);
    if (now == kNever) return ends_ms;
    while (const auto done = stages.advance(now)) ends_ms[id_of(*done)] = to_ms(now);
    for (; id < arrivals_ms.size() && at(arrivals_ms[id]) == now; ++id) submit(id, now);
    stages.start_batches(now);
  }
}

std::vector<double> through(std::vector<StageSettings> row,
                            const std::vector<double>& arrivals_ms) {
  Lanes lanes(std::move(row), 1);
  return run(
      lanes, arrivals_ms,
      [&](workload::RequestId id, Time now) { lanes.enter(0, 0, {id, 1}, now); },
      [](const Lanes::Passage& passage) { return passage.job.id; });
}

std::vector<double> encode(const EncoderSettings& settings,
                           const std::vector<double>& arrivals_ms) {
  Encoders encoders(settings);
  return run(
      encoders, arrivals_ms,
      [&](workload::RequestId id, Time now) { encoders.submit({.id = id}, now); },
      [](const workload::Request& request) { return request.id; });
}

TEST(Stage, ServersShareOneQueue) {
  EXPECT_THAT(through({{.servers = 2, .service_ms = each(10)}}, {0, 1, 2, 30}),
              ElementsAre(10, 11, 20, 40));
}

TEST(Stage, JobsCrossTheRowInOrder) {
  EXPECT_THAT(through({{.servers = 2, .service_ms = each(4)}, {.service_ms = each(3)}}, {0, 0}),
              ElementsAre(7, 10));
}

TEST(Stage, ABatchTakesWhatWaitsAndWaitsForNoMore) {
  EXPECT_THAT(through({{.batch = 2, .service_ms = each(5)}}, {0, 0, 0, 1, 40}),
              ElementsAre(10, 10, 20, 20, 45));
}

TEST(Stage, AJobSlowsOnlyWhileItShares) {
  EXPECT_THAT(through({{.servers = 2, .service_ms = each(4), .slowdown = {1, 1.5}}}, {0, 1}),
              ElementsAre(5.5, 6.5));
}

TEST(Stage, DutyLimitsThroughputAndNotLatency) {
  EXPECT_THAT(through({{.service_ms = each(8), .duty = 0.8}}, {0, 0, 0}), ElementsAre(8, 18, 28));
}

TEST(Encoders, ARequestWaitsForTheLastOfItsImages) {
  const EncoderSettings three_on_two{
      .replicas = 2, .images = {.count = 3, .encode_ms = each(10)}, .transfer_ms = 1};
  EXPECT_THAT(encode(three_on_two, {0, 0}), ElementsAre(22, 32));
}

TEST(Encoders, ACachedImageIsOnlySent) {
  EncoderSettings one_image{.images = {.pool = 1, .cached = 1, .encode_ms = each(10)},
                            .transfer_ms = 1};
  EXPECT_THAT(encode(one_image, {0, 5, 50}), ElementsAre(11, 21, 51));
  one_image.images.cached = 0;
  EXPECT_THAT(encode(one_image, {0, 5, 50}), ElementsAre(11, 21, 61));
}

TEST(EmbeddingCache, EvictsTheImageUsedLongestAgo) {
  EmbeddingCache cache(2);
  for (const std::uint64_t image : {1, 2, 1, 3}) cache.use(image);
  EXPECT_TRUE(cache.holds(1));
  EXPECT_FALSE(cache.holds(2));
}

TEST(VisionTower, EncodesAnImageInThePassThatReachesIt) {
  VisionTower tower({.count = 3, .tokens = 10, .encode_ms = each(1)});
  tower.expect({.prompt_tokens = 50});
  std::vector<double> added_ms;
  for (const timing::Chunk chunk : {timing::Chunk{0, 20}, {20, 31}, {31, 40}, {40, 50}}) {
    engine::Pass pass;
    pass.add_chunk(0, chunk.start, chunk.end);
    added_ms.push_back(to_ms(tower.encode(pass)));
  }
  EXPECT_THAT(added_ms, ElementsAre(0, 2, 0, 1));
}

TEST(Detokenizer, ServersShareAPassAndPassesQueue) {
  Detokenizer detokenizer({.servers = 2, .base_ms = 1, .per_output_ms = 2});
  EXPECT_EQ(coarse(detokenizer.deliver(at(10), 5)), at(17));
  EXPECT_EQ(coarse(detokenizer.deliver(at(12), 1)), at(20));
}

TEST(Detokenizer, ATokenLostToARetractionCostsNothing) {
  Detokenizer detokenizer({.per_output_ms = 1});
  detokenizer.deliver(engine::Pass{.emitted = {{0, 1}, {1, 1}}, .joined = {0, 1}}, at(0));
  EXPECT_EQ(coarse(detokenizer.deliver(engine::Pass{.left = {1}, .steady = 2}, at(10))), at(11));
}

TEST(Detokenizer, AStretchQueuesUntilItsPassesOutlastTheServers) {
  Detokenizer detokenizer({.base_ms = 4});
  // Passes end at 1, 3, 6, 10, 15, 21, 28 and 36.
  const Stretch made{at(0), {from_ms(1), from_ms(1)}, 8};
  std::vector<double> seen_ms;
  for (const Stretch& part : detokenizer.deliver(made, 1))
    for (int pass = 1; pass <= part.passes; ++pass)
      seen_ms.push_back(to_ms(coarse(part.start + part.ramp.sum(pass))));
  EXPECT_THAT(seen_ms, ElementsAre(5, 9, 13, 17, 21, 25, 32, 40));
  EXPECT_EQ(coarse(detokenizer.done_at()), at(40));
}

}  // namespace
}  // namespace servecast::cluster
