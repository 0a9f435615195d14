// The targets for what users write and save. An input is a `Bundle` of files and arguments.

#include <algorithm>

#include "base/error.h"
#include "config/field.h"
#include "fuzz/brief_run.h"
#include "fuzz/targets.h"
#include "io/json_rows.h"
#include "io/plain_json.h"
#include "live/route/addresses.h"
#include "perfdata/database.h"
#include "study/calibrate/measured.h"
#include "study/compare/answer.h"
#include "study/compare/compare.h"
#include "study/compare/files.h"
#include "study/compare/vary.h"
#include "study/html/pages.h"
#include "study/search/question.h"
#include "workload/read_trace.h"

namespace servecast::fuzz {
namespace {

/// Cheap to run, so that time goes to the trace.
constexpr std::string_view kReplayingEngine = R"(
engine:
  model: m
  hardware: h
  context_length: 100000
  workers:
    aggregated:
      timing: {type: fixed, prefill_ms: 10, decode_ms: 1}
      kv_cache: {capacity: {type: fixed, blocks: 2000}}
)";

bool is_same_cell(const io::Cell& one, const io::Cell& other) {
  return one.index() == other.index() && io::quote(one) == io::quote(other);
}

/// Without the padding that follows a row in a stream, so that ASan sees a read past its end.
void check_short_cut(std::string_view line) {
  const std::vector<char> bare(line.begin(), line.end());
  const std::string_view text(bare.data(), bare.size());
  std::vector<std::uint64_t> numbers;
  io::read_plain_list(text.substr(text.rfind('[') + 1), numbers);
  io::Row row;
  if (!io::read_plain_object(text, row)) return;
  io::NestedRow twin;
  const std::string indented = std::string("\t").append(line);  // which is not plain
  const auto is_same_field = [](const io::Field& one, const io::Field& other) {
    return one.name == other.name && is_same_cell(one.value, other.value);
  };
  ensure(twin.parse(io::Verbatim{indented}) &&
             std::ranges::equal(row.fields, twin.row().fields, is_same_field) &&
             std::ranges::equal(row.list_items, twin.row().list_items, is_same_cell),
         "a plain row is what simdjson reads");
}

void read_every_row(const std::string& path) {
  const perfdata::Stores stores = perfdata::open_stores(std::array{path});
  for (const perfdata::Store::Record& record : stores.front()->records("")) {
    if (record.kind != "table") continue;
    const perfdata::Database database(stores, {.system = std::string(record.system),
                                               .backend = std::string(record.at(1)),
                                               .version = std::string(record.at(2))});
    std::vector<std::string> warnings;
    const perfdata::Table table = database.table(record.at(0), warnings);
    for (const std::string_view key : table.keys()) {
      table.describe(key);
      table.rows(key);
    }
  }
}

}  // namespace

// Every part whose name starts with `trace` is a file of the trace.
void read_traces(std::string_view input) {
  const Bundle bundle(input);
  config::Inputs inputs = inputs_of(bundle);
  std::vector<io::Input> texts;
  for (const Part& part : bundle.parts()) {
    if (!part.name.starts_with("trace")) continue;
    inputs.flags.push_back({"trace", part.name});
    texts.push_back({part.name, std::string(part.content)});
    for (const std::string_view line : config::split(part.content, '\n')) check_short_cut(line);
  }
  if (texts.empty()) fail_usage("there is no trace");
  // Most inputs end here, at a tenth of the cost.
  if (inputs.overrides.empty() && inputs.flags.size() == texts.size())
    workload::read_trace(texts, {.start_times = workload::StartTimes::kUnused});
  const Unpacked files(bundle);
  inputs.text = kReplayingEngine;
  run_briefly(inputs);
}

void read_configuration(std::string_view input) {
  const Bundle bundle(input);
  const Unpacked files(bundle);
  const config::Inputs inputs = inputs_of(bundle);
  if (bundle.find("workers.txt")) {
    live::route::read_workers_file("workers.txt");
  } else if (bundle.find("recommend")) {
    study::search::read_question(inputs);
  } else if (bundle.find("vary")) {
    config::read_scenario(
        study::load_with(inputs, study::combinations(bundle.lines("vary"), 1).back()));
  } else {
    run_briefly(inputs);
  }
}

void read_stores(std::string_view input) {
  const Bundle bundle(input);
  const Unpacked files(bundle);
  if (bundle.find("tables.store")) read_every_row("tables.store");
  if (bundle.find("results")) {
    model::Remarks remarks;
    study::read_results({"results"}, {.skip_bad_rows = bundle.find("skip-bad-rows").has_value()},
                        remarks);
  } else if (bundle.find("flags")) {
    run_briefly(inputs_of(bundle));
  } else if (bundle.find("comparison.json")) {
    report::html::Blocks page;  // its charts would take seconds
    study::write_answer(study::open_comparison(".", impatient()), page);
  } else {
    study::saved_page(".", impatient());
  }
}

}  // namespace servecast::fuzz

// Linked in place of the store's checksum, which would turn away every input that has been changed.
// NOLINTNEXTLINE(bugprone-reserved-identifier,readability-identifier-naming): the linker's name
extern "C" std::uint32_t __wrap_zng_crc32_z(std::uint32_t /*before*/, const std::uint8_t* /*bytes*/,
                                            std::size_t /*size*/) {
  return 0;
}
