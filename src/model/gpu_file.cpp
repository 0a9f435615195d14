#include "model/gpu_file.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <variant>

#include "base/error.h"
#include "base/spelling.h"

namespace servecast::model {
namespace {

using config::Value;

/// In the order of `Generation`.
constexpr auto kGenerations = std::to_array<std::string_view>(
    {"other", "ampere", "ada", "hopper", "blackwell", "blackwell_rtx"});

struct Key {
  std::string_view name;
  std::variant<double Gpu::*, int Gpu::*, bool Gpu::*, Generation Gpu::*> member;
  std::string_view help;
  double least = 0;  ///< the limits are there to catch a figure in another unit
  double most = 0;
  bool required = false;
};

constexpr auto kKeys = std::to_array<Key>({
    {"memory_gib", &Gpu::memory_gib, "GiB", 1, 10'000, true},
    {"memory_gb_per_second", &Gpu::memory_gb_per_second, "GB/s", 20, 1e6, true},
    {"bf16_tflops", &Gpu::bf16_tflops, "dense TFLOP/s", 1, 1e6, true},
    {"fp8_tflops", &Gpu::fp8_tflops, "dense TFLOP/s, or 0 for none", 0, 1e6},
    {"fp4_tflops", &Gpu::fp4_tflops, "dense TFLOP/s, or 0 for none", 0, 1e6},
    {"int8_tops", &Gpu::int8_tops, "dense TOP/s, or 0 for none", 0, 1e6},
    {"power_w", &Gpu::power_w, "W", 0, 1e5},
    {"generation", &Gpu::generation, "whose kernels it runs"},
    {"gpus_per_node", &Gpu::gpus_per_node, "GPUs", 1, 65'536},
    {"gpus_per_rack", &Gpu::gpus_per_rack, "GPUs, or 0 if all nodes are equally near", 0, 65'536},
    {"intra_node_gb_per_second", &Gpu::intra_node_gb_per_second, "GB/s per GPU, one way", 0.1, 1e5},
    {"inter_node_gb_per_second", &Gpu::inter_node_gb_per_second, "GB/s per GPU, one way", 0.1, 1e5},
    {"inter_rack_gb_per_second", &Gpu::inter_rack_gb_per_second, "GB/s per GPU, one way", 0.1, 1e5},
    {"pcie_gb_per_second", &Gpu::pcie_gb_per_second, "GB/s, one way", 0.1, 1e5},
    {"runtime_overhead_gib", &Gpu::runtime_overhead_gib, "GiB for the driver and kernels", 0, 1000},
    {"grace_host", &Gpu::grace_host, "whether the CPU is a Grace"},
    {"point_to_point", &Gpu::point_to_point, "whether GPUs are joined in pairs, with no switch"},
});

[[noreturn]] void refuse(const Value& value, std::string_view expected) {
  fail_run("{}{} must be {}, not {}", value.place.prefix(), value.key, expected, value.describe());
}

void read(const Key& key, const Value& value, double& member) {
  const auto number = value.as_number();
  if (!number || *number < key.least || *number > key.most)
    refuse(value, fmt::format("a number from {} to {} ({})", key.least, key.most, key.help));
  member = *number;
}

void read(const Key& key, const Value& value, int& member) {
  const auto number = value.as_integer();
  if (!number || *number < key.least || *number > key.most)
    refuse(value, fmt::format("a whole number from {} to {}", key.least, key.most));
  member = static_cast<int>(*number);
}

void read(const Key& /*key*/, const Value& value, bool& member) {
  const auto truth = value.as_bool();
  if (!truth) refuse(value, "true or false");
  member = *truth;
}

void read(const Key& /*key*/, const Value& value, Generation& member) {
  const auto* found = std::ranges::find(kGenerations, lower_case(value.text));
  if (found == kGenerations.end())
    refuse(value, fmt::format("one of {}", fmt::join(kGenerations, ", ")));
  member = static_cast<Generation>(found - kGenerations.begin());
}

std::string yaml_text(auto value) { return fmt::to_string(value); }
std::string yaml_text(Generation value) {
  return std::string(kGenerations[static_cast<std::size_t>(value)]);
}

[[noreturn]] void refuse_key(const Value& entry) {
  std::array<std::string_view, kKeys.size()> names;
  std::ranges::transform(kKeys, names.begin(), &Key::name);
  const auto nearest = nearest_names(entry.key, names, 1);
  fail_run("{}'{}' is not a key of a GPU; {}", entry.place.prefix(), printable(entry.key),
           nearest.empty() ? "`servecast data show h200` prints them all"
                           : fmt::format("did you mean {}?", nearest.front()));
}

}  // namespace

Gpu read_datasheet(const Value& sheet) {
  Gpu gpu;
  for (const Value& entry : sheet.items) {
    const auto* key = std::ranges::find(kKeys, entry.key, &Key::name);
    if (key == kKeys.end()) refuse_key(entry);
    if (!entry.is_null())
      std::visit([&](auto member) { read(*key, entry, gpu.*member); }, key->member);
  }
  for (const Key& key : kKeys) {
    if (key.required && !sheet.find_path(key.name)) {
      fail_run("{}a GPU needs {} ({}); `servecast data show h200` prints a file to copy",
               sheet.place.prefix(), key.name, key.help);
    }
  }
  if (!sheet.find_path("intra_node_gb_per_second"))
    gpu.intra_node_gb_per_second = gpu.pcie_gb_per_second;
  return gpu;
}

std::string datasheet_yaml(const Gpu& gpu) {
  std::string yaml = fmt::format(
      "# {}. Save this, edit it and give the file to --hardware. The first three keys are "
      "needed.\n",
      printable(gpu.name));
  for (const Key& key : kKeys) {
    const std::string value =
        std::visit([&](auto member) { return yaml_text(gpu.*member); }, key.member);
    yaml += fmt::format("{:<34}  # {}\n", fmt::format("{}: {}", key.name, value), key.help);
  }
  return yaml;
}

}  // namespace servecast::model
