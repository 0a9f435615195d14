// The requests of a trace: a slice for each, with its phases inside.

#include <algorithm>
#include <initializer_list>
#include <optional>
#include <string_view>

#include "report/rows/names.h"
#include "report/trace/trace_writer.h"

namespace servecast::report {
namespace {

using workload::RequestId;

struct Phase {
  std::string_view name;
  Time until;  // `kNever` if the request got no further
};

class RequestTracer {
 public:
  RequestTracer(const Prediction& prediction, Time end, TraceEvents& events)
      : prediction_(prediction), end_(end), events_(events) {}

  void add_all(const RunRecord& record) {
    record_ = &record;
    for (RequestId id = 0; id < record.requests.size(); ++id) add(id);
  }

 private:
  Time absolute(Time time) const {
    return time == kNever ? end_ : time + record_->start().time_since_epoch();
  }

  void add(RequestId id) {
    const RequestRecord& request = record_->requests[id];
    const TraceEvents::Track track = events_.add_track(process_of(id), "request");
    events_.begin(track, "request", absolute(request.arrival),
                  [&](JsonStream& json) { describe(json, id); });
    if (!record_->handoffs.empty()) {
      const HandoffRecord& handoff = record_->handoffs[id];
      add_phases(track, request,
                 {{"queued", request.first_admission},
                  {"prefill", handoff.source_held},
                  {"hand-off", handoff.decode_admission},
                  {"decode", kNever}});
    } else if (request.end == kNever) {  // its tokens are not on record
      add_phases(track, request, {{"queued", request.first_admission}, {"running", kNever}});
    } else {
      add_phases(track, request,
                 {{"queued", request.first_admission},
                  {"prefill", request.first_token},
                  {"decode", kNever}});
    }
    events_.end(track, "request", absolute(request.end));
  }

  void add_phases(const TraceEvents::Track& track, const RequestRecord& request,
                  std::initializer_list<Phase> phases) {
    Time start = absolute(request.arrival);
    for (const Phase& phase : phases) {
      const Time end = absolute(std::min(phase.until, request.end));
      if (end <= start) continue;
      events_.begin(track, phase.name, start);
      events_.end(track, phase.name, end);
      start = end;
    }
  }

  /// The last worker that admitted it.
  TraceEvents::Id process_of(RequestId id) {
    const RequestRecord& request = record_->requests[id];
    if (request.first_admission == kNever) {
      if (!unadmitted_) unadmitted_ = events_.add_process("never admitted", INT32_MAX);
      return *unadmitted_;
    }
    if (record_->handoffs.empty()) return events_.worker(engine::Role::kAggregated, request.worker);
    const HandoffRecord& handoff = record_->handoffs[id];
    return handoff.destination_activated != kNever
               ? events_.worker(engine::Role::kDecode, request.worker)
               : events_.worker(engine::Role::kPrefill, handoff.prefill_worker);
  }

  void describe(JsonStream& json, RequestId id) const {
    const RequestRecord& request = record_->requests[id];
    const workload::Identity identity = prediction_.identity(request.session, request.turn);
    json.key("request").integer(record_->first_id() + id);
    json.key("uuid").text(uuid_of(record_->first_id() + id));
    if (!identity.request_id.empty()) json.key("request_id").text(identity.request_id);
    json.key("session_id").text(identity.session);
    json.key("status").text(request.end == kNever ? "unfinished" : name_of(request.status));
    json.key("input_length").integer(request.prompt_tokens);
    json.key("reused_input_tokens").integer(request.most_reuse);
    if (request.end != kNever) json.key("output_length").integer(request.output_tokens);
  }

  const Prediction& prediction_;
  Time end_;
  TraceEvents& events_;
  const RunRecord* record_ = nullptr;
  std::optional<TraceEvents::Id> unadmitted_;
};

}  // namespace

void trace_requests(const Prediction& prediction, Time end, TraceEvents& events) {
  RequestTracer tracer(prediction, end, events);
  if (prediction.record.warmup) tracer.add_all(*prediction.record.warmup);
  tracer.add_all(prediction.record);
}

}  // namespace servecast::report
