#include "live/events/subscriber.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "live/events/channel.h"

namespace servecast::live::events {
namespace {

using namespace std::chrono_literals;

constexpr int kMessagesPerTurn = 64;
constexpr int kProbeSeconds = 5;
/// A replay that is silent for so long is given up.
constexpr Duration kReplayPatience = 1s;

/// Reports each connection that `socket` makes.
zmq::socket_t monitor_of(zmq::socket_t& socket) {
  static int monitors = 0;
  const std::string endpoint = fmt::format("inproc://monitor-{}", monitors++);
  zmq_socket_monitor(socket.handle(), endpoint.c_str(), ZMQ_EVENT_HANDSHAKE_SUCCEEDED);
  zmq::socket_t monitor = make_socket(zmq::socket_type::pair);
  monitor.connect(endpoint);
  return monitor;
}

zmq::socket_t make_dealer(const std::string& endpoint) {
  zmq::socket_t dealer = make_socket(zmq::socket_type::dealer);
  connect_to(dealer, endpoint);
  return dealer;
}

}  // namespace

class Subscriber::State {
 public:
  State(Loop& loop, const Source& source, Handlers handlers)
      : loop_(loop),
        replay_endpoint_(source.replay),
        handlers_(std::move(handlers)),
        live_(loop, make_socket(zmq::socket_type::sub), kMessagesPerTurn,
              [this](auto frames) { read_live(frames); }),
        monitor_(loop, monitor_of(live_.socket()), kMessagesPerTurn,
                 [this](auto /*frames*/) { on_connection(); }),
        replay_end_(loop, [this] { end_replay(); }) {
    if (source.replay) make_dealer(*source.replay);  // so that a bad one fails now
    live_.socket().set(zmq::sockopt::subscribe, "");
    // It never writes, so it would wait for ever on a machine that went down without a word.
    live_.socket().set(zmq::sockopt::tcp_keepalive, 1);
    live_.socket().set(zmq::sockopt::tcp_keepalive_idle, kProbeSeconds);
    live_.socket().set(zmq::sockopt::tcp_keepalive_intvl, kProbeSeconds);
    connect_to(live_.socket(), source.endpoint);
  }

  // ZeroMQ's thread would wait for ever to report to a monitor that is gone.
  ~State() { zmq_socket_monitor(live_.socket().handle(), nullptr, 0); }

  Counts counts;
  bool has_connected = false;

 private:
  struct Numbered {
    std::uint64_t number;
    Batch batch;
  };

  // Nothing tells a new publisher from the old one after a break, so both count as new.
  void on_connection() {
    if (std::exchange(has_connected, true)) restart();
    if (replay_endpoint_) start_replay(*replay_endpoint_);
  }

  void restart() {
    ++counts.restarts;
    next_.reset();
    last_live_.reset();
    held_.reset();
    unreadable_ = 0;
    handlers_.on_reset();
  }

  /// Live and replayed messages of every version end with a number and a payload.
  std::optional<Numbered> read(std::span<zmq::message_t> frames) {
    const auto number = frames.size() < 3 ? std::nullopt : number_in(frames[frames.size() - 2]);
    const std::string_view payload = frames.back().to_string_view();
    if (number && payload.size() <= kMostBatchBytes)
      if (std::optional<Batch> batch = decode(payload)) return Numbered{*number, std::move(*batch)};
    if (number && next_ && *number == *next_ + unreadable_) ++unreadable_;
    ++counts.bad_frames;
    return std::nullopt;
  }

  std::uint64_t missing_before(std::uint64_t number) const {
    return next_ && number > *next_ + unreadable_ ? number - *next_ - unreadable_ : 0;
  }

  void read_live(std::span<zmq::message_t> frames) {
    monitor_.poll();  // a connection is reported before its first message
    std::optional<Numbered> message = read(frames);
    if (!message) return;
    const bool runs_back = last_live_ && message->number <= *last_live_;
    if (runs_back) restart();
    last_live_ = message->number;
    const bool has_gap = missing_before(message->number) > 0;
    if (has_gap) ++counts.gaps;
    const bool lacks_history = has_gap || (!next_ && message->number > 0);
    if (lacks_history && replay_endpoint_ && !replay_) start_replay(*replay_endpoint_);
    if (replay_) {
      held_ = std::move(message);
    } else {
      deliver(*message);
    }
  }

  /// False for one that it has had.
  bool deliver(const Numbered& message) {
    if (next_ && message.number < *next_) return false;
    if (const std::uint64_t missing = missing_before(message.number); missing > 0) {
      counts.lost += static_cast<std::int64_t>(std::min<std::uint64_t>(missing, INT32_MAX));
      handlers_.on_reset();
    }
    next_ = message.number + 1;
    unreadable_ = 0;
    ++counts.batches;
    handlers_.on_batch(message.number, message.batch);
    return true;
  }

  // Live messages wait in their socket meanwhile. A new dealer cannot get an old request's answers.
  void start_replay(const std::string& endpoint) {
    live_.pause();
    zmq::socket_t dealer = make_dealer(endpoint);
    send(dealer, {""}, zmq::message_t(number_frame(next_ ? *next_ + unreadable_ : 0)));
    replay_ = std::make_unique<Channel>(loop_, std::move(dealer), kMessagesPerTurn,
                                        [this](auto frames) { read_replayed(frames); });
    replay_end_.after(kReplayPatience);
  }

  void read_replayed(std::span<zmq::message_t> frames) {
    const bool is_end = frames.size() > 1 && number_in(frames[frames.size() - 2]) == kEndOfReplay;
    if (is_end) {
      replay_->pause();
      replay_end_.after({});
    } else if (const std::optional<Numbered> message = read(frames); message && deliver(*message)) {
      ++counts.replayed;
      replay_end_.after(kReplayPatience);
    }
  }

  void end_replay() {
    replay_.reset();
    if (const std::optional<Numbered> held = std::exchange(held_, std::nullopt)) deliver(*held);
    live_.resume();
  }

  Loop& loop_;
  std::optional<std::string> replay_endpoint_;
  Handlers handlers_;
  Channel live_;
  Channel monitor_;
  std::unique_ptr<Channel> replay_;  // while one is under way
  Timer replay_end_;

  std::optional<std::uint64_t> next_;  // unset before the first batch
  std::uint64_t unreadable_ = 0;       // from that one on, so many came and were malformed
  std::optional<std::uint64_t> last_live_;
  std::optional<Numbered> held_;  // the live batch that waits for the replay
};

Subscriber::Subscriber(Loop& loop, const Source& source, Handlers handlers)
    : state_(std::make_unique<State>(loop, source, std::move(handlers))) {}
Subscriber::~Subscriber() = default;

const Subscriber::Counts& Subscriber::counts() const { return state_->counts; }
bool Subscriber::has_connected() const { return state_->has_connected; }

}  // namespace servecast::live::events
