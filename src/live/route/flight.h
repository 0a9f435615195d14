#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string_view>
#include <vector>

#include "live/http/client.h"
#include "live/http/exchange.h"
#include "live/route/answer_reader.h"
#include "live/route/prompt.h"
#include "live/route/roster.h"

namespace servecast::live::route {

class Proxy;

/// One request on its way through the router: tokenized if need be, placed, sent, and relayed.
/// Nothing reaches the client before the first byte of a body, so until then it can go elsewhere.
/// It ends once, in `end`, which destroys it as soon as the current callback has returned.
class Flight final : private http::Receiver {
 public:
  Flight(Proxy& proxy, workload::RequestId id, std::shared_ptr<http::Exchange> exchange,
         Endpoint endpoint, Inquiry inquiry);
  Flight(const Flight&) = delete;
  Flight& operator=(const Flight&) = delete;
  ~Flight();

  void start();
  void on_decision(const routing::Decision& decision);
  /// A worker has started or stopped taking requests.
  void on_change(const Worker& worker);
  /// The router is stopping.
  void abandon();
  /// Answers with an error. It is at no worker, and in no queue.
  void refuse(const http::Refusal& refusal);
  void add_to_gauges() const;

 private:
  enum class Stage : std::uint8_t { kUnplaced, kTokenizing, kQueued, kSent, kRelaying, kEnded };

  void tokenize(Worker& worker);
  void submit();
  routing::Call make_call(workload::Path prompt) const;
  void send(bool on_new_connection);

  void on_head(const http::Head& head) override;
  void on_body(std::string_view bytes) override;
  void on_end() override;
  void on_failure(const http::Failure& failure) override;

  void on_unreachable(std::string_view reason);
  void begin_answer();
  bool can_retry() const;
  void retry();
  /// Takes it out of the queue, or off its worker.
  void leave(routing::Fate fate);
  void end(Ending ending);

  // In flight_counts.cpp.
  void count_placement(const routing::Decision& decision);
  void count_tokens(Tokens count, Time now);
  void count_attempt(routing::Fate fate, Time now);
  void count_end(Ending ending);

  Proxy& proxy_;
  Hub& hub_;
  const workload::RequestId id_;
  const std::shared_ptr<http::Exchange> exchange_;
  const Endpoint endpoint_;
  Inquiry inquiry_;
  const Time arrival_;
  Stage stage_ = Stage::kUnplaced;
  std::optional<workload::Path> prompt_;  // retained
  int retries_ = 0;
  routing::TargetId failed_on_ = routing::kNoTarget;

  // Of the current attempt.
  Roster::Seat seat_;
  Time sent_at_{};
  bool is_resent_ = false;  // to the same worker, which may have read it the first time
  http::Call* call_ = nullptr;
  http::Head head_;
  AnswerReader answer_;
  ModelSeries* model_ = nullptr;  // once a worker has accepted it
  Tokens counted_tokens_ = 0;
  Time last_token_at_{};
};

}  // namespace servecast::live::route
