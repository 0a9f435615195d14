// A seed that is refused would leave its reader's depths unfuzzed. Those named `bad-*` once caused
// a fault, and must be refused.

#include <gtest/gtest.h>

#include <filesystem>
#include <fstream>
#include <sstream>

#include "base/error.h"
#include "fuzz/targets.h"

namespace servecast::fuzz {
namespace {

class Seeds : public ::testing::TestWithParam<Target> {};

TEST_P(Seeds, AreReadOrRefusedAsTheirNamesSay) {
  int count = 0;
  for (const auto& file :
       std::filesystem::directory_iterator(SERVECAST_SEEDS + std::string(GetParam().name))) {
    SCOPED_TRACE(file.path().string());
    std::ostringstream seed;
    seed << std::ifstream(file.path()).rdbuf();
    if (file.path().filename().string().starts_with("bad-")) {
      EXPECT_FALSE(accepts(GetParam(), seed.str()));
    } else {
      EXPECT_NO_THROW(GetParam().read(seed.str()));
    }
    ++count;
  }
  EXPECT_GT(count, 0);
}

INSTANTIATE_TEST_SUITE_P(Fuzz, Seeds, ::testing::ValuesIn(kTargets),
                         [](const auto& tested) { return std::string(tested.param.name); });

}  // namespace
}  // namespace servecast::fuzz
