#pragma once

#include <deque>
#include <functional>
#include <list>
#include <map>
#include <span>
#include <string>

#include "live/http/client.h"

namespace servecast::live::observe {

/// Prompt tokens, and how many of them were found in a cache.
struct Reuse {
  double cached = 0;
  double prompt = 0;

  double share() const { return prompt > 0 ? cached / prompt : 0; }
  Reuse& operator+=(const Reuse& more) {
    cached += more.cached;
    prompt += more.prompt;
    return *this;
  }
};

/// Reads the cache counters of metrics pages, and sums what they gain after their first reading.
class HitMeter {
 public:
  /// `warn` is told when a page stops being of use.
  HitMeter(Loop& loop, std::span<const http::Url> urls, Duration window,
           std::function<void(const std::string&)> warn);

  /// Reads the pages that are not being read.
  void poll();
  /// Runs the loop until all have been read anew.
  void poll_and_wait();

  /// Whether any page has had such counters.
  bool has_counters() const { return has_counters_; }
  /// Of the cache's lookups.
  const Reuse& lookups() const { return lookups_; }
  /// Of the requests that ended in the last `window`.
  Reuse recent() const;

 private:
  struct Page {
    Page(Loop& loop, const http::Url& url) : client(loop, url) {}

    http::Client client;
    std::map<std::string_view, double> counters;
    bool has_baseline = false;
    bool is_being_read = false;
    bool is_useless = false;
  };

  void read(Page& page, const http::Reply& reply);
  void complain(Page& page, std::string_view why);
  void wait();

  Loop& loop_;
  Duration window_;
  std::function<void(const std::string&)> warn_;
  std::list<Page> pages_;
  int being_read_ = 0;
  bool is_waited_for_ = false;
  bool has_counters_ = false;
  Reuse lookups_;
  std::deque<std::pair<Time, Reuse>> gains_;
};

}  // namespace servecast::live::observe
