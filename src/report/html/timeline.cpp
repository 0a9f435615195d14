#include "report/html/timeline.h"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>
#include <utility>

namespace servecast::report::html {
namespace {

constexpr std::size_t kMostNameBytes = 300;
constexpr std::size_t kMostMetadataBytes = 1000;

/// Multiples of the golden ratio fall evenly, so the lowest come from all over the run.
std::uint32_t draw(std::uint32_t number) { return number * 0x9e3779b9U; }

void write_clipped(JsonStream& json, std::string_view text, std::size_t most) {
  if (text.size() <= most) {
    json.text(text);
    return;
  }
  const auto continues_a_letter = [](char byte) { return (byte & 0xc0) == 0x80; };
  while (most > 0 && continues_a_letter(text[most])) --most;
  json.text(fmt::format("{}…", text.substr(0, most)));
}

void write_request(const Request& request, const Names& names, double start_ms, JsonStream& json) {
  json.item().open('[');
  for (const double ms :
       {request.arrival_ms, request.admitted_ms, request.held_ms, request.decode_admitted_ms,
        request.first_token_ms, request.last_token_ms, request.end_ms})
    json.item().raw(ms == kNeverMs ? "null" : fmt::format("{:.3f}", ms - start_ms));
  for (const std::int32_t worker : {request.worker, request.prefill_worker})
    json.item().integer(worker == kNone ? std::nullopt : std::optional<std::int64_t>(worker));
  for (const Tokens tokens : {request.input, request.output, request.reused, request.from_host})
    json.item().integer(tokens);
  json.item().integer(request.preemptions);
  json.item().integer(request.id);
  json.item().text(request.status);
  for (const std::string* name :
       {&names.request, &names.conversation, &names.play, &names.policy_class})
    write_clipped(json.item(), *name, kMostNameBytes);
  write_clipped(json.item(), names.metadata, kMostMetadataBytes);
  json.close(']');
}

}  // namespace

std::vector<std::size_t> thin(std::span<const Request> requests, std::size_t most) {
  std::vector<std::size_t> places(requests.size());
  std::iota(places.begin(), places.end(), 0);
  if (places.size() <= most) return places;

  // Each rule moves its picks to the front of the rest.
  auto rest = places.begin();
  const auto pick = [&](std::size_t count, const auto& rank) {
    std::ranges::nth_element(rest, rest + count, places.end(), {}, [&](std::size_t place) {
      return std::pair(rank(requests[place]), draw(place));
    });
    rest += count;
  };
  const std::size_t few = most / 20;
  const std::size_t unserved =
      requests.size() - std::ranges::count_if(requests, &Request::completed);
  pick(std::min(few, unserved), [](const Request& r) { return r.completed(); });
  pick(few, [](const Request& r) { return r.has_latency() ? -r.ttft_ms() : 0; });
  pick(few, [](const Request& r) { return r.has_latency() ? -r.e2e_ms() : 0; });
  pick(most - (rest - places.begin()), [](const Request& r) { return draw(r.conversation); });
  places.resize(most);
  std::ranges::sort(places);
  return places;
}

void write_timeline(const Requests& all, std::span<const Request> phase, double start_ms,
                    std::size_t most, JsonStream& json) {
  json.open('[');
  for (const std::size_t place : thin(phase, most))
    write_request(phase[place], all.names(phase[place].id), start_ms, json);
  json.close(']');
}

}  // namespace servecast::report::html
