#pragma once

#include <algorithm>

#include "config/fields/row.h"

namespace servecast::config {

template <>
inline Tables& slot::part_of<Tables>(const Scope& scope) {
  return scope.worker ? scope.worker->timing.tables : scope.scenario.engine.tables;
}

}  // namespace servecast::config

/// Rows that `engine` has, and that a role overrides under `timing`.
namespace servecast::config::row {

inline bool has_default_timing(const Scope& scope) {
  const auto is_default = [](const Worker& pool) {
    return pool.timing.type == TimingType::kDefault;
  };
  return scope.worker ? is_default(*scope.worker)
                      : std::ranges::any_of(scope.scenario.engine.workers, is_default);
}
inline constexpr Condition kDefaultTiming = {"timing of type default", has_default_timing};

inline constexpr std::string_view kWeightFormats =
    "bfloat16 fp8 fp8_static fp8_block fp8_ootb sq nvfp4 int8_wo int4_wo nvfp4_wo w4a16_nvfp4 "
    "w4a16_mxfp4 w4a16_mxfp4_cutlass w4a16_mxfp4_humming w4afp8 w4a8_mxfp4_mxfp8 "
    "w4a8_mxfp4_mxfp8_trtllm";

constexpr Field gemm_quant_mode(std::string_view path) {
  return choice(path, kWeightFormats, "Format of dense weights, in place of the checkpoint's.")
      .into(kAt<&Precision::gemm_quant_mode>);
}
constexpr Field moe_quant_mode(std::string_view path) {
  return choice(path, kWeightFormats, "Format of expert weights, in place of the checkpoint's.")
      .into(kAt<&Precision::moe_quant_mode>);
}
constexpr Field kvcache_quant_mode(std::string_view path) {
  return choice(path, "bfloat16 fp8 int8", "Format of the KV cache, in place of the inferred one.")
      .into(kAt<&Precision::kvcache_quant_mode>);
}
constexpr Field fmha_quant_mode(std::string_view path) {
  return text(path, "Format of attention arithmetic, in place of the inferred one.")
      .only(kDefaultTiming)
      .into(kAt<&Precision::fmha_quant_mode>);
}
constexpr Field comm_quant_mode(std::string_view path) {
  return text(path, "Format of collectives, in place of 16 bits.")
      .only(kDefaultTiming)
      .into(kAt<&Precision::comm_quant_mode>);
}

inline constexpr std::string_view kUseCalibrate =
    ". To learn from measured passes or runs, use `servecast calibrate`";

constexpr Field estimation_mode(std::string_view path) {
  return choice(path, "auto fitted op_level",
                "The estimator of pass times. auto is fitted, which cross-validates best; op_level "
                "reads operator tables.")
      .later("fpm_interpolation fpm_regression fpm_learned")
      .or_else(kUseCalibrate)
      .by_default("auto")
      .only(kDefaultTiming);
}

/// A setting of the estimators that read operator tables.
constexpr Field tuning(Field field) { return field.not_fitted().only(kDefaultTiming); }

constexpr Field attention_backend(std::string_view path) {
  return tuning(
             text(path, "The attention kernel whose rows come first, such as fa3 or flashinfer."))
      .into(kAt<&Tables::attention_backend>);
}
constexpr Field fallback_policy(std::string_view path) {
  return tuning(choice(path, "deny allow", "Whether the fitted model stands in if tables fail."))
      .by_default("deny")
      .into(kAt<&Tables::fallback_policy>);
}
constexpr Field database_mode(std::string_view path) {
  return tuning(choice(path, "SILICON HYBRID EMPIRICAL SOL",
                       "What op_level does: a gap in the tables is an error, or takes the fitted "
                       "time; or all is fitted; or all is the roofline."))
      .by_default("SILICON")
      .into(kAt<&Tables::database_mode>);
}

void store_systems_paths(const Scope& scope, const Value& written);
Value load_systems_paths(const Scope& scope);
constexpr Field systems_paths(std::string_view path) {
  return tuning(anything(
                    path,
                    "Trees and stores of operator tables, in order; default is the imported one."))
      .by_default("[default]")
      .into({store_systems_paths, load_systems_paths});
}
constexpr Field transfer_policy(std::string_view path) {
  return tuning(anything(path, "AISimulate's borrowing between shapes. It only gives a warning."));
}
constexpr Field estimator_config(std::string_view path) {
  return tuning(anything(path, "AISimulate's tuning of its estimators. It only gives a warning."))
      .by_default("{}");
}

}  // namespace servecast::config::row
