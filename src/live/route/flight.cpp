#include "live/route/flight.h"

#include <algorithm>
#include <string>
#include <utility>

#include "live/route/forwarding.h"
#include "live/route/proxy.h"

namespace servecast::live::route {
namespace {

using routing::Fate;
using Verdict = routing::Decision::Verdict;
using Cause = http::Failure::Kind;

constexpr Duration kTokenizeTimeout = std::chrono::seconds(2);

/// The worker is at fault, and another may do better.
bool blames_worker(int status) { return status == 429 || (status >= 500 && status != 501); }

Ending ending_of(int status) {
  if (status < 400) return Ending::kSuccess;
  if (status == 404) return Ending::kNotFound;
  if (status == 429 || status == 529) return Ending::kOverload;
  if (status == 503) return Ending::kUnavailable;
  return status < 500 ? Ending::kValidation : Ending::kInternal;
}

const char* why_shed(workload::Reason reason) {
  switch (reason) {
    case workload::Reason::kQueueFull:
      return "the router's queue is full";
    case workload::Reason::kOverdue:
      return "the request's deadline passed in the router's queue";
    case workload::Reason::kTooManySessions:
      return "the router has no room for another session";
    default:
      return "every worker is overloaded";
  }
}

}  // namespace

Flight::Flight(Proxy& proxy, workload::RequestId id, std::shared_ptr<http::Exchange> exchange,
               Endpoint endpoint, Inquiry inquiry)
    : proxy_(proxy),
      hub_(proxy.hub_),
      id_(id),
      exchange_(std::move(exchange)),
      endpoint_(endpoint),
      inquiry_(std::move(inquiry)),
      arrival_(hub_.loop.now()) {}

Flight::~Flight() {
  if (prompt_) hub_.tree.release(prompt_->edge);
}

void Flight::start() {
  exchange_->on_gone = [this] {
    // Some clients hang up at [DONE], before the end of the body.
    if (answer_.has_said_done()) {
      call_->cancel();
      on_end();
      return;
    }
    hub_.meters.disconnected.Increment();
    if (proxy_.recorder_ && stage_ == Stage::kSent && endpoint_ != Endpoint::kOther)
      proxy_.recorder_->add_unanswered(arrival_, inquiry_);
    leave(Fate::kCanceled);
    end(Ending::kCancelled);
  };
  exchange_->on_drained = [this] { call_->resume(); };
  Worker* tokenizer = inquiry_.to_tokenize.empty() ? nullptr : proxy_.roster_.next_open();
  if (tokenizer) {
    tokenize(*tokenizer);
  } else {
    submit();
  }
}

void Flight::tokenize(Worker& worker) {
  stage_ = Stage::kTokenizing;
  ++worker.requests;
  const std::string body = std::move(inquiry_.to_tokenize);
  const auto headers =
      forwarded(exchange_->request.headers, {{"authorization", proxy_.worker_authorization_}});
  const auto go_on = [&proxy = proxy_, id = id_, &worker](const http::Reply& reply) {
    --worker.requests;
    if (reply.is_unreachable) worker.mark_down(reply.error);
    Flight* flight = proxy.find(id);
    if (!flight) return;
    // Its text's hashes match no event, so it is then placed by load alone.
    if (reply.status != 200 || !proxy.reader_.take_tokens(reply.body, flight->inquiry_))
      proxy.hub_.meters.tokenize_errors.Increment();
    flight->submit();
  };
  worker.client().fetch({"POST", "/tokenize", headers, body, kTokenizeTimeout}, go_on);
}

void Flight::submit() {
  stage_ = Stage::kUnplaced;
  if (!proxy_.is_ready()) {
    refuse({503, "no worker is available"});
    return;
  }
  if (endpoint_ == Endpoint::kOther) {
    Worker* worker = proxy_.roster_.next_open();
    seat_ = {worker, &worker->ranks().front()};
    ++worker->requests;
    send(false);
    return;
  }
  if (!prompt_) {
    const Prompt& prompt = inquiry_.prompt;
    prompt_ =
        hub_.router.keeps_books()
            ? hub_.tree.extend({}, {prompt.hashes, proxy_.reader_.run_length(), prompt.length})
            : workload::Path{};
  }
  const routing::Call call = make_call(*prompt_);
  // Plain round robin reads nothing of a call.
  if (!hub_.router.keeps_books() && call.target != routing::kNoTarget) {
    on_decision({.id = id_, .target = call.target});
    return;
  }
  routing::Decision decision = hub_.router.submit(call, hub_.loop.now());
  if (!hub_.router.keeps_books() && decision.target == failed_on_)
    decision = hub_.router.submit(call, hub_.loop.now());
  on_decision(decision);
  proxy_.stir();
}

routing::Call Flight::make_call(workload::Path prompt) const {
  const workload::Tags& tags = inquiry_.tags;
  const auto& classes = hub_.setup.classes;
  const auto named = std::ranges::find(classes, tags.policy_class, &Setup::Class::name);
  const bool has_class = named != classes.end();
  routing::Call call{
      .id = id_,
      .arrival = arrival_,
      .prompt = prompt,
      .session = inquiry_.session,
      .sibling_group = inquiry_.sibling_group,
      .hints = hub_.setup.reads_hints ? tags.hints : workload::Hints{},
      .priority = tags.priority.value_or(has_class ? named->priority : 0),
      .strict_priority = tags.strict_priority,
      .policy_class = static_cast<std::uint16_t>(has_class ? named - classes.begin() + 1 : 0),
      .dp_rank = tags.dp_rank,
      .is_retry = failed_on_ != routing::kNoTarget,
      .failed_on = failed_on_};
  if (inquiry_.worker && failed_on_ == routing::kNoTarget)
    for (Worker& worker : proxy_.roster_.workers())
      if (worker.number() == inquiry_.worker && worker.takes_requests())
        call.target = worker.ranks()[std::max<int>(0, tags.dp_rank) % worker.ranks().size()].target;
  return call;
}

void Flight::on_decision(const routing::Decision& decision) {
  stage_ = decision.verdict == Verdict::kQueued ? Stage::kQueued : Stage::kUnplaced;
  if (decision.verdict == Verdict::kShed) refuse({529, why_shed(decision.reason)});
  if (decision.verdict != Verdict::kPlaced) return;
  seat_ = proxy_.roster_.at(decision.target);
  ++seat_.worker->requests;
  count_placement(decision);
  send(false);
}

void Flight::send(bool on_new_connection) {
  stage_ = Stage::kSent;
  sent_at_ = hub_.loop.now();
  is_resent_ = on_new_connection;
  const http::Request& request = exchange_->request;
  const std::string rank =
      seat_.worker->ranks().size() > 1 ? std::to_string(seat_.rank->number) : "";
  const auto headers = forwarded(request.headers, {{"authorization", proxy_.worker_authorization_},
                                                   {"x-data-parallel-rank", rank}});
  call_ = &seat_.worker->client().send({request.method, request.target, headers,
                                        request.method == "GET" ? std::string_view() : request.body,
                                        hub_.options.worker_timeout, on_new_connection},
                                       *this);
}

void Flight::on_head(const http::Head& head) {
  seat_.worker->check_key(head.status);
  if (blames_worker(head.status) && can_retry()) {
    retry();
    return;
  }
  head_ = head;
  answer_ =
      AnswerReader(head.headers.find("content-type").value_or("").starts_with(http::kEventStream));
}

void Flight::begin_answer() {
  stage_ = Stage::kRelaying;
  std::string().swap(exchange_->request.body);
  if (head_.status / 100 == 2 && endpoint_ != Endpoint::kOther)
    model_ = &hub_.meters.learn_model(inquiry_.model);
  const std::string number = std::to_string(seat_.worker->number());
  // Without a length a stream can still end in an error event.
  exchange_->begin(head_.status, forwarded(head_.headers, {{"x-servecast-worker", number}}),
                   answer_.is_stream() ? std::nullopt : head_.length);
}

void Flight::on_body(std::string_view bytes) {
  if (stage_ == Stage::kSent) begin_answer();
  exchange_->write(bytes);
  if (exchange_->is_backed_up()) call_->pause();
  const Tokens count = model_ ? answer_.read(bytes) : 0;
  if (count == 0) return;
  const Time now = hub_.loop.now();
  if (counted_tokens_ == 0 || hub_.setup.keys().track_output_blocks) {
    hub_.router.on_tokens(id_, count, now);
    proxy_.stir();
  }
  count_tokens(count, now);
}

void Flight::on_end() {
  call_ = nullptr;
  if (stage_ == Stage::kSent) {
    head_.length = 0;
    answer_ = AnswerReader();
    begin_answer();
  }
  exchange_->end();
  answer_.finish();
  const Ending ending = answer_.has_error() ? Ending::kInternal : ending_of(head_.status);
  if (ending == Ending::kSuccess) {
    leave(Fate::kCompleted);
  } else {
    leave(answer_.has_error() || blames_worker(head_.status) ? Fate::kFailed : Fate::kCanceled);
  }
  end(ending);
}

void Flight::on_failure(const http::Failure& failure) {
  call_ = nullptr;
  if (answer_.has_said_done()) {
    on_end();
  } else if (failure.kind == Cause::kStale) {
    send(true);
  } else if (failure.kind == Cause::kUnreachable) {
    on_unreachable(failure.reason);
  } else if (failure.kind == Cause::kShortage) {
    seat_.worker->note_shortage(failure.reason);
    leave(Fate::kCanceled);
    refuse({529, "the router cannot open another connection: " + std::string(failure.reason)});
  } else if (failure.kind == Cause::kBroken && stage_ == Stage::kSent && can_retry()) {
    retry();
  } else {
    leave(Fate::kFailed);
    refuse({failure.kind == Cause::kTimeout ? 504 : 502,
            "the worker failed: " + std::string(failure.reason)});
  }
}

// It costs no retry, since the worker is then out of the running. But a request that the worker
// had been sent may be what killed it, and must not go on to kill them all.
void Flight::on_unreachable(std::string_view reason) {
  Worker& worker = *seat_.worker;
  const bool goes_on = !is_resent_ || can_retry();
  failed_on_ = seat_.rank->target;
  leave(Fate::kFailed);
  worker.mark_down(reason);
  if (!goes_on) {
    refuse({502, "the worker failed: the connection was closed"});
    return;
  }
  if (is_resent_) ++retries_;
  hub_.meters.retries.Increment();
  submit();
}

void Flight::on_change(const Worker& worker) {
  if (stage_ == Stage::kQueued && !proxy_.is_ready()) {
    leave(Fate::kCanceled);
    refuse({503, "no worker is available"});
  } else if (stage_ == Stage::kSent && seat_.worker == &worker && worker.is_down() && can_retry()) {
    retry();
  }
}

bool Flight::can_retry() const {
  return retries_ < hub_.options.retries && proxy_.roster_.count_open(seat_.worker) > 0;
}

void Flight::retry() {
  ++retries_;
  failed_on_ = seat_.rank->target;
  leave(Fate::kFailed);
  hub_.meters.retries.Increment();
  submit();
}

void Flight::abandon() {
  leave(Fate::kCanceled);
  refuse({503, "the router is shutting down"});
}

void Flight::leave(Fate fate) {
  if (stage_ == Stage::kQueued) hub_.router.withdraw(id_);
  stage_ = Stage::kUnplaced;
  if (call_) std::exchange(call_, nullptr)->cancel();
  if (!seat_.worker) return;
  const Time now = hub_.loop.now();
  --seat_.worker->requests;
  if (endpoint_ != Endpoint::kOther) {
    hub_.router.on_end(id_, fate, answer_.output_tokens(), now);
    count_attempt(fate, now);
    proxy_.stir();
  }
  seat_ = {};
}

void Flight::refuse(const http::Refusal& refusal) {
  if (!exchange_->has_begun()) {
    exchange_->refuse({refusal.status(), refusal.what(), "", {"retry-after", "1"}});
  } else if (answer_.is_stream()) {
    if (!answer_.is_between_events()) exchange_->write("\n\n");
    exchange_->refuse(refusal);
  } else {
    exchange_->abort();
  }
  if (refusal.status() == 529) hub_.meters.shed.Increment();
  if (refusal.status() == 529 || refusal.status() == 503) hub_.meters.router_errors.Increment();
  end(ending_of(refusal.status()));
}

void Flight::end(Ending ending) {
  ensure(stage_ != Stage::kEnded && seat_.worker == nullptr, "a request ends once, off its worker");
  stage_ = Stage::kEnded;
  if (endpoint_ != Endpoint::kOther) count_end(ending);
  if (model_ && proxy_.recorder_) proxy_.recorder_->add(arrival_, inquiry_, answer_);
  proxy_.remove(id_);
}

}  // namespace servecast::live::route
