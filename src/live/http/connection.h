#pragma once

#include <cstdint>
#include <list>
#include <memory>
#include <optional>

#include "live/http/parser.h"
#include "live/http/server.h"

namespace servecast::live::http {

/// A server's side of one client: it reads a request, waits for its answer, and reads the next.
class Connection final : private Socket::Owner {
 public:
  Connection(Server& server, Socket socket, bool is_over_limit);
  Connection(const Connection&) = delete;
  Connection& operator=(const Connection&) = delete;
  ~Connection();

  /// These may destroy it.
  void check_deadlines(Time now);
  void drain();

  std::list<Connection>::iterator place;  ///< in its server's list
  /// It came when the server was full, so it gets one answer: an error, unless its path is open.
  const bool is_surplus;

 private:
  friend class Exchange;

  enum class Phase : std::uint8_t {
    kIdle,
    kReading,
    kAnswering,
    kClosing,    ///< once the backlog is out
    kLingering,  ///< closing on a client that still sends would reset it before it read the error
  };

  void on_bytes(std::string_view bytes) override;
  void on_sent() override;
  void on_closed(std::string_view error) override;

  Time request_deadline() const;
  void read_requests();
  void begin_request();
  void add_body(std::string_view bytes);
  void dispatch();
  void open_exchange();
  /// Answers a request that was not read to its end, and so closes.
  void reject(const Refusal& refusal);
  void finish_answer();
  void release_exchange();
  bool is_backed_up() const;

  Server& server_;
  Socket socket_;
  Parser parser_{Parser::Side::kRequests};
  Phase phase_ = Phase::kIdle;
  Time deadline_;
  std::shared_ptr<Exchange> exchange_;
  const Server::Route* route_ = nullptr;
  std::optional<Refusal> refusal_;  // in place of a route; the body is thrown away
  std::int64_t body_bytes_ = 0;
  bool keeps_alive_ = false;
  bool is_http_1_0_ = false;
  bool was_backed_up_ = false;
  // When the client was last seen to take some of its backlog.
  std::uint64_t sent_ = 0;
  Time sent_at_;
};

}  // namespace servecast::live::http
