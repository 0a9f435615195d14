#include "base/crew.h"

#include <gtest/gtest.h>

#include <stdexcept>
#include <string>
#include <vector>

namespace servecast {
namespace {

TEST(Crew, DoesEachTaskOnceARound) {
  std::vector<int> done(3);
  Crew crew(done.size(), [&](std::size_t task) { ++done[task]; });
  for (int round = 1; round <= 500; ++round) {
    if (round % 5 == 0) {
      crew.run_alone();
    } else {
      crew.run();
    }
    ASSERT_EQ(done, std::vector(3, round));
  }
}

TEST(Crew, ThrowsWhatItsFirstFailingTaskThrew) {
  Crew crew(3, [](std::size_t task) {
    if (task > 0) throw std::runtime_error(std::to_string(task));
  });
  try {
    crew.run();
    FAIL();
  } catch (const std::runtime_error& error) {
    EXPECT_STREQ(error.what(), "1");
  }
}

}  // namespace
}  // namespace servecast
