#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/backend.h"
#include "base/units.h"
#include "live/http/message.h"
#include "live/serve/tokenizer.h"
#include "workload/tags.h"

/// Reads the requests of the OpenAI API. Each function throws `http::Refusal`.
namespace servecast::live::serve {

/// Of all the prompts and outputs of one request.
inline constexpr Tokens kMostOrderTokens = 4'000'000;
inline constexpr int kMostChoices = 1024;

/// What clients know of the model.
struct Model {
  std::string name;
  /// That requests may also call it.
  std::vector<std::string> other_names{};
  Backend backend{};
  Tokens context_length = 0;
  /// Where it would stop by itself. Unset, only at a request's maximum.
  std::optional<Tokens> natural_output{};
  /// That the scenario adds to every prompt.
  Tokens image_tokens = 0;
  std::vector<workload::DeclaredClass> classes{};
};

/// What a request says of itself, for routers and schedulers.
struct Sender {
  workload::Tags tags{};
  std::string session{};
  /// As in `workload::Request`.
  std::uint64_t sibling_group = 0;
  std::uint16_t policy_class = 0;
};

/// A request for completions.
struct Order {
  bool is_chat = false;
  std::vector<TokenIds> prompts{};
  int choices_per_prompt = 1;

  Tokens output_tokens = 0;
  Tokens max_tokens = 0;
  std::uint64_t seed = 0;
  /// The JSON that the output must be, if any; the arguments, if it must call `tool`.
  std::string json{};
  std::string tool{};

  bool streams = false;
  bool includes_usage = false;
  bool usage_in_every_chunk = false;

  Sender sender{};

  /// Its output ends before it is cut off.
  bool stops = false;
};

Order read_order(const http::Request& request, bool is_chat, const Model& model);

/// The answers of `/tokenize` and `/detokenize`.
std::string tokenize(const http::Request& request, const Model& model, Vocabulary& vocabulary);
std::string detokenize(const http::Request& request, const Model& model,
                       const Vocabulary& vocabulary);

}  // namespace servecast::live::serve
