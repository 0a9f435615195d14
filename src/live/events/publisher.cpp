#include "live/events/publisher.h"

#include <algorithm>
#include <deque>

#include "live/events/channel.h"

namespace servecast::live::events {
namespace {

constexpr std::int64_t kMostIncomingBytes = 4096;

zmq::socket_t make_sender(zmq::socket_type type) {
  zmq::socket_t socket = make_socket(type);
  // A whole replay must fit, and the socket learns of room only half a queue at a time.
  socket.set(zmq::sockopt::sndhwm, 2 * (Publisher::kMostKeptBatches + 1));
  socket.set(zmq::sockopt::maxmsgsize, kMostIncomingBytes);
  return socket;
}

/// It shares the bytes.
zmq::message_t copy_of(zmq::message_t& payload) {
  zmq::message_t copy;
  copy.copy(payload);
  return copy;
}

}  // namespace

class Publisher::State {
 public:
  State(Loop& loop, const Options& options)
      : source(options.source), topic_(options.topic), socket_(make_sender(zmq::socket_type::pub)) {
    if (options.connects) {
      connect_to(socket_, source.endpoint);
    } else {
      source.endpoint = bind_to(socket_, source.endpoint);
    }
    if (!source.replay) return;
    zmq::socket_t router = make_sender(zmq::socket_type::router);
    source.replay = bind_to(router, *source.replay);
    replay_ = std::make_unique<Channel>(loop, std::move(router), 1,
                                        [this](auto frames) { replay(frames); });
  }

  void publish(const Batch& batch) {
    zmq::message_t payload(encode(batch));
    send(socket_, {topic_, number_frame(next_++)}, copy_of(payload));
    if (!replay_) return;
    kept_bytes_ += static_cast<std::int64_t>(payload.size());
    kept_.push_back(std::move(payload));
    while (kept_.size() > kMostKeptBatches || kept_bytes_ > kMostKeptBytes) {
      kept_bytes_ -= static_cast<std::int64_t>(kept_.front().size());
      kept_.pop_front();
    }
  }

  Source source;

 private:
  /// The frames are the client, an empty one and the first number that it wants.
  void replay(std::span<zmq::message_t> frames) {
    const std::optional<std::uint64_t> wanted = number_in(frames.back());
    if (frames.size() != 3 || !wanted) return;
    const std::string_view client = frames.front().to_string_view();
    const std::uint64_t oldest = next_ - kept_.size();
    for (std::uint64_t number = std::max(*wanted, oldest); number < next_; ++number)
      send(replay_->socket(), {client, "", topic_, number_frame(number)},
           copy_of(kept_[number - oldest]));
    send(replay_->socket(), {client, "", "", number_frame(kEndOfReplay)}, {});
  }

  std::string topic_;
  zmq::socket_t socket_;
  std::unique_ptr<Channel> replay_;
  std::uint64_t next_ = 0;
  std::deque<zmq::message_t> kept_;
  std::int64_t kept_bytes_ = 0;
};

Publisher::Publisher(Loop& loop, const Options& options)
    : state_(std::make_unique<State>(loop, options)) {}
Publisher::~Publisher() = default;

const Source& Publisher::source() const { return state_->source; }
void Publisher::publish(const Batch& batch) { state_->publish(batch); }

}  // namespace servecast::live::events
