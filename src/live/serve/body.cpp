#include "live/serve/body.h"

#include <fmt/format.h>

#include <cmath>
#include <utility>

#include "base/random.h"

namespace servecast::live::serve {
namespace {

/// What an image, or any other part that is not text, counts as.
constexpr Tokens kTokensPerPart = 256;

template <typename Value>
std::optional<Value> typed(std::optional<Json> member, std::string_view name,
                           std::string_view expected) {
  if (!member) return std::nullopt;
  Value value{};
  if (member->get(value) != simdjson::SUCCESS) refuse(name, expected);
  return value;
}

}  // namespace

void refuse(std::string_view name, std::string_view expected) {
  throw http::Refusal(400, fmt::format("{} must be {}", name, expected), std::string(name));
}

Object::Object(Json value, std::string_view name) {
  if (value.get(members_) != simdjson::SUCCESS) refuse(name, "an object");
}

std::optional<Json> Object::find(std::string_view name) const {
  Json member;
  if (members_[name].get(member) != simdjson::SUCCESS || member.is_null()) return std::nullopt;
  return member;
}

std::optional<Object> Object::object(std::string_view name) const {
  const std::optional<Json> member = find(name);
  return member ? std::optional(Object(*member, name)) : std::nullopt;
}

std::optional<simdjson::dom::array> Object::list(std::string_view name) const {
  return typed<simdjson::dom::array>(find(name), name, "a list");
}

std::optional<std::string_view> Object::text(std::string_view name) const {
  return typed<std::string_view>(find(name), name, "a string");
}

std::optional<bool> Object::flag(std::string_view name) const {
  return typed<bool>(find(name), name, "true or false");
}

std::optional<std::int64_t> Object::integer(std::string_view name, std::int64_t least,
                                            std::int64_t most) const {
  const std::optional<double> number = typed<double>(find(name), name, "an integer");
  if (!number) return std::nullopt;
  if (*number != std::floor(*number) || *number < least || *number > most)
    refuse(name, fmt::format("an integer from {} to {}", least, most));
  return static_cast<std::int64_t>(*number);
}

void PromptBuilder::add(std::uint64_t id) {
  if (std::ssize(ids_) >= most_)
    throw http::Refusal(400,
                        fmt::format("This model's maximum context length is {} tokens, and the "
                                    "prompt has more than {}. Shorten it.",
                                    model_.context_length, most_));
  ids_.push_back(id);
}

void PromptBuilder::add_token(std::string_view token) {
  add(token_id(token));
  if (vocabulary_) vocabulary_->add(ids_.back(), token);
}

void PromptBuilder::add_text(std::string_view text) {
  while (!text.empty()) {
    const std::string_view token = first_token(text);
    add_token(token);
    text.remove_prefix(token.size());
  }
}

void PromptBuilder::add_ids(simdjson::dom::array ids, std::string_view name) {
  for (const Json item : ids) {
    std::uint64_t id = 0;
    if (item.get(id) != simdjson::SUCCESS || id >= kTokenIdLimit)
      refuse(name, fmt::format("made of token ids from 0 to {}", kTokenIdLimit - 1));
    add(id);
  }
}

// The template is ChatML.
void PromptBuilder::open_turn(std::string_view role) {
  add_token("<|im_start|>");
  add_text(role);
  add_token("\n");
}

void PromptBuilder::close_turn() {
  add_token("<|im_end|>");
  add_token("\n");
}

void PromptBuilder::add_chat(const Object& body) {
  const std::optional<simdjson::dom::array> messages = body.list("messages");
  if (!messages || messages->size() == 0) refuse("messages", "a list of at least one message");
  if (const auto tools = body.list("tools"); tools && tools->size() > 0) {
    open_turn("system");
    add_text(simdjson::minify(*tools));
    close_turn();
  }
  bool is_first = true;
  for (const Json message : *messages) {
    if (!std::exchange(is_first, false)) close_turn();
    add_message(Object(message, "each message"));
  }
  if (body.flag("continue_final_message").value_or(false)) return;
  close_turn();
  if (body.flag("add_generation_prompt").value_or(true)) open_turn("assistant");
}

void PromptBuilder::add_message(const Object& message) {
  const std::string_view role = message.text("role").value_or("");
  if (role.empty()) refuse("role", "given in each message");
  open_turn(role);
  if (const std::optional<Json> content = message.find("content"); content && content->is_array()) {
    const simdjson::dom::array parts = content->get_array().value();
    for (const Json part : parts) add_part(part);
  } else {
    add_text(message.text("content").value_or(""));
  }
  if (const auto calls = message.list("tool_calls"); calls && calls->size() > 0)
    add_text(simdjson::minify(*calls));
}

void PromptBuilder::add_part(Json part) {
  const std::optional<std::string_view> text =
      part.is_string() ? part.get_string().value()
                       : Object(part, "each part of content").text("text");
  if (text) {
    add_text(*text);
  } else if (model_.image_tokens == 0) {
    const std::uint64_t seed = token_id(simdjson::minify(part));
    for (Tokens index = 0; index < kTokensPerPart; ++index)
      add(mix(mix(seed) + index) % kTokenIdLimit);
  }
}

}  // namespace servecast::live::serve
