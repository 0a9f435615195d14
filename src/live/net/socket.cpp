#include "live/net/socket.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <openssl/ssl.h>

#include <algorithm>
#include <array>
#include <boost/asio/connect.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/ssl.hpp>
#include <cstdlib>
#include <filesystem>
#include <optional>
#include <utility>

#include "base/spelling.h"

namespace servecast::live {
namespace {

namespace asio = boost::asio;
using asio::ip::tcp;
using boost::system::error_code;
using Executor = asio::io_context::executor_type;
using TcpSocket = asio::basic_stream_socket<tcp, Executor>;

/// Every connection has a buffer for a few events; more is read through the stack.
constexpr std::size_t kOwnBufferBytes = 2048;
constexpr std::size_t kBurstBytes = 64 << 10;

/// OpenSSL's own defaults lead to the folder that it was built in.
const char* certificate_file() {
  if (const char* chosen = std::getenv("SSL_CERT_FILE")) return chosen;
  for (const char* path : {"/etc/pki/tls/certs/ca-bundle.crt", "/etc/ssl/ca-bundle.pem"})
    if (std::filesystem::exists(path)) return path;
  return "/etc/ssl/certs/ca-certificates.crt";
}

asio::ssl::context& tls_context() {
  static asio::ssl::context context = [] {
    OPENSSL_init_ssl(OPENSSL_INIT_NO_LOAD_CONFIG, nullptr);
    asio::ssl::context made(asio::ssl::context::tls_client);
    error_code error;
    if (made.load_verify_file(certificate_file(), error))
      fail_run("cannot read the certificates in {}; set SSL_CERT_FILE to a bundle of them",
               printable(certificate_file()));
    made.set_verify_mode(asio::ssl::verify_peer);
    return made;
  }();
  return context;
}

void keep_from_children(int descriptor) { ::fcntl(descriptor, F_SETFD, FD_CLOEXEC); }

}  // namespace

struct Socket::State final : Outbox::Sender, std::enable_shared_from_this<State> {
  State(Loop& its_loop, TcpSocket made) : loop(its_loop), socket(std::move(made)) {}

  /// A completion handler that goes on with `next` after a success, unless the owner has gone.
  template <typename Next>
  auto then(Next next) {
    return [self = shared_from_this(), next](const error_code& error, const auto&... results) {
      if (self->is_closed) return;
      if (error) {
        self->fail(error);
      } else {
        next(results...);
      }
    };
  }

  void connect(const std::string& host, std::uint16_t port) {
    error_code is_name;
    const asio::ip::address address = asio::ip::make_address(host, is_name);
    if (tls) {
      tls->set_verify_callback(asio::ssl::host_name_verification(host));
      if (is_name) SSL_set_tlsext_host_name(tls->native_handle(), host.c_str());
    }
    if (!is_name) {
      is_ipv4 = address.is_v4();
      socket.async_connect({address, port}, then([this] { shake_hands(); }));
      return;
    }
    resolver.emplace(socket.get_executor());
    resolver->async_resolve(
        host, std::to_string(port), then([this](const auto& found) {
          is_ipv4 = std::ranges::all_of(
              found, [](const auto& entry) { return entry.endpoint().address().is_v4(); });
          asio::async_connect(socket, found, then([this](const auto&) { shake_hands(); }));
        }));
  }

  void shake_hands() {
    prepare();
    const auto begin = [this] {
      has_connected = true;
      read();
      flush_later();
    };
    if (tls) {
      tls->async_handshake(asio::ssl::stream_base::client, then(begin));
    } else {
      begin();
    }
  }

  void prepare() {
    error_code ignored;  // a broken connection fails at its first use
    std::ignore = socket.set_option(tcp::no_delay(true), ignored);
    std::ignore = socket.non_blocking(true, ignored);
    keep_from_children(socket.native_handle());
  }

  void read() {
    if (is_reading || is_paused || is_closed || !has_connected || owner == nullptr) return;
    is_reading = true;
    auto handler = then([this](std::size_t count) { deliver(count); });
    if (tls) {
      tls->async_read_some(asio::buffer(buffer), std::move(handler));
    } else {
      socket.async_read_some(asio::buffer(buffer), std::move(handler));
    }
  }

  void deliver(std::size_t count) {
    owner->on_bytes({buffer.data(), count});
    if (count == buffer.size() && !tls && !is_closed && !is_paused) {
      std::array<char, kBurstBytes> burst;
      error_code error;  // the next read meets it again, or the end
      count = socket.read_some(asio::buffer(burst), error);
      if (count > 0) owner->on_bytes({burst.data(), count});
    }
    is_reading = false;
    read();
  }

  void flush_later() {
    if (!std::exchange(is_flush_due, true)) loop.outbox().add(shared_from_this());
  }

  Outbox::Parcel pack() override {
    if (is_closed || !has_connected || !sending.empty()) return {};
    is_packed = true;
    sending.swap(waiting);
    if (tls) return {};
    return {socket.native_handle(), sending};
  }

  void on_taken(std::size_t count) override {
    is_flush_due = false;
    if (!std::exchange(is_packed, false) || is_closed) return;
    advance(count);
    send_rest();  // which meets any error again
  }

  void advance(std::size_t count) {
    sent += count;
    position += count;
  }

  void send_rest() {
    if (position < sending.size()) {
      const asio::const_buffer rest = asio::buffer(sending) + position;
      auto handler = then([this](std::size_t count) {
        advance(count);
        send_rest();
      });
      if (tls) {
        tls->async_write_some(rest, std::move(handler));
      } else {
        socket.async_write_some(rest, std::move(handler));
      }
      return;
    }
    position = 0;
    sending.clear();
    // An idle connection does not keep the room of its longest message.
    if (sending.capacity() > kOwnBufferBytes) sending.shrink_to_fit();
    if (!waiting.empty()) {
      flush_later();
      return;
    }
    error_code ignored;
    if (is_finishing) std::ignore = socket.shutdown(tcp::socket::shutdown_send, ignored);
    owner->on_sent();
  }

  bool is_shortage(const error_code& error) const {
    namespace errc = boost::system::errc;
    // Over IPv6 the last can also mean that this machine has no such address at all.
    return error == errc::too_many_files_open || error == errc::too_many_files_open_in_system ||
           error == errc::no_buffer_space || error == errc::not_enough_memory ||
           (is_ipv4 && error == errc::address_not_available);
  }

  void fail(error_code error) {
    // Connecting by name hides a lack of descriptors behind other errors.
    if (error_code cause; !socket.is_open() && is_shortage(socket.open(tcp::v4(), cause)))
      error = cause;
    has_lacked_resources = !has_connected && is_shortage(error);
    close();
    owner->on_closed(error == asio::error::eof ? "" : error.message());
  }

  void close() {
    is_closed = true;
    if (is_packed) loop.outbox().settle();
    error_code ignored;
    std::ignore = socket.close(ignored);
  }

  Loop& loop;
  TcpSocket socket;
  std::optional<asio::ip::basic_resolver<tcp, Executor>> resolver;
  std::unique_ptr<asio::ssl::stream<TcpSocket&>> tls;
  Owner* owner = nullptr;
  std::string waiting;
  std::string sending;
  std::size_t position = 0;  // in `sending`
  std::uint64_t sent = 0;
  bool has_connected = false;
  bool has_lacked_resources = false;
  bool is_ipv4 = false;
  bool is_reading = false;
  bool is_paused = false;
  bool is_flush_due = false;
  bool is_packed = false;  // the outbox has `sending`
  bool is_finishing = false;
  bool is_closed = false;
  std::array<char, kOwnBufferBytes> buffer{};
};

Socket Socket::connect(Loop& loop, const std::string& host, std::uint16_t port, bool tls) {
  const auto state = std::make_shared<State>(loop, TcpSocket(loop.context()));
  if (tls)
    state->tls = std::make_unique<asio::ssl::stream<TcpSocket&>>(state->socket, tls_context());
  state->connect(host, port);
  return Socket(state);
}

Socket::~Socket() {
  if (state_) state_->close();
}

void Socket::start(Owner& owner) {
  state_->owner = &owner;
  state_->read();
}

bool Socket::has_connected() const { return state_->has_connected; }

bool Socket::has_lacked_resources() const { return state_->has_lacked_resources; }

void Socket::write(std::string_view bytes) {
  state_->waiting += bytes;
  state_->flush_later();
}

std::size_t Socket::backlog() const {
  return state_->waiting.size() + state_->sending.size() - state_->position;
}

std::uint64_t Socket::sent() const { return state_->sent; }

void Socket::finish_writing() {
  state_->is_finishing = true;
  state_->flush_later();
}

void Socket::pause() { state_->is_paused = true; }

void Socket::resume() {
  state_->is_paused = false;
  state_->read();
}

struct Listener::State : std::enable_shared_from_this<State> {
  State(Loop& its_loop, std::function<void(Socket)> call)
      : loop(its_loop),
        acceptor(its_loop.context()),
        accepted(std::move(call)),
        retry(its_loop, [this] { accept(); }) {}

  void go_on() {
    if (!is_paused && !std::exchange(is_accepting, true)) accept();
  }

  void accept() {
    acceptor.async_accept([self = shared_from_this()](const error_code& error, TcpSocket socket) {
      if (!self->acceptor.is_open()) return;
      if (error) {  // out of descriptors, most likely: clients wait in the kernel's queue
        self->retry.after(std::chrono::milliseconds(50));
        return;
      }
      const auto state = std::make_shared<Socket::State>(self->loop, std::move(socket));
      state->prepare();
      state->has_connected = true;
      self->accepted(Socket(state));
      self->is_accepting = false;
      self->go_on();
    });
  }

  Loop& loop;
  asio::basic_socket_acceptor<tcp, Executor> acceptor;
  std::function<void(Socket)> accepted;
  Timer retry;
  bool is_accepting = false;
  bool is_paused = false;
};

Listener::Listener(Loop& loop, const std::string& host, std::uint16_t port,
                   std::function<void(Socket)> accepted)
    : state_(std::make_shared<State>(loop, std::move(accepted))) {
  try {
    asio::ip::basic_resolver<tcp, Executor> resolver(loop.context());
    const tcp::endpoint endpoint =
        *resolver.resolve(host, std::to_string(port), asio::ip::resolver_base::passive).begin();
    state_->acceptor = {loop.context(), endpoint};
  } catch (const boost::system::system_error& error) {
    fail_run("cannot listen on port {} of {}: {}; change --host or --port (0 picks a free one)",
             port, printable(host), error.code().message());
  }
  keep_from_children(state_->acceptor.native_handle());
  state_->go_on();
}

Listener::~Listener() {  // NOLINT(bugprone-exception-escape): cancelling cannot fail
  state_->retry.cancel();
  error_code ignored;
  std::ignore = state_->acceptor.close(ignored);
}

std::uint16_t Listener::port() const { return state_->acceptor.local_endpoint().port(); }

void Listener::pause() { state_->is_paused = true; }

void Listener::resume() {
  state_->is_paused = false;
  state_->go_on();
}

}  // namespace servecast::live
