#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>
#include <zmq.hpp>

#include "live/net/loop.h"

/// What the publisher and the subscriber share. Only they include ZeroMQ.
namespace servecast::live::events {

/// In place of a batch's number, it ends a replay.
inline constexpr std::uint64_t kEndOfReplay = UINT64_MAX;

/// It drops what it has not sent when it is closed. The first starts ZeroMQ's threads.
zmq::socket_t make_socket(zmq::socket_type type);
/// Both throw a run error. `bind_to` returns the endpoint with the port that it got.
std::string bind_to(zmq::socket_t& socket, const std::string& endpoint);
void connect_to(zmq::socket_t& socket, const std::string& endpoint);

/// Never blocks: what the peer has no room for is dropped.
void send(zmq::socket_t& socket, std::initializer_list<std::string_view> frames,
          zmq::message_t last);

/// Eight bytes, big-endian.
std::string number_frame(std::uint64_t number);
std::optional<std::uint64_t> number_in(const zmq::message_t& frame);

/// Reads a socket on the loop, a few messages at a time so that other work goes on.
class Channel {
 public:
  using Reader = std::function<void(std::span<zmq::message_t> frames)>;

  /// `reader` must not destroy it.
  Channel(Loop& loop, zmq::socket_t socket, int messages_per_turn, Reader reader);

  zmq::socket_t& socket() { return socket_; }
  void pause() { is_paused_ = true; }
  void resume();
  /// Reads what is there now.
  void poll();

 private:
  zmq::socket_t socket_;
  int messages_per_turn_;
  Reader reader_;
  bool is_paused_ = false;
  std::vector<zmq::message_t> frames_;
  ReadWatch watch_;
  Timer next_turn_;
};

}  // namespace servecast::live::events
