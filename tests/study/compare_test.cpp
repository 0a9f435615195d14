#include "study/compare/compare.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <filesystem>
#include <fstream>
#include <string>

#include "base/error.h"
#include "study/compare/files.h"

namespace servecast::study {
namespace {

using ::testing::HasSubstr;
using ::testing::ThrowsMessage;

bool is_noise(const Figure& before, const Figure& after) {
  const std::optional<Change> change = change_between(before, after);
  EXPECT_TRUE(change.has_value());
  return change && change->is_within_noise;
}

TEST(Change, IsNoiseIfAnotherSeedReversesIt) {
  const Figure before{100, {100, 100}};
  EXPECT_FALSE(is_noise(before, {90, {95, 99}}));
  EXPECT_TRUE(is_noise(before, {90, {95, 101}}));
}

TEST(Change, IsJudgedInPairsHoweverFarSeedsMoveBoth) {
  const Figure before{1450, {2148, 1864, 3754, 1773}};
  EXPECT_FALSE(is_noise(before, {784, {726, 804, 1307, 745}}));
  EXPECT_TRUE(is_noise(before, {784, {2147, 1863, 3753, 1772}}));
}

TEST(Change, LeavesOutASeedThatFailed) {
  EXPECT_FALSE(is_noise({100, {50, 100}}, {90, {std::nullopt, 91}}));
}

class SavedComparison : public ::testing::Test {
 protected:
  void TearDown() override { std::filesystem::remove_all(folder); }

  const std::string folder = ::testing::TempDir() + "servecast-saved-comparison";
};

TEST_F(SavedComparison, OpensAsItWasSaved) {
  const Comparison made = compare({.common = {.flags = {{"model", "Qwen/Qwen3-8B"},
                                                        {"hardware", "h100"},
                                                        {"rate", "9"},
                                                        {"requests", "9"},
                                                        {"slo", "p99_ttft<1ms"}}},
                                   .vary = {"tp=1,2,3"}});
  io::OutputFolder output(folder, /*overwrite=*/true);
  save(made, output);

  const Comparison opened = open_comparison(folder);
  EXPECT_EQ(comparison_json(opened, false), comparison_json(made, false));
  EXPECT_TRUE(opened.variants[1].plan);
  EXPECT_TRUE(opened.variants[2].failure);
}

TEST_F(SavedComparison, SaysWhatIsWrongWithIt) {
  std::filesystem::create_directories(folder);
  for (const auto& [text, message] :
       {std::pair{R"({"format_version": 2})", "upgrade servecast"},
        std::pair{R"({"baseline": 1, "variants": [{}]})", "its baseline is none"},
        std::pair{R"({"baseline": 0, "variants": [7]})", "lacks its configuration"},
        std::pair{R"({"baseline": 0, "vari)", "JSON object (parse error at line 1, column 22"}}) {
    std::ofstream(folder + "/comparison.json") << text;
    EXPECT_THAT([&] { open_comparison(folder); }, ThrowsMessage<Error>(HasSubstr(message)));
  }
}

}  // namespace
}  // namespace servecast::study
