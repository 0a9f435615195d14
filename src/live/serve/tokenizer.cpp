#include "live/serve/tokenizer.h"

#include <xxhash.h>

#include <algorithm>
#include <array>

#include "base/random.h"

namespace servecast::live::serve {
namespace {

constexpr auto kWords = std::to_array<std::string_view>(
    {" the",   " of",    " and",   " to",   " in",   " is",    " that", " for",  " it",   " as",
     " with",  " was",   " on",    " be",   " at",   " by",    " this", " had",  " not",  " are",
     " but",   " from",  " or",    " have", " an",   " they",  " one",  " you",  " were", " all",
     " we",    " when",  " there", " can",  " more", " if",    " out",  " so",   " what", " up",
     " about", " into",  " than",  " them", " only", " other", " new",  " some", " time", " two",
     " may",   " then",  " first", " any",  " now",  " such",  " like", " our",  " over", " even",
     " most",  " after", " also",  " many"});

enum class Kind : std::uint8_t { kLetter, kDigit, kBlank, kMark, kWide, kWideTail };

/// The most bytes of a kind in one token.
constexpr std::array<std::size_t, 6> kLongestRun = {9, 3, 16, 3, 4, 1};

constexpr Kind kind_of(unsigned char byte) {
  if (byte >= 0x80) return byte >= 0xC0 ? Kind::kWide : Kind::kWideTail;
  if ((byte | 0x20U) >= 'a' && (byte | 0x20U) <= 'z') return Kind::kLetter;
  if (byte >= '0' && byte <= '9') return Kind::kDigit;
  return byte <= ' ' ? Kind::kBlank : Kind::kMark;
}

/// A space goes with what follows it, and so does the apostrophe of "it's".
bool has_lead(std::string_view text) {
  if (text.size() < 2) return false;
  const Kind next = kind_of(text[1]);
  return (text[0] == ' ' && next != Kind::kBlank) || (text[0] == '\'' && next == Kind::kLetter);
}

}  // namespace

std::string_view first_token(std::string_view text) {
  const std::size_t start = has_lead(text) ? 1 : 0;
  const Kind kind = kind_of(text[start]);
  const Kind rest = kind == Kind::kWide ? Kind::kWideTail : kind;
  const std::size_t limit =
      std::min(text.size(), start + kLongestRun[static_cast<std::size_t>(kind)]);
  std::size_t end = start + 1;
  while (end < limit && kind_of(text[end]) == rest &&
         (kind != Kind::kBlank || !has_lead(text.substr(end))))
    ++end;
  return text.substr(0, end);
}

std::uint64_t token_id(std::string_view token) {
  return XXH3_64bits(token.data(), token.size()) % kTokenIdLimit;
}

std::string_view filler_word(std::uint64_t seed, std::int64_t index) {
  return kWords[mix(seed + index) % kWords.size()];
}

void Vocabulary::make_room() {
  if (tokens_.size() > kMostTokens / 2) tokens_.clear();
}

void Vocabulary::add(std::uint64_t id, std::string_view token) {
  if (tokens_.size() < kMostTokens) tokens_.try_emplace(id, token);
}

std::string_view Vocabulary::token(std::uint64_t id) const {
  const auto known = tokens_.find(id);
  return known == tokens_.end() ? filler_word(id, 0) : known->second;
}

}  // namespace servecast::live::serve
