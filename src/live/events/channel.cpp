#include "live/events/channel.h"

#include <endian.h>
#include <fmt/format.h>

#include <cerrno>
#include <cstring>
#include <iterator>
#include <zmq_addon.hpp>

#include "base/error.h"
#include "base/spelling.h"

namespace servecast::live::events {
namespace {

/// A signal fails even a call that does not wait, as each first polls the socket's mailbox.
auto despite_signals(const auto& call) {
  for (;;) {
    try {
      return call();
    } catch (const zmq::error_t& error) {
      if (error.num() != EINTR) throw;
    }
  }
}

}  // namespace

zmq::socket_t make_socket(zmq::socket_type type) {
  constexpr int kMostSockets = 16'384;
  static zmq::context_t context(/*io_threads_=*/1, kMostSockets);
  try {
    zmq::socket_t socket(context, type);
    socket.set(zmq::sockopt::linger, 0);
    return socket;
  } catch (const zmq::error_t& error) {
    fail_run("cannot open a socket for KV events: {}", error.what());
  }
}

std::string bind_to(zmq::socket_t& socket, const std::string& endpoint) {
  try {
    socket.set(zmq::sockopt::ipv6, endpoint.find('[') != std::string::npos);
    despite_signals([&] { socket.bind(endpoint); });
    return socket.get(zmq::sockopt::last_endpoint);
  } catch (const zmq::error_t& error) {
    fail_run("cannot publish KV events at {}: {}", printable(endpoint), error.what());
  }
}

void connect_to(zmq::socket_t& socket, const std::string& endpoint) {
  try {
    socket.set(zmq::sockopt::ipv6, endpoint.find('[') != std::string::npos);
    despite_signals([&] { socket.connect(endpoint); });
  } catch (const zmq::error_t& error) {
    fail_run("cannot connect to {}: {}; give a host and a port", printable(endpoint), error.what());
  }
}

void send(zmq::socket_t& socket, std::initializer_list<std::string_view> frames,
          zmq::message_t last) {
  constexpr auto kMore = zmq::send_flags::sndmore | zmq::send_flags::dontwait;
  for (const std::string_view frame : frames)
    if (!despite_signals([&] { return socket.send(zmq::message_t(frame), kMore); })) return;
  despite_signals([&] { return socket.send(last, zmq::send_flags::dontwait); });
}

std::string number_frame(std::uint64_t number) {
  const std::uint64_t big_endian = htobe64(number);
  return {reinterpret_cast<const char*>(&big_endian), sizeof big_endian};
}

std::optional<std::uint64_t> number_in(const zmq::message_t& frame) {
  std::uint64_t big_endian = 0;
  if (frame.size() != sizeof big_endian) return std::nullopt;
  std::memcpy(&big_endian, frame.data(), sizeof big_endian);
  return be64toh(big_endian);
}

Channel::Channel(Loop& loop, zmq::socket_t socket, int messages_per_turn, Reader reader)
    : socket_(std::move(socket)),
      messages_per_turn_(messages_per_turn),
      reader_(std::move(reader)),
      watch_(loop, socket_.get(zmq::sockopt::fd), [this] { poll(); }),
      next_turn_(loop, [this] { poll(); }) {
  resume();
}

// The descriptor signals only what comes after the socket was found empty.
void Channel::resume() {
  is_paused_ = false;
  next_turn_.after({});
}

void Channel::poll() {
  for (int count = 0; count < messages_per_turn_; ++count) {
    // Asking clears the descriptor, which a paused channel must do too.
    const int ready = despite_signals([&] { return socket_.get(zmq::sockopt::events); });
    if ((ready & ZMQ_POLLIN) == 0 || is_paused_) return;
    const auto receive = [&] {
      return zmq::recv_multipart(socket_, std::back_inserter(frames_), zmq::recv_flags::dontwait);
    };
    if (despite_signals(receive)) reader_(frames_);
    frames_.clear();
  }
  next_turn_.after({});
}

}  // namespace servecast::live::events
