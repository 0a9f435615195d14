#include "live/serve/answer.h"

#include <fmt/format.h>
#include <xxhash.h>

#include <algorithm>
#include <ctime>
#include <random>

#include "base/random.h"
#include "report/json_report.h"

namespace servecast::live::serve {
namespace {

using report::json_string;
using workload::Reason;
using workload::Status;

std::uint64_t random_bits() {
  static RandomStream stream(std::random_device{}(), "answers");
  return stream.bits();
}

http::Refusal refusal_of(Reason reason) {
  switch (reason) {
    case Reason::kOverContext:
      return {400, "the prompt leaves no room in the context"};
    case Reason::kOverKvCapacity:
      return {400, "the request needs more KV cache than a worker has"};
    case Reason::kOverTokenBudget:
      return {400, "the prompt is longer than one pass, and chunked prefill is off"};
    case Reason::kWorkerLost:
      return {503, "the request's worker was lost"};
    case Reason::kQueueFull:
    case Reason::kOverdue:
    case Reason::kOverloaded:
    case Reason::kTooManySessions:
      return {503, "the deployment is overloaded; try again later"};
    case Reason::kNone:
      break;
  }
  return {500, "the request waited for KV cache that nothing would free"};
}

/// What a choice says, token by token.
class Script {
 public:
  Script(const Order& order, std::uint64_t seed) : order_(&order), seed_(seed) {}

  /// A chat's first word has no space before it.
  std::string_view word(Tokens index) const {
    return filler_word(seed_, index).substr(order_->is_chat && index == 0 ? 1 : 0);
  }

  /// Adds the next token to a JSON string.
  void add_next(std::string& out) {
    const Tokens index = said++;
    if (order_->json.empty()) {
      out += word(index);
      return;
    }
    std::string_view text = std::string_view(order_->json).substr(json_said_);
    if (!text.empty() && said < order_->output_tokens) text = first_token(text);
    json_said_ += text.size();
    const std::string quoted = json_string(text.empty() ? " " : text);
    out.append(quoted, 1, quoted.size() - 2);
  }

  Tokens said = 0;

 private:
  const Order* order_;
  std::uint64_t seed_;
  std::size_t json_said_ = 0;
};

class Answer : public std::enable_shared_from_this<Answer> {
 public:
  Answer(Order order, std::shared_ptr<http::Exchange> exchange, Driver& driver)
      : order_(std::move(order)), exchange_(std::move(exchange)), driver_(driver) {}

  void start(const Model& model) {
    const std::string_view chat = order_.streams ? "chat.completion.chunk" : "chat.completion";
    head_ = fmt::format(
        R"({}{{"id":"{}cmpl-{:016x}","object":"{}","created":{},"model":{},"choices":[)",
        order_.streams ? "data: " : "", order_.is_chat ? "chat" : "", random_bits(),
        order_.is_chat ? chat : "text_completion", std::time(nullptr), json_string(model.name));
    for (const TokenIds& prompt : std::exchange(order_.prompts, {})) {
      // The same prompt has the same output, as at temperature 0.
      const std::uint64_t seed =
          XXH3_64bits_withSeed(prompt.data(), prompt.size() * sizeof prompt.front(), order_.seed);
      for (int n = 0; n < order_.choices_per_prompt; ++n) add_choice(prompt, mix(seed + n), model);
    }
    exchange_->on_gone = [self = shared_from_this()] { self->cancel(); };
    exchange_->on_drained = [self = shared_from_this()] { self->go_on_with_all(); };
  }

 private:
  struct Choice {
    std::shared_ptr<Flight> flight;
    Script script;
    bool is_finished = false;  // the client has been told why
    bool is_done = false;
  };

  void add_choice(const TokenIds& prompt, std::uint64_t seed, const Model& model) {
    const Script script(order_, seed);
    TokenIds tokens;
    tokens.reserve(prompt.size() + model.image_tokens + order_.output_tokens);
    tokens = prompt;
    for (Tokens i = 0; i < model.image_tokens; ++i) tokens.push_back(random_bits() % kTokenIdLimit);
    const auto prompt_tokens = static_cast<Tokens>(tokens.size());
    for (Tokens i = 0; i < order_.output_tokens; ++i) tokens.push_back(token_id(script.word(i)));
    const auto flight = std::make_shared<Flight>(Flight{
        .tokens = std::move(tokens),
        .prompt_tokens = prompt_tokens,
        .output_tokens = order_.output_tokens,
        .max_tokens = order_.max_tokens,
        .stops = order_.stops,
        .sender = order_.sender,
        .on_news = [self = shared_from_this(), index = choices_.size()] { self->go_on(index); }});
    choices_.push_back({flight, script});
    driver_.submit(flight);
  }

  void cancel() {
    const auto self = shared_from_this();  // the flights may be its last owners
    for (const Choice& choice : choices_)
      if (!choice.flight->outcome) driver_.cancel(*choice.flight);
  }

  void go_on_with_all() {
    const auto self = shared_from_this();  // ending the exchange drops its callbacks
    for (std::size_t index = 0; index < choices_.size(); ++index) go_on(index);
  }

  // Behind a client that does not read, tokens wait as a count.
  void go_on(std::size_t index) {
    Choice& choice = choices_[index];
    const Flight& flight = *choice.flight;
    if (choice.is_done || !exchange_->is_open()) return;
    while (order_.streams && choice.script.said < flight.received) {
      if (exchange_->is_backed_up()) return;
      send_chunk(index, true);
    }
    if (!flight.outcome) return;
    if (flight.outcome->status != Status::kCompleted) {
      cancel();
      exchange_->refuse(refusal_of(flight.outcome->reason));
      return;
    }
    if (order_.streams && !choice.is_finished) send_chunk(index, false);
    choice.is_done = true;
    if (++done_ < choices_.size()) return;
    order_.streams ? end_stream() : send_whole();
  }

  // The head waits for the first token, so that a request that is turned away gets a status.
  void send_chunk(std::size_t index, bool has_token) {
    static std::string chunk;
    if (!exchange_->has_begun()) exchange_->begin_events();
    Choice& choice = choices_[index];
    const Tokens count = has_token ? 1 : 0;
    choice.is_finished = !has_token || choice.script.said + 1 == order_.output_tokens;
    chunk = head_;
    add_choice_json(index, count, chunk);
    chunk += ']';
    if (order_.usage_in_every_chunk) chunk += usage(std::span(choices_).subspan(index, 1));
    chunk += "}\n\n";
    exchange_->write(chunk);
  }

  void end_stream() {
    if (order_.includes_usage) exchange_->write(head_ + ']' + usage(choices_) + "}\n\n");
    exchange_->write("data: [DONE]\n\n");
    exchange_->end();
  }

  void send_whole() {
    std::string body = head_;
    for (std::size_t index = 0; index < choices_.size(); ++index) {
      if (index > 0) body += ',';
      choices_[index].is_finished = true;
      add_choice_json(index, choices_[index].flight->received, body);
    }
    exchange_->respond(200, http::kJson, body + ']' + usage(choices_) + '}');
  }

  /// With its next `count` tokens.
  void add_choice_json(std::size_t index, Tokens count, std::string& out) {
    Choice& choice = choices_[index];
    out.append(R"({"index":)").append(fmt::format_int(index).c_str());
    const std::string_view closing = open_text(choice.script.said == 0, out);
    for (Tokens i = 0; i < count; ++i) choice.script.add_next(out);
    out.append(closing).append(R"(,"logprobs":null,"finish_reason":)");
    out.append(choice.is_finished ? finish_reason(choice) : "null").append("}");
  }

  /// Writes what comes before the text, and returns what comes after it.
  std::string_view open_text(bool is_first, std::string& out) const {
    if (!order_.is_chat) {
      out += R"(,"text":")";
      return R"(")";
    }
    out += order_.streams ? R"(,"delta":{)" : R"(,"message":{)";
    if (is_first) out += R"("role":"assistant",)";
    if (order_.tool.empty()) {
      out += R"("content":")";
      return R"("})";
    }
    out += order_.streams ? R"("tool_calls":[{"index":0,)" : R"("content":null,"tool_calls":[{)";
    out += is_first
               ? fmt::format(R"("id":"call_{:016x}","type":"function","function":{{"name":{},)",
                             random_bits(), json_string(order_.tool))
               : R"("function":{)";
    out += R"("arguments":")";
    return R"("}}]})";
  }

  std::string_view finish_reason(const Choice& choice) const {
    if (!order_.stops || choice.script.said < order_.output_tokens) return R"("length")";
    return order_.tool.empty() ? R"("stop")" : R"("tool_calls")";
  }

  /// A prompt counts once, however many choices it has.
  std::string usage(std::span<const Choice> choices) const {
    std::int64_t prompt = 0;
    std::int64_t cached = 0;
    std::int64_t output = 0;
    for (std::size_t index = 0; index < choices.size(); ++index) {
      output += choices[index].script.said;
      if (index % order_.choices_per_prompt != 0) continue;
      prompt += choices[index].flight->prompt_tokens;
      cached += choices[index].flight->cached_tokens.value_or(0);
    }
    return fmt::format(R"(,"usage":{{"prompt_tokens":{},"completion_tokens":{},"total_tokens":{},)"
                       R"("prompt_tokens_details":{{"cached_tokens":{}}}}})",
                       prompt, output, prompt + output, cached);
  }

  Order order_;
  std::shared_ptr<http::Exchange> exchange_;
  Driver& driver_;
  std::string head_;  // of the body or of each chunk, up to its choices
  std::vector<Choice> choices_;
  std::size_t done_ = 0;
};

}  // namespace

void answer(Order order, const Model& model, std::shared_ptr<http::Exchange> exchange,
            Driver& driver) {
  std::make_shared<Answer>(std::move(order), std::move(exchange), driver)->start(model);
}

}  // namespace servecast::live::serve
