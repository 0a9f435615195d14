#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

/// A tokenizer without a vocabulary. It cuts text where common ones do, at words, and a token's id
/// is a hash of its text; so a text that grows keeps all but its last token.
namespace servecast::live::serve {

using TokenIds = std::vector<std::uint64_t>;

/// Ids are below this.
inline constexpr std::uint64_t kTokenIdLimit = 1U << 30U;

/// The first token of `text`, which is UTF-8 and not empty.
std::string_view first_token(std::string_view text);
std::uint64_t token_id(std::string_view token);

/// The `index`-th word of an endless text, with a space before it. Each is one token, here and in
/// common vocabularies.
std::string_view filler_word(std::uint64_t seed, std::int64_t index);

/// The tokens that it was shown lately, for turning ids back into text.
class Vocabulary {
 public:
  /// Forgets everything if it is full. So one text's tokens stay together.
  void make_room();
  void add(std::uint64_t id, std::string_view token);
  /// A filler word for an id that it does not know.
  std::string_view token(std::uint64_t id) const;

 private:
  static constexpr std::size_t kMostTokens = 200'000;

  std::unordered_map<std::uint64_t, std::string> tokens_;
};

}  // namespace servecast::live::serve
