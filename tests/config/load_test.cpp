#include <algorithm>
#include <array>

#include "config/load.h"

#include <gmock/gmock.h>

#include <filesystem>
#include <fstream>

#include "base/error.h"
#include "config/field.h"

namespace servecast::config {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using Strings = std::vector<std::string>;

const std::string kEngine = "engine: {model: m, hardware: h}\n";
const std::string kPool = "engine.workers.aggregated.";
const std::string kFixed = kPool + "timing={type: fixed, prefill_ms: 4, decode_ms: 1}";
const std::string kTraffic =
    "traffic: {source: {}, load: {type: constant_rate, requests_per_second: 5}, "
    "stop: {requests: 4}}";

Scenario with(const Strings& overrides) {
  return load_scenario({.text = kEngine, .overrides = overrides});
}
Scenario with_flags(std::vector<FlagValue> given, const std::string& more = "") {
  return load_scenario({.text = kEngine + more, .flags = std::move(given)});
}
std::string error_of(const Inputs& inputs) {
  try {
    load_scenario(inputs);
  } catch (const Error& error) {
    EXPECT_EQ(error.kind(), Error::Kind::kUsage);
    return error.what();
  }
  return "no error";
}
std::string error_with(const Strings& overrides) {
  return error_of({.text = kEngine, .overrides = overrides});
}

TEST(Defaults, InAFileAreAisimulates) {
  const Scenario scenario = with({"engine.mode=disaggregated", "engine.backend=SGLang"});
  const Worker& prefill = scenario.engine.workers.at(0);
  EXPECT_EQ(prefill.scheduler.max_sequences, 1);
  EXPECT_EQ(scenario.engine.workers.at(1).scheduler.max_sequences, 256);
  EXPECT_EQ(prefill.kv_cache.block_size, 1);
  EXPECT_EQ(prefill.kv_cache.capacity.memory_fraction, 0.88);
  EXPECT_EQ(scenario.traffic.load.concurrency, 10);
  EXPECT_EQ(scenario.traffic.stop.requests, 100);
}

TEST(Defaults, WithoutAFileAreLeftOpen) {
  const Scenario scenario = load_scenario({.flags = {{"model", "m"}, {"hardware", "h"}}});
  EXPECT_EQ(scenario.engine.workers.at(0).parallelism.tensor, std::nullopt);
  EXPECT_EQ(scenario.engine.workers.at(0).kv_cache.block_size, std::nullopt);
  EXPECT_EQ(scenario.engine.workers.at(0).parallelism.replicas, 1);
}

TEST(Defaults, OfAsyncSchedulingFollowTheRules) {
  const auto is_async = [](const Strings& overrides) {
    return with(overrides).engine.workers.at(0).scheduler.async_scheduling;
  };
  EXPECT_TRUE(is_async({}));
  EXPECT_FALSE(is_async({kFixed}));
  EXPECT_TRUE(is_async({kFixed, "engine.rules=native"}));
  EXPECT_TRUE(is_async({kFixed, kPool + "scheduler.async_scheduling=on"}));
}

TEST(Defaults, OfEveryKeyMayBeSpeltOut) {
  // Naming one of these sections turns a feature on.
  constexpr std::array kSwitches = {"_offload.", ".hicache.", ".agentic_profile.",
                                    ".agentic_snapshot."};
  Scenario scenario = with({});
  const std::string plain = resolved_yaml(scenario);
  for (const BoundField& bound : bind_fields(scenario)) {
    const Field& field = bound.field;
    if (field.default_yaml.empty()) continue;
    if (!field.applies(bound.scope) && !field.condition.tolerates_default) continue;
    const auto is_in = [&](std::string_view name) {
      return bound.key.find(name) != std::string::npos;
    };
    if (std::ranges::any_of(kSwitches, is_in)) continue;
    const Scenario spelt = with({bound.key + "=" + std::string(field.default_yaml)});
    const std::string resolved = resolved_yaml(spelt);
    // A planner and the settings of tables are written back once named, and change no other line.
    if (bound.key.starts_with("planner.") || field.support == Field::Support::kNotFitted) {
      EXPECT_THAT(split(resolved, '\n'), ::testing::IsSupersetOf(split(plain, '\n'))) << bound.key;
    } else {
      EXPECT_EQ(resolved, plain) << bound.key;
    }
    EXPECT_TRUE(spelt.warnings.empty()) << bound.key;
  }
}

TEST(Keys, OfARoleOverrideTheEngines) {
  const Engine engine = with({"engine.gemm_quant_mode=fp8", "engine.moe_quant_mode=fp8",
                              kPool + "timing.moe_quant_mode=NVFP4"})
                            .engine;
  EXPECT_EQ(engine.precision_of(engine.workers.at(0)).gemm_quant_mode, "fp8");
  EXPECT_EQ(engine.precision_of(engine.workers.at(0)).moe_quant_mode, "nvfp4");
}

TEST(Keys, ThatAreUnknownGetTheRightOne) {
  EXPECT_THAT(error_with({"trafic={}"}), HasSubstr("unknown key trafic; did you mean traffic?"));
  EXPECT_THAT(error_with({"traffic.source.input_token=1"}), HasSubstr("source.input_tokens?"));
  EXPECT_THAT(error_with({"engine.tp=2"}), HasSubstr(kPool + "parallelism.tensor?"));
  EXPECT_THAT(error_with({"engine.workers.decode.max_num_seqs=2"}),
              HasSubstr("workers.decode.scheduler.max_sequences?"));
  EXPECT_THAT(error_of({.text = kEngine + "engine.backend: sglang"}), HasSubstr("nest keys"));
  EXPECT_THAT(error_with({"engine.workers.ROLE={}"}), HasSubstr("unknown key"));
}

TEST(Keys, ThatAreNotBuiltAreRefusedByName) {
  for (const std::string& setting : {kPool + "scheduler.launch={}", kPool + "wait_power_w=2"})
    EXPECT_THAT(error_with({setting}),
                HasSubstr(setting.substr(0, setting.find('=')) + " is not supported yet"));
  EXPECT_THAT(error_with({"engine.estimation_mode=fpm_regression"}),
              HasSubstr("servecast calibrate"));
}

TEST(Keys, OfOperatorTablesAreListedAndThoseThatNothingReadsWarn) {
  const Scenario scenario = with(
      {"engine.backend_version=0.24.0",
       kPool +
           "timing={estimation_mode: op_level, transfer_policy: [xop], database_mode: silicon}"});
  EXPECT_THAT(scenario.engine.table_keys, ElementsAre("backend_version"));
  EXPECT_THAT(scenario.warnings, ElementsAre(HasSubstr("does not use transfer_policy")));
}

TEST(Keys, WithoutEffectAreRefused) {
  for (const std::string& setting :
       Strings{"traffic.load.speedup=1", "traffic.load.requests_per_second=1",
               "traffic.stop.sessions=1", "engine.kv_transfer.bandwidth_gb_per_second=1",
               "engine.workers.decode={}", kPool + "timing.decode_ms=1", kPool + "host_loop=true"})
    EXPECT_THAT(error_with({setting}), HasSubstr("would have no effect")) << setting;
  EXPECT_THAT(error_with({kFixed, kPool + "scheduler.policy=priority"}), HasSubstr("rules native"));
}

TEST(Keys, MustHaveTheirTypeAndLimits) {
  EXPECT_THAT(error_with({"traffic.load.concurrency=2.5"}), HasSubstr("must be an integer"));
  EXPECT_THAT(error_with({"traffic.load.concurrency=0"}), HasSubstr("from 1 to"));
  EXPECT_THAT(error_with({kPool + "kv_cache.capacity.memory_fraction=0"}), HasSubstr("above 0"));
  EXPECT_THAT(error_with({"engine.backend=vlm"}), HasSubstr("did you mean vllm?"));
  EXPECT_THAT(error_with({"engine.backend={choices: [vllm]}"}), HasSubstr("search domain"));
  EXPECT_THAT(error_with({"traffic.load=5"}), HasSubstr("traffic.load must be a mapping"));
}

TEST(Keys, MustAgree) {
  EXPECT_THAT(error_with({kPool + "timing={type: fixed, prefill_ms: 1}"}),
              HasSubstr("decode_ms is required"));
  EXPECT_THAT(error_with({"traffic.stop={requests: 1, requests_per_load_unit: 1}"}),
              HasSubstr("exactly one"));
  EXPECT_THAT(error_with({kPool + "kv_cache.capacity.type=fixed"}), HasSubstr("exactly one"));
  EXPECT_THAT(error_with({kPool + "kv_cache.capacity={type: fixed, bytes: 9}"}),
              HasSubstr("bytes_per_token"));
  EXPECT_THAT(error_with({"traffic.source.cached_prefix_tokens=2000"}), HasSubstr("more than"));
  EXPECT_THAT(error_with({"traffic.source.session.shared_prefix_ratio=1"}), HasSubstr("groups"));
  EXPECT_THAT(error_with({"traffic.load.type=trace_timestamps"}), HasSubstr("needs a trace"));
  EXPECT_THAT(error_of({.text = kEngine + "traffic: {source: {}, load: {}}"}),
              HasSubstr("traffic.stop needs"));
}

TEST(Stop, PerLoadUnitRoundsHalvesToEven) {
  const auto count = [](const std::string& per_unit) {
    return with({"traffic.stop.requests_per_load_unit=" + per_unit}).traffic.stop.requests;
  };
  EXPECT_EQ(count("0.25"), 2);
  EXPECT_EQ(count("0.75"), 8);
  EXPECT_EQ(count("0.01"), 1);
}

TEST(Set, ComesAfterFlagsAndReplacesWhole) {
  const Scenario scenario =
      load_scenario({.text = kEngine + kTraffic,
                     .flags = {{"requests", "7"}},
                     .overrides = {"traffic.stop.requests=9", "traffic.load={concurrency: 3}"}});
  EXPECT_EQ(scenario.traffic.stop.requests, 9);
  EXPECT_EQ(scenario.traffic.load.type, LoadType::kConcurrency);
}

TEST(Set, RefusesBadPaths) {
  EXPECT_THAT(error_with({"engine.model.name=x"}), HasSubstr("engine.model is \"m\", not a map"));
  for (const char* setting : {"engine", "=1", "a..b=1", "a.=1", "traffic.source.paths.0=x"})
    EXPECT_THAT(error_with({setting}), HasSubstr("PATH")) << setting;
}

TEST(Flags, TraceReplacesSyntheticTraffic) {
  const Traffic traffic = with_flags({{"trace", "a"}, {"trace", "b"}}, kTraffic).traffic;
  EXPECT_THAT(traffic.source.paths, ElementsAre("a", "b"));
  EXPECT_EQ(traffic.load.type, LoadType::kTraceTimestamps);
  EXPECT_EQ(with_flags({{"concurrency", "2"}, {"trace", "a"}}, kTraffic).traffic.load.type,
            LoadType::kConcurrency);
}

TEST(Flags, RateKeepsAnOpenLoopsType) {
  EXPECT_EQ(with_flags({{"rate", "3"}}, kTraffic).traffic.load.type, LoadType::kConstantRate);
  const Traffic alone = with_flags({{"rate", "3"}}).traffic;
  EXPECT_EQ(alone.load.type, LoadType::kPoisson);
  EXPECT_EQ(alone.stop.requests, 1000);
}

TEST(Flags, NameThemselvesInErrors) {
  EXPECT_THAT(error_of({.text = kEngine, .flags = {{"context_length", "x"}}}),
              HasSubstr("--context-length: engine.context_length must be"));
  EXPECT_THAT(error_of({.flags = {{"rate", "1"}, {"concurrency", "1"}}}), HasSubstr("exclude"));
  EXPECT_EQ(error_of({}), "engine.model is required; add it, or give --model");
}

TEST(File, GivesLinesAndAFolderForPaths) {
  const std::string folder = ::testing::TempDir() + "servecast-config-" + std::to_string(getpid());
  std::filesystem::create_directory(folder);
  std::ofstream(folder + "/beside.jsonl") << "{}";
  std::ofstream(folder + "/a.yaml") << kEngine << "traffic:\n  source: {paths: beside.jsonl}";
  const Scenario scenario = load_scenario({.file = folder + "/a.yaml"});
  std::filesystem::remove_all(folder);
  EXPECT_THAT(scenario.traffic.source.paths, ElementsAre(folder + "/beside.jsonl"));
  EXPECT_EQ(scenario.where("traffic.source.format"), folder + "/a.yaml:3: traffic.source.format");
}

TEST(ResolvedYaml, LoadsAsItself) {
  for (const Strings& overrides : std::vector<Strings>{
           {"engine.model='0100'", "traffic.stop.requests_per_load_unit=3"},
           {kFixed, "traffic.source.session={}", "evaluation.sla.e2e_ms=1e-7"},
           {"engine.mode=disaggregated", "engine.backend=trtllm", "traffic.source.paths=[a b]"}}) {
    const std::string resolved = resolved_yaml(with(overrides));
    EXPECT_EQ(resolved_yaml(load_scenario({.text = resolved})), resolved);
  }
}

TEST(ResolvedYaml, HoldsLaterChoicesAndTheEstimator) {
  Scenario scenario = with({"engine.defaults=backend", "engine.estimation_mode=op_level"});
  scenario.engine.workers.at(0).parallelism.tensor = 4;
  EXPECT_THAT(resolved_yaml(scenario), HasSubstr(" tensor: 4\n"));
  EXPECT_THAT(resolved_yaml(scenario), HasSubstr("estimation_mode: op_level\n"));
}

}  // namespace
}  // namespace servecast::config
