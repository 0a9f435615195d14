#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <string_view>
#include <tuple>

#include "cluster/observer.h"
#include "report/json_stream.h"

namespace servecast::report {

/// The most events in a trace, which makes about 1 GB.
inline constexpr std::int64_t kMaxTraceEvents = 10'000'000;

/// Writes a document in Chrome's Trace Event Format, an event to a line. Times are rounded to
/// whole microseconds, so that no reader's arithmetic makes neighbouring slices overlap.
class TraceEvents {
 public:
  /// Processes and threads are numbered together, as in an operating system.
  using Id = std::int64_t;
  struct Thread {
    Id process = 0;
    Id id = 0;
  };
  /// Slices that nest in each other, and may overlap any others of their process.
  struct Track {
    Id process = 0;
    Id id = 0;
    std::string_view category;
  };
  /// Writes the members of an event's `args`.
  using Arguments = std::function<void(JsonStream& json)>;

  /// `sink` outlives it.
  explicit TraceEvents(const Sink& sink);
  void finish();

  /// A worker is a process, made when it is first asked for.
  Id worker(engine::Role role, std::uint32_t index);
  Id add_process(std::string_view name, std::int64_t place);
  Thread add_thread(Id process, std::string_view name);
  Track add_track(Id process, std::string_view category) { return {process, ++tracks_, category}; }

  /// Those of one thread must not overlap.
  void slice(Thread thread, std::string_view name, Time start, Time end,
             const Arguments& arguments);
  void instant(Thread thread, std::string_view name, Time at, const Arguments& arguments);
  void begin(const Track& track, std::string_view name, Time at, const Arguments& arguments = {});
  void end(const Track& track, std::string_view name, Time at);

 private:
  void open(std::string_view phase, std::string_view name, Thread thread);
  void open(std::string_view phase, std::string_view name, const Track& track, Time at);
  void close(const Arguments& arguments);

  JsonStream json_;
  std::map<std::tuple<engine::Role, std::uint32_t>, Id> workers_;
  Id threads_ = 0;
  Id tracks_ = 0;
  std::int64_t events_ = 0;
};

}  // namespace servecast::report
