#include "report/trace/trace_events.h"

#include <fmt/format.h>

#include <array>

#include "base/error.h"

namespace servecast::report {
namespace {

std::int64_t microseconds(Time time) {
  return std::chrono::round<std::chrono::microseconds>(time.time_since_epoch()).count();
}

}  // namespace

TraceEvents::TraceEvents(const Sink& sink) : json_(sink) {
  json_.open('{');
  json_.key("displayTimeUnit").text("ms");
  json_.key("traceEvents").open('[');
}

void TraceEvents::finish() {
  json_.raw("\n]}\n");
  json_.flush();
}

TraceEvents::Id TraceEvents::worker(engine::Role role, std::uint32_t index) {
  constexpr std::array<std::string_view, 3> kNames = {"worker", "prefill worker", "decode worker"};
  constexpr std::int64_t kPlacesPerPool = 1'000'000;
  const auto [known, is_new] = workers_.try_emplace({role, index});
  const auto pool = static_cast<std::uint8_t>(role);
  if (is_new) {
    known->second =
        add_process(fmt::format("{} {}", kNames.at(pool), index), pool * kPlacesPerPool + index);
  }
  return known->second;
}

TraceEvents::Id TraceEvents::add_process(std::string_view name, std::int64_t place) {
  const Id process = ++threads_;
  open("M", "process_name", Thread{process, process});
  close([&](JsonStream& json) { json.key("name").text(name); });
  open("M", "process_sort_index", Thread{process, process});
  close([&](JsonStream& json) { json.key("sort_index").integer(place); });
  return process;
}

TraceEvents::Thread TraceEvents::add_thread(Id process, std::string_view name) {
  const Thread thread{process, ++threads_};
  open("M", "thread_name", thread);
  close([&](JsonStream& json) { json.key("name").text(name); });
  return thread;
}

void TraceEvents::slice(Thread thread, std::string_view name, Time start, Time end,
                        const Arguments& arguments) {
  open("X", name, thread);
  json_.key("ts").integer(microseconds(start));
  json_.key("dur").integer(microseconds(end) - microseconds(start));
  close(arguments);
}

void TraceEvents::instant(Thread thread, std::string_view name, Time at,
                          const Arguments& arguments) {
  open("i", name, thread);
  json_.key("s").text("t");
  json_.key("ts").integer(microseconds(at));
  close(arguments);
}

void TraceEvents::begin(const Track& track, std::string_view name, Time at,
                        const Arguments& arguments) {
  open("b", name, track, at);
  close(arguments);
}

void TraceEvents::end(const Track& track, std::string_view name, Time at) {
  open("e", name, track, at);
  close({});
}

void TraceEvents::open(std::string_view phase, std::string_view name, Thread thread) {
  if (++events_ > kMaxTraceEvents)
    fail_run(
        "the trace has more than {} events, the most that --export-trace writes; use fewer "
        "requests",
        kMaxTraceEvents);
  json_.item().raw("\n");
  json_.open('{');
  json_.key("ph").text(phase);
  json_.key("name").text(name);
  json_.key("pid").integer(thread.process);
  json_.key("tid").integer(thread.id);
}

void TraceEvents::open(std::string_view phase, std::string_view name, const Track& track, Time at) {
  open(phase, name, Thread{track.process, track.process});
  json_.key("cat").text(track.category);
  // With a plain `id`, Perfetto draws the slices of all processes on one track.
  json_.key("id2").open('{');
  json_.key("local").text(fmt::format("{:#x}", track.id));
  json_.close('}');
  json_.key("ts").integer(microseconds(at));
}

void TraceEvents::close(const Arguments& arguments) {
  if (arguments) {
    json_.key("args").open('{');
    arguments(json_);
    json_.close('}');
  }
  json_.close('}');
}

}  // namespace servecast::report
