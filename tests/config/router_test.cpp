#include "config/router.h"

#include <gtest/gtest.h>

#include "config/load.h"

namespace servecast::config {
namespace {

TEST(RouterKeys, StartAsTheSchemasDefaults) {
  const Scenario scenario = load_scenario({.text = "engine: {model: m, hardware: h}"});
  EXPECT_TRUE(scenario.router == Router{});
}

}  // namespace
}  // namespace servecast::config
