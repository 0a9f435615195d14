#include <algorithm>
#include <cmath>
#include <utility>
#include <vector>

#include "base/error.h"
#include "base/random.h"
#include "workload/script.h"

namespace servecast::workload {
namespace {

// Groups belong to the source, so the load's seed must not move them.
constexpr std::uint64_t kGroupSeed = 42;

/// The opening prompt of a session starts with its group's prefix; the rest is private.
struct Shape {
  std::int64_t sessions;
  std::int64_t turns;
  Mix mix;  // has a class
  Tokens prefix_tokens;
  std::int64_t prefix_groups;
  Duration think_time;
  bool is_chat;
};

Mix with_a_class(Mix mix, Tokens input_tokens, Tokens output_tokens) {
  if (mix.classes.empty())
    mix.classes.push_back(
        {.input = Lengths::fixed(input_tokens), .output = Lengths::fixed(output_tokens)});
  return mix;
}

void check_lengths(const Mix::Class& kind, std::int64_t turns) {
  const std::int64_t last_prompt =
      turns * (std::int64_t{kind.input.max} + kind.output.max) - kind.output.max;
  if (std::max<std::int64_t>(last_prompt, kind.output.max) > kMaxRequestTokens)
    fail_usage(
        "traffic.source makes a prompt of {} tokens and an output of {}, but the limit for each "
        "is {}; use fewer turns or tokens",
        last_prompt, kind.output.max, kMaxRequestTokens);
}

class SyntheticScript final : public Script {
 public:
  explicit SyntheticScript(Shape shape) : shape_(std::move(shape)) {
    if (shape_.sessions > kMaxRequests / shape_.turns)
      fail_usage("traffic.stop asks for more than {} requests, the most in one run", kMaxRequests);
    double weight = 0;
    for (const Mix::Class& kind : shape_.mix.classes) {
      check_lengths(kind, shape_.turns);
      weights_so_far_.push_back(weight += kind.weight);
    }
  }

  std::uint32_t session_count() const override { return shape_.sessions; }
  std::int64_t request_count() const override { return shape_.sessions * shape_.turns; }
  Identity identity(std::uint32_t session, std::uint32_t turn) const override {
    const Mix::Class& kind = shape_.mix.classes[class_of(session)];
    Identity identity;
    identity.session = "session_" + std::to_string(session);
    identity.turn = turn;
    identity.policy_class = kind.name;
    identity.priority = kind.priority;
    return identity;
  }

  void compose(Request& request, Path history, PrefixTree& tree) const override {
    const std::size_t index = class_of(request.session);
    const Mix::Class& kind = shape_.mix.classes[index];
    request.has_session = shape_.is_chat;
    request.policy_class = kind.name.empty() ? 0 : index + 1;
    request.priority = kind.priority;
    request.prompt_tokens = history.length + length(kind.input, "input length", request);
    request.output_tokens = length(kind.output, "output length", request);
    if (request.turn == 0 && shape_.prefix_tokens > 0) {
      const std::uint64_t group =
          RandomStream(kGroupSeed, "group", request.session).below(shape_.prefix_groups);
      const Tokens shared = std::min(shape_.prefix_tokens, request.prompt_tokens);
      history = tree.extend(history, {{&group, 1}, shape_.prefix_tokens, shared});
    }
    request.tokens = tree.extend_private(
        history, request.prompt_tokens + request.output_tokens - history.length);
  }

  bool builds_on_history() const override { return shape_.turns > 1; }

  std::optional<Time> next_turn(std::uint32_t /*session*/, std::uint32_t turn,
                                Time end) const override {
    if (std::int64_t{turn} + 1 == shape_.turns) return std::nullopt;
    return end + shape_.think_time;
  }

  Duration least_think_time() const override {
    return shape_.turns == 1 ? Duration::max() : shape_.think_time;
  }

 private:
  std::size_t class_of(std::uint32_t session) const {
    if (weights_so_far_.size() == 1) return 0;
    const double draw =
        RandomStream(shape_.mix.seed, "class", session).uniform() * weights_so_far_.back();
    return std::upper_bound(weights_so_far_.begin(), weights_so_far_.end() - 1, draw) -
           weights_so_far_.begin();
  }

  Tokens length(const Lengths& lengths, std::string_view purpose, const Request& request) const {
    if (lengths.shape == Lengths::Shape::kFixed) return lengths.mean;
    return lengths.draw(RandomStream(shape_.mix.seed, purpose,
                                     std::uint64_t{request.session} << 32U | request.turn));
  }

  Shape shape_;
  std::vector<double> weights_so_far_;
};

Tokens shared_prefix_tokens(const SyntheticSessions& sessions) {
  const std::int64_t input = sessions.new_input_tokens;
  const std::int64_t block = sessions.engine_block_size;
  const std::int64_t blocks = std::llround(sessions.shared_prefix_ratio * ceil_div(input, block));
  return static_cast<Tokens>(std::min(blocks * block, input));
}

}  // namespace

std::unique_ptr<Script> make_script(const SyntheticRequests& requests) {
  ensure(requests.cached_prefix_tokens <= requests.input_tokens, "the prefix fits the prompt");
  return std::make_unique<SyntheticScript>(
      Shape{.sessions = requests.count,
            .turns = 1,
            .mix = with_a_class(requests.mix, requests.input_tokens, requests.output_tokens),
            .prefix_tokens = requests.cached_prefix_tokens,
            .prefix_groups = 1,
            .think_time = {},
            .is_chat = false});
}

std::unique_ptr<Script> make_script(const SyntheticSessions& sessions) {
  return std::make_unique<SyntheticScript>(
      Shape{.sessions = sessions.count,
            .turns = sessions.turns,
            .mix = with_a_class(sessions.mix, sessions.new_input_tokens, sessions.output_tokens),
            .prefix_tokens = shared_prefix_tokens(sessions),
            .prefix_groups = sessions.prefix_groups,
            .think_time = from_ms(sessions.inter_turn_delay_ms),
            .is_chat = true});
}

}  // namespace servecast::workload
