#include "live/observe/lines.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <cmath>

#include "base/spelling.h"
#include "report/figures.h"
#include "report/json_stream.h"
#include "report/terminal_page.h"

namespace servecast::live::observe {
namespace {

using events::Event;
using report::grouped;
using report::JsonStream;
using report::percent;
using Counts = events::Subscriber::Counts;

constexpr std::size_t kSessionsShown = 10;
constexpr std::array kTiers = {kv::Tier::kGpu, kv::Tier::kHost, kv::Tier::kStorage};

/// One line of an object whose members `write` adds.
std::string json_line(const auto& write) {
  std::string line;
  const report::Sink sink = [&](std::string_view text) { line += text; };
  JsonStream json(sink);
  json.open('{');
  write(json);
  json.close('}');
  json.flush();
  return line + '\n';
}

void write_hash(JsonStream& json, std::uint64_t hash) {
  json.raw(fmt::format(R"("{:016x}")", hash));
}

void write_event(JsonStream& json, const Event& event) {
  json.item().open('{');
  json.key("type").text(events::name_of(event.kind));
  if (event.kind == Event::Kind::kStored || event.kind == Event::Kind::kRemoved) {
    json.key("medium").text(events::medium_of(event.tier));
    json.key("block_hashes").open('[');
    for (const std::uint64_t hash : event.hashes) write_hash(json.item(), hash);
    json.close(']');
  }
  if (event.kind == Event::Kind::kStored) {
    json.key("parent_block_hash");
    event.parent ? write_hash(json, *event.parent) : json.null();
    json.key("block_size").integer(event.block_size);
    if (!event.session.empty()) json.key("session_id").raw(report::json_string(event.session));
  }
  json.close('}');
}

void write_blocks(JsonStream& json, const Blocks& blocks) {
  json.key("stored_blocks").integer(blocks.stored);
  json.key("evicted_blocks").integer(blocks.evicted);
  json.key("unique_hashes_current").integer(blocks.held);
}

void write_named_blocks(JsonStream& json, std::string_view key,
                        std::optional<std::string_view> name, const Blocks& blocks) {
  json.item().open('{');
  json.key(key).raw(name ? report::json_string(*name) : "null");
  write_blocks(json, blocks);
  json.close('}');
}

void write_counts(JsonStream& json, const Followed& followed) {
  const Counts& counts = followed.counts;
  json.key("last_seq").raw(followed.last_number ? std::to_string(*followed.last_number) : "null");
  json.key("batches").integer(counts.batches);
  json.key("replayed_batches").integer(counts.replayed);
  json.key("gaps").integer(counts.gaps);
  json.key("lost_batches").integer(counts.lost);
  json.key("restarts").integer(counts.restarts);
  json.key("bad_frames").integer(counts.bad_frames);
}

void write_reuse(JsonStream& json, const Findings& findings) {
  const auto known = [&]<typename Number>(Number value) {
    return findings.lookups ? std::optional(value) : std::nullopt;
  };
  const Reuse lookups = findings.lookups.value_or(Reuse{});
  json.key("cache_hit_tokens").integer(known(std::llround(lookups.cached)));
  json.key("cache_query_tokens").integer(known(std::llround(lookups.prompt)));
  json.key("cache_hit_rate").real(known(lookups.share()));
  json.key("window_efficiency").real(known(findings.recent.share()));
  if (!findings.test) return;
  json.key("live_test").open('{');
  json.key("unique").real(findings.test->unique);
  json.key("repeated").real(findings.test->repeated);
  json.key("passed").raw(findings.test->passed() ? "true" : "false");
  json.close('}');
}

Followed all_together(const std::vector<Followed>& endpoints) {
  Followed all;
  for (const Followed& one : endpoints) {
    all.last_number = std::max(all.last_number, one.last_number);
    for (const auto count : {&Counts::batches, &Counts::replayed, &Counts::bad_frames,
                             &Counts::gaps, &Counts::lost, &Counts::restarts})
      all.counts.*count += one.counts.*count;
  }
  return all;
}

/// Those that stored most come first.
std::vector<std::pair<std::string_view, Blocks>> ranked_sessions(const Tally& tally) {
  std::vector<std::pair<std::string_view, Blocks>> ranked(tally.sessions.begin(),
                                                          tally.sessions.end());
  std::ranges::sort(ranked, {},
                    [](const auto& entry) { return std::pair(-entry.second.stored, entry.first); });
  return ranked;
}

void add_blocks(report::Page& page, const Tally& tally) {
  const auto row = [&](std::string_view label, const Blocks& blocks, std::string_view remark = "") {
    page.row(label,
             std::array{grouped(blocks.stored), grouped(blocks.evicted), grouped(blocks.held)},
             remark);
  };
  page.row("Blocks", std::array<std::string, 3>{"stored", "evicted", "held"}, "",
           report::Page::Style::kFaint);
  for (const kv::Tier tier : kTiers) {
    const Blocks& blocks = tally.tiers.at(static_cast<std::size_t>(tier));
    if (tier == kv::Tier::kGpu || blocks.stored + blocks.evicted > 0)
      row(events::medium_of(tier), blocks);
  }
  const auto sessions = ranked_sessions(tally);
  for (std::size_t index = 0; index < std::min(sessions.size(), kSessionsShown); ++index)
    row("Session", sessions[index].second, printable(sessions[index].first));
  if (sessions.size() > kSessionsShown)
    page.entry(
        "", fmt::format("and {} more; --format json lists them", sessions.size() - kSessionsShown));
  if (tally.clears > 0) page.entry("Cleared", report::counted(tally.clears, "time"));
}

std::string describe(const Followed& followed) {
  const Counts& counts = followed.counts;
  if (!followed.has_connected) return printable(followed.endpoint) + ": never reached";
  return fmt::format(
      "{}: batches {} (replayed {}), gaps {} (batches lost {}), restarts {}, bad frames {}",
      printable(followed.endpoint), grouped(counts.batches), grouped(counts.replayed), counts.gaps,
      grouped(counts.lost), counts.restarts, grouped(counts.bad_frames));
}

std::string describe(const Reuse& reuse) {
  if (reuse.prompt == 0) return "no prompts";
  return fmt::format("{} of {} prompt tokens", percent(reuse.share()),
                     grouped(std::llround(reuse.prompt)));
}

}  // namespace

std::string block_lines(std::string_view endpoint, std::uint64_t number,
                        const events::Batch& batch) {
  constexpr std::array kLabels = {"STORED", "REMOVED", "CLEARED", "UNKNOWN"};
  std::string lines;
  for (const Event& event : batch.events) {
    const std::string head =
        fmt::format("[{:8}] seq={}", kLabels.at(static_cast<std::size_t>(event.kind)), number);
    std::string tail;
    if (event.kind == Event::Kind::kStored) tail = fmt::format(" tokens={}", event.block_size);
    if (!event.hashes.empty()) tail += fmt::format(" medium={}", events::medium_of(event.tier));
    if (!event.session.empty()) tail += " session=" + printable(event.session);
    if (!endpoint.empty()) tail += " from=" + printable(endpoint);
    if (event.hashes.empty()) lines += head + tail + '\n';
    for (const std::uint64_t hash : event.hashes)
      lines += fmt::format("{} hash={:016x}{}\n", head, hash, tail);
  }
  return lines;
}

std::string log_line(std::string_view endpoint, std::uint64_t number, const events::Batch& batch) {
  const std::chrono::duration<double> now = std::chrono::system_clock::now().time_since_epoch();
  return json_line([&](JsonStream& json) {
    json.key("_timestamp").real(now.count());
    json.key("endpoint").raw(report::json_string(endpoint));
    json.key("seq").raw(std::to_string(number));
    json.key("ts").real(batch.unix_seconds);
    json.key("dp_rank").integer(batch.dp_rank);
    json.key("events").open('[');
    for (const Event& event : batch.events) write_event(json, event);
    json.close(']');
  });
}

std::string status_line(const Findings& findings) {
  const Blocks blocks = findings.tally.total();
  const Counts counts = all_together(findings.endpoints).counts;
  std::string line =
      fmt::format("batches {} | stored {} | removed {} | held {}", grouped(counts.batches),
                  grouped(blocks.stored), grouped(blocks.evicted), grouped(blocks.held));
  if (counts.gaps > 0) line += fmt::format(" | gaps {}, lost {}", counts.gaps, counts.lost);
  if (counts.bad_frames > 0) line += fmt::format(" | bad frames {}", counts.bad_frames);
  if (findings.lookups && findings.lookups->prompt > 0)
    line += " | hit rate " + percent(findings.lookups->share());
  if (findings.recent.prompt > 0) line += " | efficiency " + percent(findings.recent.share());
  return line + '\n';
}

std::string summary_text(const Findings& findings, bool color) {
  report::TerminalPage page(color);
  if (!findings.endpoints.empty()) add_blocks(page, findings.tally);
  page.gap();
  for (const Followed& followed : findings.endpoints) page.entry("Events", describe(followed));
  if (findings.lookups) {
    page.entry("Hit rate", describe(*findings.lookups));
    page.entry("Efficiency", fmt::format("{} in the last {}", describe(findings.recent),
                                         report::time_span(to_ms(findings.window))));
  }
  if (const std::optional<CacheTest>& test = findings.test)
    page.entry("Cache test",
               fmt::format("{}: {} of unique prompts was cached (under {:.0f}% passes), and {} of "
                           "repeats (over {:.0f}%)",
                           test->passed() ? "passed" : "failed", percent(test->unique),
                           100 * CacheTest::kMostOfUnique, percent(test->repeated),
                           100 * CacheTest::kLeastOfRepeats));
  return std::move(page).take();
}

std::string summary_json(const Findings& findings) {
  const Tally& tally = findings.tally;
  return json_line([&](JsonStream& json) {
    const Blocks total = tally.total();
    write_blocks(json, total);
    json.key("net_blocks").integer(total.stored - total.evicted);
    json.key("cleared_count").integer(tally.clears);
    json.key("unknown_events").integer(tally.unknown_events);
    write_counts(json, all_together(findings.endpoints));
    write_reuse(json, findings);
    json.key("tiers").open('[');
    for (const kv::Tier tier : kTiers)
      write_named_blocks(json, "medium", events::medium_of(tier),
                         tally.tiers.at(static_cast<std::size_t>(tier)));
    json.close(']');
    json.key("sessions").open('[');
    for (const auto& [name, blocks] : ranked_sessions(tally))
      write_named_blocks(json, "session_id", name, blocks);
    if (tally.other_sessions.stored > 0)
      write_named_blocks(json, "session_id", std::nullopt, tally.other_sessions);
    json.close(']');
    json.key("endpoints").open('[');
    for (const Followed& followed : findings.endpoints) {
      json.item().open('{');
      json.key("endpoint").raw(report::json_string(followed.endpoint));
      json.key("connected").raw(followed.has_connected ? "true" : "false");
      write_counts(json, followed);
      json.close('}');
    }
    json.close(']');
  });
}

}  // namespace servecast::live::observe
