#include "io/written_numbers.h"

#include <gtest/gtest.h>

#include <optional>
#include <string_view>

namespace servecast::io {
namespace {

using std::string_view_literals::operator""sv;

TEST(WrittenNumbers, ThousandsThatCannotBeDecimalsAreRead) {
  for (const char separator : {',', ';'}) {
    for (const std::string_view text : {"1,061.5", "1.061,5", "1 061,5", "1\u202F061.5"})
      EXPECT_EQ(WrittenNumbers(separator).measure(text), 1061.5) << text;
    for (const std::string_view text : {"1,200,300.0", "1.200.300,00", "1\u00A0200\u00A0300"})
      EXPECT_EQ(WrittenNumbers(separator).count(text), 1'200'300) << text;
    for (const std::string_view text : {"1,06.5", "1.061.5", "1 06", "1,061,5", "1,061.5 ms"})
      EXPECT_EQ(WrittenNumbers(separator).measure(text), std::nullopt) << text;
  }
}

TEST(WrittenNumbers, OnlyADecimalCommaCastsDoubtOnLaterPoints) {
  WrittenNumbers numbers(',');
  numbers.measure("1,061.5"sv);
  EXPECT_EQ(numbers.measure("1.250"sv), 1.25);
  numbers.measure("1.061,5"sv);
  EXPECT_EQ(numbers.measure("1.250"sv), std::nullopt);
}

}  // namespace
}  // namespace servecast::io
