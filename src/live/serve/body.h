#pragma once

#include <simdjson.h>

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "live/http/message.h"
#include "live/serve/order.h"

/// The parts of reading a request that its few files share.
namespace servecast::live::serve {

using Json = simdjson::dom::element;

/// A 400 that says `name` must be `expected`.
[[noreturn]] void refuse(std::string_view name, std::string_view expected);

/// A JSON object of a request. A member that is null is absent, and one of another type is refused.
class Object {
 public:
  Object(Json value, std::string_view name);

  std::optional<Json> find(std::string_view name) const;
  std::optional<Object> object(std::string_view name) const;
  std::optional<simdjson::dom::array> list(std::string_view name) const;
  std::optional<std::string_view> text(std::string_view name) const;
  std::optional<bool> flag(std::string_view name) const;
  std::optional<std::int64_t> integer(std::string_view name, std::int64_t least,
                                      std::int64_t most) const;

 private:
  simdjson::dom::object members_;
};

/// Builds the tokens of a prompt, and refuses it as soon as it has more than `most`.
class PromptBuilder {
 public:
  /// It shows its tokens to any `vocabulary`.
  PromptBuilder(const Model& model, Tokens most, Vocabulary* vocabulary = nullptr)
      : model_(model), most_(most), vocabulary_(vocabulary) {}

  void add_text(std::string_view text);
  void add_ids(simdjson::dom::array ids, std::string_view name);
  /// The `tools` and `messages` of a request, up to where the assistant goes on.
  void add_chat(const Object& body);

  TokenIds take() { return std::move(ids_); }

 private:
  void add(std::uint64_t id);
  void add_token(std::string_view token);
  void open_turn(std::string_view role);
  void close_turn();
  void add_message(const Object& message);
  void add_part(Json part);

  const Model& model_;
  Tokens most_;
  Vocabulary* vocabulary_;
  TokenIds ids_;
};

/// A small value that a JSON Schema allows.
std::string sample_of(Json schema);

}  // namespace servecast::live::serve
