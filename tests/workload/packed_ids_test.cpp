#include "workload/packed_ids.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <cstdint>
#include <numeric>
#include <random>
#include <span>
#include <utility>
#include <vector>

namespace servecast::workload {
namespace {

TEST(PackedIds, GiveBackAnyStartOfAnyList) {
  std::mt19937_64 random(1);  // NOLINT(bugprone-random-generator-seed)
  PackedIds packed;
  std::vector<std::pair<PackedIds::Place, std::vector<std::uint64_t>>> lists;
  for (int list = 0; list < 300; ++list) {
    std::vector<std::uint64_t> ids(random() % 100);
    // Runs of every width, some of which wrap round.
    for (std::uint64_t last = UINT64_MAX - 3; std::uint64_t& id : ids)
      id = last = random() % (1 + list % 60) == 0 ? random() >> (random() % 64) : last + 1;
    lists.emplace_back(packed.append(ids), ids);
  }
  std::vector<std::uint64_t> storage;
  for (const auto& [place, ids] : lists)
    for (const std::size_t count : {ids.size(), ids.size() / 2})
      ASSERT_TRUE(
          std::ranges::equal(packed.read(place, count, storage), std::span(ids).first(count)));
}

TEST(PackedIds, KeepARunInAFewBytes) {
  std::vector<std::uint64_t> ids(64);
  std::iota(ids.begin(), ids.end(), 100'000);
  PackedIds packed;
  packed.append(ids);
  EXPECT_EQ(packed.append({}), 8);
}

}  // namespace
}  // namespace servecast::workload
