#include "perfdata/grid.h"

#include <gtest/gtest.h>

#include <cmath>

namespace servecast::perfdata {
namespace {

const Lookup kByFirstAxis{[](const Position& at) { return at[0] / 100; }};
const Lookup kByArea{[](const Position& at) { return at[0] * at[1]; }};

TEST(Curve, IsLinearBetweenRowsAndKeepsWhatIsKnownOfThem) {
  const Grid grid({{{10}, 1, 500}, {{20}, 3, 0, 1, true}}, 1, kByFirstAxis);
  EXPECT_DOUBLE_EQ(grid.at({10}).ms, 1);
  const Cost middle = grid.at({15});
  EXPECT_DOUBLE_EQ(middle.ms, 2);
  EXPECT_DOUBLE_EQ(middle.borrowed_ms, 1.5);
  EXPECT_DOUBLE_EQ(middle.powered_ms, 0.5);
  EXPECT_DOUBLE_EQ(middle.energy_wms, 250);
}

TEST(Curve, KeepsItsFloorBelowAndItsMedianShareOfLightBeyond) {
  Lookup lookup = kByFirstAxis;
  lookup.tail = 3;
  const Grid grid({{{10}, 1}, {{100}, 2}, {{200}, 6}, {{400}, 40}}, 1, lookup);
  EXPECT_DOUBLE_EQ(grid.at({1}).ms, 1);
  EXPECT_DOUBLE_EQ(grid.at({1000}).ms, 30);
}

TEST(Curve, DisbelievesRowsThatBeatLight) {
  Lookup lookup = kByFirstAxis;
  lookup.raises_to_least = true;
  EXPECT_DOUBLE_EQ(Grid({{{1000}, 1}}, 1, lookup).at({1000}).ms, 10);
}

TEST(Grid, BlendsRootsAlongASquareAxis) {
  Lookup lookup = kByArea;
  lookup.square_axis = 1;
  const Grid grid({{{1, 10}, 100}, {{1, 30}, 900}, {{3, 10}, 300}, {{3, 30}, 2700}}, 2, lookup);
  EXPECT_DOUBLE_EQ(grid.at({1, 20}).ms, 400);
  EXPECT_DOUBLE_EQ(grid.at({2, 20}).ms, 800);
}

TEST(Grid, ScalesTheSideThatARaggedCornerHas) {
  const Grid grid({{{2, 10}, 5}, {{2, 30}, 7}, {{4, 10}, 100}}, 2, kByArea);
  EXPECT_DOUBLE_EQ(grid.at({3, 30}).ms, 10.5);
}

TEST(Grid, HoldsTheNearestRowsShareOfLightOutsideIt) {
  std::vector<Row> rows;
  for (std::uint32_t a = 1; a <= 8; a *= 2)
    for (std::uint32_t b = 1; b <= 8; b *= 2)
      rows.push_back({{a, b}, a < 2 || b < 2 ? 99.0 : 2.0 * a * b});
  EXPECT_NEAR(Grid(rows, 2, kByArea).at({64, 32}).ms, 2 * 64 * 32, 1e-6);
}

}  // namespace
}  // namespace servecast::perfdata
