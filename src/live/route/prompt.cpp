#include "live/route/prompt.h"

#include <xxhash.h>

#include <algorithm>
#include <array>

#include "live/openai/hints.h"
#include "live/route/json.h"
#include "workload/hints.h"

namespace servecast::live::route {
namespace {

using simdjson::SUCCESS;
using simdjson::dom::element_type;

constexpr std::size_t kMaxModelBytes = 256;
/// What an image or a sound stands for, whatever the size of its encoding.
constexpr std::size_t kMediaTokens = 256;
/// Of one request. Further parts stand for their hash alone, or a small body could swell 70 times.
constexpr int kMostPaddedMedia = 1024;
constexpr int kMostRecordedChoices = 128;

/// What goes into a chat template, or says how to apply it.
constexpr auto kTokenizerFields = std::to_array<std::string_view>(
    {"model", "prompt", "messages", "tools", "add_special_tokens", "add_generation_prompt",
     "continue_final_message", "chat_template", "chat_template_kwargs"});

bool is_media(simdjson::dom::object part) {
  const std::string_view type = text_or_empty(part["type"]);
  return type.ends_with("_url") || type.starts_with("image") || type == "input_audio" ||
         type == "file";
}

/// All the text in `value`, in order, so that a conversation that grows keeps its beginning.
void append_text(Json value, std::string& text, int& media) {
  if (value.type() == element_type::STRING) {
    text.append(value.get_string().value_unsafe()).push_back('\n');
  } else if (simdjson::dom::array items; value.get(items) == SUCCESS) {
    for (const Json item : items) append_text(item, text, media);
  } else if (simdjson::dom::object fields; value.get(fields) == SUCCESS) {
    if (is_media(fields)) {
      text += std::to_string(hash_name(simdjson::minify(value)));
      if (++media <= kMostPaddedMedia) text.append(kMediaTokens * kBytesPerToken, ' ');
      return;
    }
    for (const auto [name, field] : fields)
      if (name != "type" && name != "cache_control") append_text(field, text, media);
  }
}

/// False unless `value` is a list of token ids. Of a batch of such lists it takes the first.
bool read_token_ids(simdjson::simdjson_result<Json> value, std::vector<std::uint32_t>& tokens) {
  tokens.clear();
  if (tokens.capacity() > kMiB) tokens.shrink_to_fit();
  simdjson::dom::array items;
  if (value.get(items) != SUCCESS) return false;
  for (Json item : items) {
    if (item.is_array()) return read_token_ids(Json(item), tokens);
    std::uint64_t id = 0;
    if (item.get(id) != SUCCESS || std::ssize(tokens) == kMaxRequestTokens) return false;
    tokens.push_back(static_cast<std::uint32_t>(id));
  }
  return !tokens.empty();
}

Prompt prompt_of_tokens(std::span<const std::uint32_t> tokens, std::size_t run_length,
                        std::uint64_t salt) {
  Prompt prompt{.length = static_cast<Tokens>(tokens.size()), .is_exact = true};
  prompt.hashes.reserve(tokens.size() / run_length + 1);
  for (std::size_t at = 0; at < tokens.size(); at += run_length)
    prompt.hashes.push_back(
        hash_tokens(tokens.subspan(at, std::min(run_length, tokens.size() - at)), salt));
  return prompt;
}

Prompt prompt_of_text(std::string_view text, std::size_t run_length, std::uint64_t salt) {
  text = text.empty() ? " " : text.substr(0, std::size_t{kMaxRequestTokens} * kBytesPerToken);
  const std::size_t run_bytes = run_length * kBytesPerToken;
  Prompt prompt{.length = ceil_div(static_cast<Tokens>(text.size()), kBytesPerToken)};
  prompt.hashes.reserve(text.size() / run_bytes + 1);
  for (std::size_t at = 0; at < text.size(); at += run_bytes)
    prompt.hashes.push_back(
        XXH3_64bits_withSeed(&text[at], std::min(run_bytes, text.size() - at), salt));
  return prompt;
}

/// Empty if there is nothing that `/tokenize` takes.
std::string tokenize_request(simdjson::dom::object body) {
  if (!body["messages"].is_array() && !body["prompt"].is_string()) return "";
  std::string request;
  for (const std::string_view name : kTokenizerFields)
    if (Json value; body[name].get(value) == SUCCESS && !value.is_null())
      request.append(request.empty() ? "{\"" : ",\"")
          .append(name)
          .append("\":")
          .append(simdjson::minify(value));
  return request + "}";
}

void read_extent(simdjson::dom::object body, Inquiry& inquiry) {
  std::int64_t count = 0;
  if (body["n"].get(count) == SUCCESS)
    inquiry.choices = static_cast<int>(std::clamp<std::int64_t>(count, 1, kMostRecordedChoices));
  if (body["max_completion_tokens"].get(count) == SUCCESS ||
      body["max_tokens"].get(count) == SUCCESS)
    inquiry.max_tokens = static_cast<Tokens>(std::clamp<std::int64_t>(count, 1, kMaxRequestTokens));
}

void read_carriers(const http::Request& request, simdjson::dom::object body, Inquiry& inquiry) {
  std::string_view salt = text_or_empty(body["cache_salt"]);
  if (Json nvext; body["nvext"].get(nvext) == SUCCESS && !nvext.is_null()) {
    workload::read_nvext("nvext", io::Verbatim{simdjson::minify(nvext)}, inquiry.tags);
    if (salt.empty()) salt = text_or_empty(nvext["cache_salt"]);
    if (std::uint64_t number = 0; nvext["backend_instance_id"].get(number) == SUCCESS)
      inquiry.worker = number;
  }
  const HeaderHints headers = read_header_hints(request.headers, inquiry.tags);
  inquiry.session = hash_name(headers.session);
  inquiry.sibling_group = hash_name(headers.parent_session);
  inquiry.salt = hash_name(headers.tenant.empty() ? salt : headers.tenant);
  if (headers.worker) inquiry.worker = headers.worker;
}

}  // namespace

std::uint64_t hash_name(std::string_view text) {
  return text.empty() ? 0 : XXH3_64bits(text.data(), text.size()) | 1U;
}

std::uint64_t hash_tokens(std::span<const std::uint32_t> tokens, std::uint64_t salt) {
  return XXH3_64bits_withSeed(tokens.data(), tokens.size_bytes(), salt);
}

Inquiry PromptReader::read(const http::Request& request) {
  simdjson::dom::object body;
  if (parse_json(request.body, true).get(body) != SUCCESS)
    throw http::Refusal(400, "the body is not a well-formed JSON object in UTF-8");
  Inquiry inquiry;
  if (const std::string_view model = text_or_empty(body["model"]); model.size() <= kMaxModelBytes)
    inquiry.model = model;
  if (body["stream"].get(inquiry.streams) != SUCCESS) inquiry.streams = false;
  read_extent(body, inquiry);
  read_carriers(request, body, inquiry);

  if (read_token_ids(body["nvext"]["token_data"], tokens_) ||
      read_token_ids(body["prompt"], tokens_) || read_token_ids(body["input"], tokens_)) {
    inquiry.prompt = prompt_of_tokens(tokens_, run_length_, inquiry.salt);
    return inquiry;
  }
  text_.clear();
  if (text_.capacity() > kMiB) text_.shrink_to_fit();
  // Chat templates put the tools first.
  if (Json tools; body["tools"].get(tools) == SUCCESS && tools.is_array())
    text_ += simdjson::minify(tools);
  int media = 0;
  for (const std::string_view name : {"messages", "prompt", "input"})
    if (Json value; body[name].get(value) == SUCCESS) append_text(value, text_, media);
  // Each adapter has a cache of its own, and a model's name is how a request chooses one.
  inquiry.prompt = prompt_of_text(text_, run_length_, inquiry.salt + hash_name(inquiry.model));
  if (wants_tokens_) inquiry.to_tokenize = tokenize_request(body);
  return inquiry;
}

bool PromptReader::take_tokens(std::string_view answer, Inquiry& inquiry) {
  if (!read_token_ids(parse_json(answer)["tokens"], tokens_)) return false;
  inquiry.prompt = prompt_of_tokens(tokens_, run_length_, inquiry.salt);
  return true;
}

}  // namespace servecast::live::route
