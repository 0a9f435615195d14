#include "io/plain_json.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cstdint>
#include <random>
#include <string>
#include <string_view>
#include <vector>

#include "io/json_rows.h"

namespace servecast::io {
namespace {

std::string spelled_out(const Row& row) {
  std::string text;
  for (const Field& field : row.fields) {
    text.append(field.name).append(std::to_string(field.value.index())).append(quote(field.value));
    for (const Cell& item : row.items(field)) text.append(" ").append(quote(item));
    text += field.is_list ? "]" : ";";
  }
  return text;
}

TEST(PlainJson, ReadsRowsAsProgramsWriteThem) {
  Row row;
  ASSERT_TRUE(
      read_plain_object("{\"t\": 0.25, \"s\":\"a b\",\"ids\": [0, 10,7],\"no\":[]}\r", row));
  EXPECT_EQ(spelled_out(row), R"(t30.25;s4"a b";ids5[0, 10,7] 0 10 7]no5[]])");
  std::vector<std::uint64_t> numbers;
  ASSERT_TRUE(read_plain_list(" 3, 9999999999999999999]", numbers));
  EXPECT_THAT(numbers, ::testing::ElementsAre(3, 9999999999999999999U));
  for (const char* list : {"", "1", "1,]", "01]", "-1]", "1]]", "1 2]", "18446744073709551616]"})
    EXPECT_FALSE(read_plain_list(list, numbers)) << list;
}

TEST(PlainJson, AgreesWithSimdjsonOnAllThatItAccepts) {
  constexpr std::string_view kLetters = "{}[]\",:. 0019-eE\\\t\r\x7F\xC3n";
  std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed)
  NestedRow twin;
  int accepted = 0;
  for (int trial = 0; trial < 20'000; ++trial) {
    std::string text = R"({"t": 10.75, "id":"a1","n":1844674407370955161, "ids": [0, 105,7]})";
    for (int edit = 0; edit <= trial % 3; ++edit)
      text.replace(random() % text.size(), random() % 3, random() % 2,
                   kLetters[random() % kLetters.size()]);
    Row row;
    if (!read_plain_object(text, row)) continue;
    ++accepted;
    // A leading tab is not plain.
    const std::string indented = "\t" + text;
    ASSERT_TRUE(twin.parse(Verbatim{indented})) << text;
    ASSERT_EQ(spelled_out(row), spelled_out(twin.row())) << text;
  }
  EXPECT_GT(accepted, 2000);
}

}  // namespace
}  // namespace servecast::io
