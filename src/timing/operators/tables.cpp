#include "timing/operators/tables.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "base/spelling.h"

namespace servecast::timing {
namespace {

using Mode = TableSettings::Mode;
using model::Format;

// AISimulate's figures for kernels that only move bytes.
constexpr double kMovingBandwidthShare = 0.8;
constexpr double kMovingFloorMs = 0.003;

std::string describe(const perfdata::Source& source) {
  return fmt::format("{} {} ({})", source.backend, source.version, source.kind_name());
}

std::string describe_miss(const perfdata::Table& table, const Wanted& wanted) {
  std::vector<std::string> sources;
  std::ranges::transform(table.sources, std::back_inserter(sources), describe);
  if (sources.empty()) return fmt::format("there is no {}", table.name);
  return fmt::format("{} has no rows with {}{}{} in {}", table.name, table.describe(wanted.key),
                     wanted.kernel.empty() ? "" : " kernel_source=", printable(wanted.kernel),
                     fmt::join(sources, ", "));
}

PassLoad load_of(const Size& size, std::optional<Phase> sequences) {
  const auto count = static_cast<std::int64_t>(std::ceil(size.count));
  PassLoad load{.group_tokens = count};
  if (sequences == Phase::kPrefill) {
    const auto start = static_cast<Tokens>(size.prefix);
    for (std::int64_t i = 0; i < count; ++i)
      load.add_chunk(start, start + static_cast<Tokens>(size.length));
  } else {
    load.decode_requests = count;
    load.decode_context = static_cast<std::int64_t>(count * size.length);
  }
  return load;
}

}  // namespace

const perfdata::Table* Tables::table_named(std::string_view name) {
  if (settings.mode == Mode::kSol) return nullptr;
  if (const auto known = tables_.find(name); known != tables_.end()) return &known->second;
  perfdata::Table table = settings.database->table(name, warnings);
  const std::string_view lasting_name = table.name;
  return &tables_.emplace(lasting_name, std::move(table)).first->second;
}

std::vector<std::string_view> Tables::keys(std::string_view table, std::string_view prefix) {
  const perfdata::Table* found = table_named(table);
  return found ? found->keys(prefix) : std::vector<std::string_view>{};
}

std::vector<std::string_view> Tables::keys_of_origin(std::string_view table,
                                                     std::string_view prefix, bool is_collected) {
  const perfdata::Table* found = table_named(table);
  if (!found) return {};
  perfdata::Table part = *found;
  part.sources.clear();
  for (const perfdata::Source& source : found->sources)
    if ((source.kind == perfdata::Source::Kind::kCollected) == is_collected)
      part.sources.push_back(source);
  return part.keys(prefix);
}

std::optional<Measured> Tables::find(std::string_view table, const std::vector<Wanted>& wanted,
                                     const perfdata::Lookup& lookup) {
  const perfdata::Table* found = table_named(table);
  if (!found) return std::nullopt;
  for (const Wanted& one : wanted) {
    std::vector<perfdata::Row> rows = found->rows(one.key, one.kernel);
    if (rows.empty()) continue;
    std::vector<bool> supplies(found->sources.size());
    for (perfdata::Row& row : rows) {
      row.is_borrowed |= one.is_stand_in;
      has_power |= row.watts > 0;
      supplies[row.source] = true;
    }
    const bool is_collected =
        found->sources[rows.front().source].kind == perfdata::Source::Kind::kCollected;
    Measured measured{
        std::make_shared<perfdata::Grid>(std::move(rows), found->axis_names.size(), lookup),
        {},
        is_collected};
    for (std::size_t i = 0; i < supplies.size(); ++i)
      if (supplies[i])
        measured.tables.push_back(fmt::format("{} of {}", table, describe(found->sources[i])));
    return measured;
  }
  misses_.push_back(describe_miss(*found, wanted.front()));
  return std::nullopt;
}

std::optional<Kernel> Tables::find_curve(std::string_view table, const std::vector<Wanted>& wanted,
                                         const BoundOf& bound) {
  const std::optional<Measured> found =
      find(table, wanted, {[bound](const perfdata::Position& at) { return bound({at[0]}).ms(); }});
  if (!found) return std::nullopt;
  return Kernel{[grid = found->grid](const Size& size) { return grid->at({size.count}); }, bound,
                found->tables};
}

Kernel Tables::settle(std::string_view name, std::optional<Kernel> measured, BoundOf bound,
                      const PassModel& fitted, std::optional<Phase> sequences) {
  const std::vector<std::string> misses = std::exchange(misses_, {});
  if (measured) return {std::move(measured->cost), std::move(bound), std::move(measured->tables)};
  if (settings.mode == Mode::kSol)
    return {[bound](const Size& size) { return Cost::modelled(bound(size).ms()); }, bound};
  if (settings.mode == Mode::kHybrid) {
    return {[fitted, sequences](const Size& size) {
              return Cost::modelled(device_us(fitted, load_of(size, sequences)) / 1000);
            },
            std::move(bound)};
  }
  throw perfdata::Gap(fmt::format(
      "no measurement times {} for {}: {}. Set engine.database_mode to HYBRID to take the fitted "
      "model's time for it, or measure it with `servecast collect`",
      name, settings.database->describe(),
      misses.empty() ? "no table is of this kind of layer"
                     : fmt::to_string(fmt::join(misses, "; "))));
}

Kernel Tables::moving(double bytes_per_token) const {
  const double token_ms = bound(0, 1, bytes_per_token).memory_ms;
  const bool is_ideal = settings.mode == Mode::kSol;
  return {[token_ms, is_ideal](const Size& size) {
            const double least_ms = size.count * token_ms;
            return Cost::modelled(is_ideal ? least_ms
                                           : least_ms / kMovingBandwidthShare + kMovingFloorMs);
          },
          [token_ms](const Size& size) { return Bound{.memory_ms = size.count * token_ms}; }};
}

Bound Tables::bound(double flops, double tflops, double bytes) const {
  return {flops / tflops / 1e9, bytes / setup.gpu.memory_gb_per_second / 1e6};
}

double Tables::tflops(Format format) const {
  const model::Gpu& gpu = setup.gpu;
  if (format == Format::kBf16 || !has_native_math(gpu, format)) return gpu.bf16_tflops;
  if (format == Format::kInt8) return gpu.int8_tops;
  return format == Format::kNvfp4 ? gpu.fp4_tflops : gpu.fp8_tflops;
}

std::string_view table_dtype(Format format) {
  return model::name_of(format == Format::kFp8Static ? Format::kFp8Dynamic : format);
}

void add_to_both(std::vector<Operator>& operators, std::string_view name, Driver driver,
                 const Kernel& kernel) {
  for (const Phase phase : {Phase::kPrefill, Phase::kDecode})
    operators.push_back({name, phase, driver, kernel});
}

int mixer_layers(const model::Architecture& model) {
  int layers = model.recurrent.layers;
  for (const model::Attention& group : model.attention) layers += group.layers;
  return layers;
}

model::Architecture without_layers(model::Architecture model) {
  model.attention.clear();
  model.recurrent.layers = model.mlp.layers = model.experts.layers = 0;
  return model;
}

}  // namespace servecast::timing
