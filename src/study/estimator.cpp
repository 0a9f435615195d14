#include "study/estimator.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <filesystem>

#include "timing/operators/model.h"

namespace servecast::study {
namespace {

using config::DatabaseMode;
using config::EstimationMode;
using TableMode = timing::TableSettings::Mode;

config::Tables tables_of(const config::Engine& engine, const config::Worker& worker) {
  const config::Tables& own = worker.timing.tables;
  config::Tables tables = engine.tables;
  if (own.database_mode) tables.database_mode = own.database_mode;
  if (own.fallback_policy) tables.fallback_policy = own.fallback_policy;
  if (own.attention_backend) tables.attention_backend = own.attention_backend;
  if (!own.systems_paths.empty()) tables.systems_paths = own.systems_paths;
  return tables;
}

class EstimatorChoice {
 public:
  EstimatorChoice(const config::Engine& engine, const config::Worker& worker, Pool& pool,
                  model::Remarks& remarks)
      : tables_(tables_of(engine, worker)),
        precision_(engine.precision_of(worker)),
        asked_(worker.timing.estimation_mode == EstimationMode::kAuto
                   ? engine.estimation_mode
                   : worker.timing.estimation_mode),
        pool_(pool),
        remarks_(remarks) {}

  EstimationMode make() {
    if (asked_ == EstimationMode::kAuto) note_best();
    const DatabaseMode mode = tables_.database_mode.value_or(DatabaseMode::kSilicon);
    if (asked_ != EstimationMode::kOpLevel || mode == DatabaseMode::kEmpirical)
      return EstimationMode::kFitted;
    if (pool_.afd) return fall_back("operator tables do not time attention and FFN apart");
    if (mode == DatabaseMode::kSol) return build({.mode = TableMode::kSol});
    try {
      return from_tables(mode == DatabaseMode::kSilicon);
    } catch (const perfdata::Gap& gap) {
      using enum config::FallbackPolicy;
      if (tables_.fallback_policy.value_or(has_tables_ ? kDeny : kAllow) == kDeny) throw;
      return fall_back(gap.what());
    }
  }

 private:
  /// docs/accuracy.md has the scores. Only those with tables could have expected another choice.
  void note_best() {
    std::error_code unreadable;
    if (std::filesystem::exists(perfdata::default_store_path(), unreadable))
      remarks_.notes.emplace_back(
          "Chose estimation_mode fitted, which cross-validates best; op_level reads the imported "
          "tables.");
  }

  EstimationMode fall_back(std::string_view reason) {
    remarks_.warnings.push_back(fmt::format(
        "timing is from the fitted model, which does not use estimation_mode: op_level; {}",
        reason));
    return EstimationMode::kFitted;
  }

  EstimationMode from_tables(bool must_be_measured) {
    perfdata::Stores stores;
    try {
      stores = perfdata::open_stores(tables_.systems_paths);
    } catch (const perfdata::Gap& missing) {
      // Even under `deny`, which a saved recommendation has beside the paths of its own machine.
      return fall_back(missing.what());
    }
    if (stores.empty())
      return fall_back("no tables have been imported with `servecast data import`");
    const model::Setup setup = pool_.lock_step_setup();
    const perfdata::Database database(stores,
                                      {.system = system_of(setup.gpu),
                                       .backend = std::string(table_name_of(setup.backend)),
                                       .version = tables_.backend_version.value_or("current"),
                                       .reuse = tables_.enable_shared_layer.value_or(true),
                                       .strict = tables_.strict_provenance.value_or(false)});
    if (!database.has_tables()) {
      const std::string lack = fmt::format("there are no operator tables for {} ({})",
                                           database.describe(), database.describe_stores());
      if (!must_be_measured) return fall_back(lack);
      throw perfdata::Gap(
          fmt::format("{}. Import some, or set engine.estimation_mode to fitted", lack));
    }
    has_tables_ = true;
    pool_.data_version = database.version();
    return build({.mode = must_be_measured ? TableMode::kSilicon : TableMode::kHybrid,
                  .database = &database,
                  .attention_backend = tables_.attention_backend.value_or(""),
                  .moe_backend = tables_.moe_backend.value_or(""),
                  .moe_kernel_source = tables_.moe_kernel_source.value_or(""),
                  .moe_dtype = precision_.moe_quant_mode.value_or(""),
                  .forces_attention_math = precision_.fmha_quant_mode.has_value()});
  }

  EstimationMode build(const timing::TableSettings& settings) {
    pool_.operators.model =
        std::make_shared<timing::OperatorModel>(pool_.lock_step_setup(), settings);
    std::ranges::copy(pool_.operators.model->warnings(), std::back_inserter(remarks_.warnings));
    return EstimationMode::kOpLevel;
  }

  config::Tables tables_;
  config::Precision precision_;
  EstimationMode asked_;
  Pool& pool_;
  model::Remarks& remarks_;
  bool has_tables_ = false;  // for this GPU, engine and release; if so, a gap is of one operator
};

}  // namespace

bool is_ideal(std::span<const Pool> pools) {
  return std::ranges::any_of(pools, [](const Pool& pool) {
    return pool.operators.model && pool.operators.model->is_ideal();
  });
}

std::string system_of(const model::Gpu& gpu) {
  return gpu.from_file ? std::filesystem::path(gpu.name).stem().string() : gpu.name;
}

std::string_view table_name_of(Backend backend) {
  if (backend == Backend::kVllm) return "vllm";
  return backend == Backend::kSglang ? "sglang" : "trtllm";
}

void choose_estimators(config::Engine& engine, std::span<Pool> pools, model::Remarks& remarks) {
  std::optional<EstimationMode> common;
  for (std::size_t i = 0; i < pools.size(); ++i) {
    config::Worker& worker = engine.workers[i];
    if (worker.timing.type != config::TimingType::kDefault) continue;
    const EstimationMode chosen = EstimatorChoice(engine, worker, pools[i], remarks).make();
    if (!common) common = chosen;
    worker.timing.estimation_mode = chosen == common ? EstimationMode::kAuto : chosen;
  }
  if (!common) return;
  const bool asked_for_tables = engine.estimation_mode == EstimationMode::kOpLevel;
  engine.estimation_mode = *common;

  if (std::ranges::any_of(pools, [](const Pool& pool) { return pool.operators.model != nullptr; }))
    return;
  std::vector<std::string> unused = engine.table_keys;
  if (asked_for_tables && engine.tables.database_mode == DatabaseMode::kEmpirical)
    std::erase(unused, "database_mode");
  if (!unused.empty())
    remarks.warnings.push_back(fmt::format("timing is from the fitted model, which does not use {}",
                                           fmt::join(unused, ", ")));
}

}  // namespace servecast::study
