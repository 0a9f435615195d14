#pragma once

#include <cstdint>
#include <deque>
#include <functional>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "live/events/subscriber.h"
#include "live/http/client.h"
#include "live/route/cache_mirror.h"
#include "live/route/hub.h"
#include "live/route/worker_page.h"

namespace servecast::live::route {

/// A server behind the router. It checks its health, reads its metrics and follows its KV events,
/// and keeps the simulator's router told.
class Worker {
 public:
  struct Rank {
    Rank(Hub& hub, const std::string& worker, routing::TargetId its_target, int its_number);

    routing::TargetId target;
    int number;
    RankSeries series;
    std::optional<CacheMirror> mirror;
    std::optional<events::Subscriber> subscriber;
  };

  /// `changed` is called when it starts or stops taking requests.
  Worker(Hub& hub, WorkerAddress address, std::uint64_t number,
         std::span<const routing::TargetId> targets, std::function<void(Worker&)> changed);
  Worker(const Worker&) = delete;
  Worker& operator=(const Worker&) = delete;
  ~Worker();

  const WorkerAddress& address() const { return address_; }
  std::uint64_t number() const { return number_; }
  std::deque<Rank>& ranks() { return ranks_; }
  http::Client& client() { return client_; }
  WorkerSeries& series() { return series_; }

  bool was_checked() const { return health_ != Health::kUnknown; }
  bool is_down() const { return health_ == Health::kDown; }
  bool is_listed() const { return is_listed_; }
  bool takes_requests() const { return health_ == Health::kUp && is_listed_; }
  std::int64_t blocks_of_rank() const { return blocks_; }
  /// As it listed them when it came up.
  const std::vector<std::string>& models() const { return models_; }

  /// One that is no longer listed finishes the requests that it has.
  void set_listed(bool is_listed);
  /// It gets no requests until it passes a check.
  void mark_down(std::string_view reason);
  /// The router could not open a connection to it, which says nothing of its health.
  void note_shortage(std::string_view reason);
  /// Warns if an answer with this status refuses a key that no client can mend.
  void check_key(int status);
  void refresh_series();

  /// Requests that are at it. It must outlive them.
  std::int64_t requests = 0;

 private:
  enum class Health : std::uint8_t { kUnknown, kUp, kDown };

  void get(std::string_view path, void (Worker::*next)(const http::Reply&));
  void on_health(const http::Reply& reply);
  void on_page(const http::Reply& reply);
  void on_models(const http::Reply& reply);
  void check_events();
  void warn_once(const std::string& line);
  void open_ranks();
  void subscribe(Rank& rank, const events::Source& source);
  void on_batch(CacheMirror& mirror, const events::Batch& batch);

  Hub& hub_;
  const WorkerAddress address_;
  const std::string name_;
  const std::uint64_t number_;
  std::function<void(Worker&)> changed_;
  WorkerSeries series_;
  std::deque<Rank> ranks_;
  http::Client client_;
  Timer next_check_;

  Health health_ = Health::kUnknown;
  bool is_listed_ = true;
  int failed_checks_ = 0;
  Time up_at_{};
  bool has_health_page_ = true;
  bool has_page_ = true;
  WorkerPage page_;
  std::vector<std::string> models_;
  std::set<std::string> warnings_;
  std::int64_t blocks_ = 0;
  std::int64_t unplaced_stores_ = 0;
  bool has_warned_of_block_size_ = false;
};

}  // namespace servecast::live::route
