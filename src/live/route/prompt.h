#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "live/http/message.h"
#include "workload/tags.h"

namespace servecast::live::route {

/// What a token of English comes to, roughly.
inline constexpr Tokens kBytesPerToken = 4;

/// A prompt as the router compares it: a hash for each run of its tokens, or of its text.
struct Prompt {
  std::vector<std::uint64_t> hashes{};
  Tokens length = 0;      ///< at least 1
  bool is_exact = false;  ///< made from token ids; else `length` is an estimate
};

/// Of a session or a salt; 0 only for an empty one.
std::uint64_t hash_name(std::string_view text);
/// The hash of one run. Prompts of different `salt` share nothing.
std::uint64_t hash_tokens(std::span<const std::uint32_t> tokens, std::uint64_t salt = 0);

/// What the router takes from a request. It holds none of the prompt's text, but for `to_tokenize`.
struct Inquiry {
  std::string model{};
  bool streams = false;
  int choices = 1;
  Tokens max_tokens = kMaxRequestTokens;
  Prompt prompt{};
  std::uint64_t salt = 0;
  /// The body for a worker's `/tokenize`, if that is wanted and can help.
  std::string to_tokenize{};
  workload::Tags tags{};
  std::uint64_t session = 0;
  std::uint64_t sibling_group = 0;
  std::optional<std::uint64_t> worker{};
};

class PromptReader {
 public:
  PromptReader(Tokens run_length, bool wants_tokens)
      : run_length_(run_length), wants_tokens_(wants_tokens) {}

  Tokens run_length() const { return run_length_; }

  /// Throws a `Refusal` unless the body is a JSON object. The rest is for a worker to judge.
  Inquiry read(const http::Request& request);
  /// Replaces the prompt with the tokens in an answer of `/tokenize`; false if it has none.
  bool take_tokens(std::string_view answer, Inquiry& inquiry);

 private:
  Tokens run_length_;
  bool wants_tokens_;
  std::string text_;
  std::vector<std::uint32_t> tokens_;
};

}  // namespace servecast::live::route
