// Results in which a row is a whole run.

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "base/spelling.h"
#include "study/calibrate/formats.h"

namespace servecast::study {
namespace {

constexpr double kMostClients = 1e6;
constexpr double kMostRequests = 1e7;
/// InferenceX draws lengths from this share of the nominal one up to it.
constexpr double kInferenceXRatio = 0.8;
constexpr std::string_view kWorkers = "engine.workers.";

MeasuredLengths uniform_up_to(double most, double ratio) {
  return {most * (1 + ratio) / 2, most * (1 - ratio) / std::sqrt(12)};
}

std::int64_t whole(const Record& record, Record::Names names, double most) {
  const double count = record.count(names, most).value_or(0);
  if (const io::Field* field = record.find(names);
      field && (count < 1 || count != std::floor(count)))
    throw io::BadRow(fmt::format("{} is {}, but must be a whole number above 0",
                                 printable(field->name), io::quote(field->value)));
  return std::llround(count);
}

/// vLLM's burstiness and AIPerf's smoothness are the shape of a gamma distribution of gaps.
double cv_of_shape(double shape) { return std::clamp(1 / std::sqrt(shape), 0.01, 100.0); }

void add_label(MeasuredRun& run, const char* name, std::string text) {
  if (!text.empty()) run.labels.emplace_back(name, std::move(text));
}

// AIPerf's profile_export_aiperf.json.

double aiperf_mean_ms(const Record& summary, std::string_view name) {
  const Record metric = summary.object(name);
  const std::optional<double> mean = metric.number({"avg"});
  if (!mean) return 0;
  if (metric.text({"unit"}) != "ms") throw io::BadRow(fmt::format("{} is not in ms", name));
  return checked_latency_ms(name, *mean);
}

MeasuredLengths aiperf_lengths(const Record& summary, std::string_view name) {
  const Record metric = summary.object(name);
  return {metric.number({"avg"}, kMaxRequestTokens).value_or(0),
          metric.number({"std"}, kMaxRequestTokens).value_or(0)};
}

/// Newer releases list phases; older ones have one `loadgen` section.
Record aiperf_load(const Record& config) {
  std::vector<Record> measured;
  for (const io::Cell& cell : config.items("phases"))
    if (Record phase = config.object("a phase", cell); phase.text({"kind", "name"}) != "warmup")
      measured.push_back(std::move(phase));
  if (measured.size() > 1)
    throw io::BadRow("it sums up several phases; name its profile_export.jsonl instead");
  return measured.empty() ? config.object("loadgen") : measured.front();
}

void read_aiperf_summary(const Record& summary, ResultFile& file) {
  const Record config = summary.object("input_config");
  const Record load = aiperf_load(config);
  const std::string pattern = load.text({"type", "arrival_pattern", "request_rate_mode"});
  MeasuredRun run;
  RunSummary& is = run.summary;
  is = {.input = aiperf_lengths(summary, "input_sequence_length"),
        .output = aiperf_lengths(summary, "output_sequence_length"),
        .concurrency = whole(load, {"concurrency"}, kMostClients),
        .requests_per_second = load.number({"rate", "request_rate"}, 1e9).value_or(0),
        .gap_cv = cv_of_shape(load.number({"smoothness", "arrival_smoothness"}).value_or(1)),
        .requests = whole(summary.object("request_count"), {"avg"}, kMostRequests),
        .latency = {aiperf_mean_ms(summary, "time_to_first_token"),
                    aiperf_mean_ms(summary, "inter_token_latency")}};
  if (pattern == "constant") is.gap_cv = 0;
  if (is.latency.ttft_ms == 0)
    throw io::BadRow("it has no time_to_first_token; run AIPerf with --streaming");
  if (pattern == "fixed_schedule" || pattern == "user_centric" ||
      (is.concurrency == 0 && is.requests_per_second == 0))
    throw io::BadRow("its load is no concurrency or rate; name its profile_export.jsonl instead");
  if (summary.object("error_request_count").number({"avg"}).value_or(0) > 0)
    file.caution("some requests failed, and their load is not simulated");
  add_label(run, "model", aiperf_model(summary));
  file.add(std::move(run), summary);
}

// Tables of runs.

/// InferenceX's processed results, which give times in seconds without saying so.
bool is_inferencex(const Record& row) { return row.has({"conc"}) && row.has({"hw"}); }
bool is_vllm_bench(const Record& row) { return row.has({"num_prompts"}) && row.has({"completed"}); }
bool is_sglang_bench(const Record& row) { return row.has({"total_output_tokens_retokenized"}); }
bool is_bench(const Record& row) { return is_vllm_bench(row) || is_sglang_bench(row); }

/// How the columns of a latency may be named, before their unit: `mean_ttft`, `ttft_avg`.
std::vector<std::string> stems_of(std::string_view metric, bool median) {
  std::vector<std::string> stems;
  for (const std::string_view word : {median ? "median" : "mean", median ? "p50" : "avg"}) {
    stems.push_back(fmt::format("{}_{}", word, metric));
    stems.push_back(fmt::format("{}_{}", metric, word));
  }
  if (!median) stems.emplace_back(metric);
  return stems;
}

double latency_ms(const Record& row, std::string_view metric, bool median) {
  const std::vector<std::string> stems = stems_of(metric, median);
  for (const std::string& stem : stems)
    if (const auto ms = row.time_ms({stem})) return checked_latency_ms(stem, *ms);
  for (const std::string& stem : stems) {
    if (!row.has({stem})) continue;
    if (!is_inferencex(row) && !is_vllm_bench(row))
      throw io::BadRow(fmt::format("{0} has no unit; call the column {0}_ms or {0}_s", stem));
    return checked_latency_ms(stem, 1000 * row.number({stem}).value_or(0));
  }
  return 0;
}

Latency latencies(const Record& row, bool median) {
  Latency latency{.ttft_ms = latency_ms(row, "ttft", median)};
  // With one token of output they write a TPOT of 0.
  if (is_bench(row) && row.number({"mean_tpot_ms"}) == 0) return latency;
  latency.tpot_ms = latency_ms(row, "tpot", median);
  // The median gap between tokens leaves out the stalls that a request's TPOT includes.
  if (latency.tpot_ms == 0 && !median) latency.tpot_ms = latency_ms(row, "itl", false);
  return latency;
}

/// Of an engine's benchmark: from the list of lengths if it was saved, or else from their total.
MeasuredLengths bench_lengths(const Record& row, std::string_view list, std::string_view total,
                              ResultFile& file) {
  const auto completed = static_cast<double>(whole(row, {"completed"}, kMostRequests));
  const double sum = row.count({total}, completed * kMaxRequestTokens).value_or(0);
  MeasuredLengths lengths{.mean = sum / completed};
  const std::vector<double> each = row.numbers(list);
  for (const double length : each) lengths.stddev += std::pow(length - lengths.mean, 2);
  if (!each.empty()) return {lengths.mean, std::sqrt(lengths.stddev / each.size())};
  // Equal prompts can differ by a token once they have been decoded and encoded again.
  const std::optional<double> output = row.number({"total_output_tokens"});
  if (std::fmod(output.value_or(0), completed) == 0) return lengths;
  const bool is_sglang = is_sglang_bench(row);
  if (is_sglang && row.text({"dataset_name"}).starts_with("random")) {
    const double ratio = row.number({"random_range_ratio"}, 1).value_or(0);
    return uniform_up_to(lengths.mean * 2 / (1 + ratio), ratio);
  }
  file.caution(fmt::format(
      "it gives only total lengths, so they are taken to vary by 11% either way; {} records them",
      is_sglang ? "--output-details" : "--save-detailed"));
  return uniform_up_to(lengths.mean * 2 / (1 + kInferenceXRatio), kInferenceXRatio);
}

void read_lengths(const Record& row, RunSummary& run, ResultFile& file) {
  if (is_bench(row)) {
    run.input = bench_lengths(row, "input_lens", "total_input_tokens", file);
    run.output = bench_lengths(row, "output_lens", "total_output_tokens", file);
    return;
  }
  const double ratio =
      row.number({"min_length_ratio"}, 1).value_or(is_inferencex(row) ? kInferenceXRatio : 1);
  const auto lengths = [&](Record::Names names) {
    const double length = row.count(names, kMaxRequestTokens).value_or(0);
    if (length < 1 && row.has(names))
      throw io::BadRow(fmt::format("{} must be at least 1", printable(row.find(names)->name)));
    return uniform_up_to(length, ratio);
  };
  run.input = lengths({"isl", "input_tokens", "input_length", "input_len", "prompt_tokens"});
  run.output =
      lengths({"osl", "output_tokens", "output_length", "output_len", "completion_tokens"});
}

void read_load(const Record& row, RunSummary& run) {
  if (row.has({"ramp_up_strategy"}))
    throw io::BadRow("its rate ramps up; run vllm bench serve with --save-detailed");
  run.requests =
      whole(row, {"completed", "requests", "num_requests", "num_prompts"}, kMostRequests);
  // SGLang's `concurrency` is the mean that it measured.
  run.concurrency =
      is_sglang_bench(row)
          ? whole(row, {"max_concurrency"}, kMostClients)
          : whole(row, {"concurrency", "max_concurrency", "conc", "clients"}, kMostClients);
  const Record::Names rate = {"rate", "request_rate", "requests_per_second", "qps", "rps"};
  const bool is_burst = lower_case(row.text(rate)).starts_with("inf");
  if (!is_burst) run.requests_per_second = row.number(rate, 1e9).value_or(0);
  if (is_burst && run.concurrency == 0) run.concurrency = run.requests;
  const bool is_even = lower_case(row.text({"burstiness"})).starts_with("inf");
  run.gap_cv = is_even ? 0 : cv_of_shape(row.number({"burstiness"}).value_or(1));
}

struct Column {
  std::string_view name;
  std::string_view key;
};

constexpr auto kWorkerColumns = std::to_array<Column>({
    {"replicas", "parallelism.replicas"},
    {"num_workers", "parallelism.replicas"},
    {"tensor", "parallelism.tensor"},
    {"tp", "parallelism.tensor"},
    {"attention_data", "parallelism.attention_data"},
    {"dp", "parallelism.attention_data"},
    {"moe_tensor", "parallelism.moe_tensor"},
    {"moe_expert", "parallelism.moe_expert"},
    {"ep", "parallelism.moe_expert"},
    {"pp", "parallelism.pipeline"},
    {"max_batched_tokens", "scheduler.max_batched_tokens"},
    {"max_sequences", "scheduler.max_sequences"},
});

void read_settings_of(const Record& row, const std::string& prefix, std::string_view role,
                      MeasuredRun& run) {
  const auto set = [&](std::string_view key, auto value) {
    run.settings.emplace_back(fmt::format("{}{}.{}", kWorkers, role, key), fmt::to_string(value));
  };
  const auto size = [&](std::string_view name) {
    return whole(row, {prefix + std::string(name)}, 1e9);
  };
  for (const Column& column : kWorkerColumns)
    if (const std::int64_t value = size(column.name)) set(column.key, value);
  if (const auto share = row.number({prefix + "memory_fraction"}, 1))
    set("kv_cache.capacity.memory_fraction", *share);
  // For InferenceX `tp` counts a worker's GPUs, however they are used.
  const std::int64_t gpus = size("tp");
  if (!is_inferencex(row) || gpus == 0) return;
  const bool is_data_parallel = row.is_true({prefix + "dp_attention"});
  set("parallelism.tensor", is_data_parallel ? 1 : gpus);
  set("parallelism.attention_data", is_data_parallel ? gpus : 1);
  set("parallelism.moe_tensor",
      std::max<std::int64_t>(gpus / std::max<std::int64_t>(size("ep"), 1), 1));
}

void read_settings(const Record& row, MeasuredRun& run) {
  read_settings_of(row, "", "ROLE", run);
  read_settings_of(row, "prefill_", "prefill", run);
  read_settings_of(row, "decode_", "decode", run);
  for (const std::string name : {"gemm_quant_mode", "moe_quant_mode", "kvcache_quant_mode"})
    if (row.has({name})) run.settings.emplace_back("engine." + name, row.text({name}));
  for (const io::Field& field : row.row().fields)
    if (field.name.starts_with("engine.") && !io::is_null(field.value))
      run.settings.emplace_back(field.name, row.text({folded_name(field.name)}));
}

void read_run(const Record& row, ResultFile& file) {
  MeasuredRun run{.requests =
                      is_vllm_bench(row) ? detailed_requests(row) : decltype(run.requests){}};
  RunSummary& is = run.summary;
  if (run.requests.empty()) {
    read_lengths(row, is, file);
    read_load(row, is);
    is.latency = latencies(row, /*median=*/false);
    is.has_medians = is.latency.ttft_ms == 0 && is.latency.tpot_ms == 0;
    if (is.has_medians) is.latency = latencies(row, /*median=*/true);
    if (is.latency.ttft_ms == 0 && is.latency.tpot_ms == 0)
      throw io::BadRow("it has neither ttft_ms nor tpot_ms");
  }
  if (is_vllm_bench(row) && row.number({"completed"}) < row.number({"num_prompts"}))
    file.caution("some requests failed, and their load is not simulated");
  read_settings(row, run);
  add_label(run, "model", row.text({"model", "model_id"}));
  // InferenceX adds the cluster to a GPU's name: `h200-nv`.
  const std::string hardware = row.text({"hardware", "hw"});
  add_label(run, "hardware",
            is_inferencex(row) ? hardware.substr(0, hardware.find('-')) : hardware);
  // The `backend` of a benchmark is its protocol.
  if (!is_bench(row)) add_label(run, "backend", row.text({"backend", "framework"}));
  add_label(run, "precision", row.text({"precision"}));
  add_label(run, "speculation", row.text({"spec_decoding"}));
  file.add(std::move(run), row);
}

bool has_latency(const Record& row) {
  return std::ranges::any_of(row.row().fields, [](const io::Field& field) {
    const std::string name = "_" + folded_name(field.name) + "_";
    return std::ranges::any_of(std::array{"_ttft_", "_tpot_", "_itl_"}, [&](const char* word) {
      return name.find(word) != std::string::npos;
    });
  });
}

}  // namespace

std::string aiperf_model(const Record& summary) {
  const Record config = summary.object("input_config");
  const Record listed = config.object("models");
  if (const auto items = listed.items("items"); !items.empty())
    return listed.object("a model", items.front()).text({"name"});
  const Record endpoint = config.object("endpoint");  // of older releases
  const auto models = endpoint.items("model_names");
  return models.empty() ? "" : io::as_name(models.front()).value_or("");
}

constexpr ResultFormat kAiperfSummary{
    [](const Record& row) { return row.has({"request_latency"}) && row.has({"request_count"}); },
    read_aiperf_summary};
constexpr ResultFormat kRunTable{has_latency, read_run};

}  // namespace servecast::study
