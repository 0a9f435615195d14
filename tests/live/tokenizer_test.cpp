#include "live/serve/tokenizer.h"

#include <gtest/gtest.h>

#include <array>

#include "base/random.h"

namespace servecast::live::serve {
namespace {

using Pieces = std::vector<std::string_view>;

Pieces pieces_of(std::string_view text) {
  Pieces pieces;
  for (; !text.empty(); text.remove_prefix(pieces.back().size()))
    pieces.push_back(first_token(text));
  return pieces;
}

TEST(Tokenizer, CutsAtWordsNumbersMarksAndWideCharacters) {
  EXPECT_EQ(
      pieces_of("It's 12345 internationalized,\n\n  世界!"),
      (Pieces{"It", "'s", " 123", "45", " internati", "onalized", ",", "\n\n ", " 世", "界", "!"}));
}

TEST(Tokenizer, ATextKeepsItsTokensWhenAnAnswerFollowsIt) {
  constexpr std::array<std::string_view, 9> kBits = {"a", "word", " ", "  ", "\n",
                                                     "7", "'",    ".", "é"};
  RandomStream random(1, "texts");
  for (int round = 0; round < 2000; ++round) {
    std::string prompt;
    for (auto count = 1 + random.below(12); count > 0; --count)
      prompt += kBits[random.below(kBits.size())];
    Pieces expected = pieces_of(prompt);
    std::string whole = prompt;
    for (int index = 0; index < 3; ++index)
      whole += expected.emplace_back(filler_word(round, index));
    ASSERT_EQ(pieces_of(whole), expected) << whole;
  }
}

}  // namespace
}  // namespace servecast::live::serve
