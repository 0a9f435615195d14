#include <algorithm>
#include <cmath>

#include "base/error.h"
#include "base/random.h"
#include "workload/script.h"

namespace servecast::workload {
namespace {

// Groups belong to the source, so the load's seed must not move them.
constexpr std::uint64_t kGroupSeed = 42;

/// Sessions of equal turns. The opening prompt starts with its group's prefix; the rest is private.
struct Shape {
  std::int64_t sessions;
  std::int64_t turns;
  Tokens new_input_tokens;
  Tokens output_tokens;
  Tokens prefix_tokens;
  std::int64_t prefix_groups;
  Duration think_time;
};

class SyntheticScript final : public Script {
 public:
  explicit SyntheticScript(const Shape& shape) : shape_(shape) {
    if (shape.sessions > kMaxRequests / shape.turns)
      fail_usage("traffic.stop asks for more than {} requests, the most in one run", kMaxRequests);
    const std::int64_t turn_tokens = std::int64_t{shape.new_input_tokens} + shape.output_tokens;
    const std::int64_t last_prompt = shape.turns * turn_tokens - shape.output_tokens;
    if (std::max<std::int64_t>(last_prompt, shape.output_tokens) > kMaxRequestTokens)
      fail_usage(
          "traffic.source makes a prompt of {} tokens and an output of {}, but the limit for each "
          "is {}; use fewer turns or tokens",
          last_prompt, shape.output_tokens, kMaxRequestTokens);
  }

  std::uint32_t session_count() const override { return shape_.sessions; }
  std::int64_t request_count() const override { return shape_.sessions * shape_.turns; }
  Identity identity(std::uint32_t session, std::uint32_t turn) const override {
    Identity identity;
    identity.session = "session_" + std::to_string(session);
    identity.turn = turn;
    return identity;
  }

  void compose(Request& request, Path history, PrefixTree& tree) const override {
    request.prompt_tokens = history.length + shape_.new_input_tokens;
    request.output_tokens = shape_.output_tokens;
    if (request.turn == 0 && shape_.prefix_tokens > 0) {
      const std::uint64_t group =
          RandomStream(kGroupSeed, "group", request.session).below(shape_.prefix_groups);
      history = tree.extend(history, {{&group, 1}, shape_.prefix_tokens, shape_.prefix_tokens});
    }
    request.tokens = tree.extend_private(
        history, request.prompt_tokens + request.output_tokens - history.length);
  }

  std::optional<Time> next_turn(std::uint32_t /*session*/, std::uint32_t turn,
                                Time end) const override {
    if (std::int64_t{turn} + 1 == shape_.turns) return std::nullopt;
    return end + shape_.think_time;
  }

 private:
  Shape shape_;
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
  return std::make_unique<SyntheticScript>(Shape{.sessions = requests.count,
                                                 .turns = 1,
                                                 .new_input_tokens = requests.input_tokens,
                                                 .output_tokens = requests.output_tokens,
                                                 .prefix_tokens = requests.cached_prefix_tokens,
                                                 .prefix_groups = 1,
                                                 .think_time = {}});
}

std::unique_ptr<Script> make_script(const SyntheticSessions& sessions) {
  return std::make_unique<SyntheticScript>(
      Shape{.sessions = sessions.count,
            .turns = sessions.turns,
            .new_input_tokens = sessions.new_input_tokens,
            .output_tokens = sessions.output_tokens,
            .prefix_tokens = shared_prefix_tokens(sessions),
            .prefix_groups = sessions.prefix_groups,
            .think_time = from_ms(sessions.inter_turn_delay_ms)});
}

}  // namespace servecast::workload
