#include <algorithm>
#include <charconv>
#include <cmath>

#include "timing/operators/tables.h"

namespace servecast::timing {
namespace {

using perfdata::Position;

constexpr std::string_view kTable = "gemm_perf";
constexpr std::size_t kNeighbours = 4;
constexpr std::size_t kSpareNeighbours = 2;  // for large shapes, whose curves end early
constexpr double kFarthest = 2;              // in doublings
// For a shape larger than any measured. A small matrix's time is mostly its launch, so it says
// nothing of one far larger; one that fills the GPU does.
constexpr double kFarthestBeyond = 4;
constexpr double kWeightsThatFill = 1 << 24;
constexpr double kEagerMs = 0.1;

/// The speed of light of a GEMM in one format, whatever its shape.
struct Light {
  Light(const Tables& tables, model::Format format)
      : unit(tables.bound(2, tables.tflops(format), model::bytes_per_weight(format))) {}

  Bound of(double m, double n, double k) const {
    return {unit.math_ms * m * n * k, unit.memory_ms * (m * n + m * k + n * k)};
  }
  perfdata::Lookup lookup(double n, double k) const {
    return {.least_ms = [*this, n, k](const Position& at) { return of(at[0], n, k).ms(); },
            .raises_to_least = true,
            .tail = 3};
  }

  Bound unit;
};

struct Shape {
  double n = 0;
  double k = 0;
  std::string_view key{};
  double distance = 0;
  std::shared_ptr<const perfdata::Grid> curve{};
};

std::vector<Shape> measured_shapes(Tables& tables, std::string_view dtype, bool is_collected) {
  std::vector<Shape> shapes;
  for (const std::string_view key :
       tables.keys_of_origin(kTable, key_of(dtype, ""), is_collected)) {
    std::uint32_t n = 0;
    std::uint32_t k = 0;
    const char* end = std::from_chars(key.begin() + dtype.size() + 1, key.end(), n).ptr;
    if (end != key.end()) std::from_chars(end + 1, key.end(), k);
    if (n > 0 && k > 0) shapes.push_back({1.0 * n, 1.0 * k, key});
  }
  return shapes;
}

bool exceeds_all(const std::vector<Shape>& shapes, const Shape& wanted) {
  return std::ranges::all_of(shapes, [&](const Shape& shape) { return wanted.n > shape.n; }) ||
         std::ranges::all_of(shapes, [&](const Shape& shape) { return wanted.k > shape.k; });
}

/// The measured shapes that may speak for `wanted`, nearest first.
std::vector<Shape> neighbours(std::vector<Shape> shapes, Shape& wanted, bool is_beyond) {
  if (shapes.empty()) return {};
  // A gate with a handful of outputs costs what the narrowest measured matrix does.
  const double least_n = std::ranges::min(shapes, {}, &Shape::n).n;
  if (least_n <= 64 && wanted.n < least_n / 2) wanted.n = least_n;
  for (Shape& shape : shapes)
    shape.distance = std::hypot(std::log2(shape.n / wanted.n), std::log2(shape.k / wanted.k));
  std::erase_if(shapes, [&](const Shape& shape) {
    return is_beyond ? shape.distance > kFarthestBeyond && shape.n * shape.k < kWeightsThatFill
                     : shape.distance > kFarthest;
  });
  std::ranges::stable_sort(shapes, {}, &Shape::distance);
  return shapes;
}

Cost blended(const std::vector<Shape>& shapes, double m, double least_ms) {
  const auto covers = [m](const Shape& shape) { return shape.curve->spans(0, m); };
  const bool any_covers = std::ranges::any_of(shapes, covers);
  perfdata::ShareBlend blend;
  std::size_t used = 0;
  for (const Shape& shape : shapes) {
    if ((any_covers && !covers(shape)) || used++ >= kNeighbours) continue;
    blend.add(shape.curve->at({m}), shape.curve->least_ms({m}),
              1 / (shape.distance * shape.distance + 1e-12));
  }
  return blend.at(least_ms);
}

/// From the shapes that the collector measured, or from those of engines; never from both.
std::optional<Kernel> from_other_shapes(Tables& tables, const model::Gemm& gemm,
                                        bool is_collected) {
  const Light light(tables, gemm.format);
  Shape wanted{std::ceil(gemm.outputs), std::ceil(gemm.inputs)};
  std::vector<Shape> all = measured_shapes(tables, table_dtype(gemm.format), is_collected);
  const bool is_beyond = exceeds_all(all, wanted);
  Kernel kernel;
  std::vector<Shape> shapes;
  for (const Shape& shape : neighbours(std::move(all), wanted, is_beyond)) {
    if (shapes.size() == kNeighbours + kSpareNeighbours) break;
    const auto found = tables.find(kTable, {{std::string(shape.key), /*is_stand_in=*/is_beyond}},
                                   light.lookup(shape.n, shape.k));
    if (!found) continue;
    shapes.push_back({.distance = shape.distance, .curve = found->grid});
    std::ranges::copy(found->tables, std::back_inserter(kernel.tables));
  }
  if (shapes.empty()) return std::nullopt;
  kernel.cost = [shapes, light, wanted](const Size& size) {
    return blended(shapes, size.count, light.of(size.count, wanted.n, wanted.k).ms());
  };
  return kernel;
}

std::optional<Kernel> measured(Tables& tables, const model::Gemm& gemm) {
  const double n = std::ceil(gemm.outputs);
  const double k = std::ceil(gemm.inputs);
  const auto own = tables.find(kTable, {{key_of(table_dtype(gemm.format), n, k)}},
                               Light(tables, gemm.format).lookup(n, k));
  if (!own || own->is_collected)
    if (auto kernel = from_other_shapes(tables, gemm, /*is_collected=*/false)) return kernel;
  if (!own) return from_other_shapes(tables, gemm, /*is_collected=*/true);
  return Kernel{.cost = [curve = own->grid](const Size& size) { return curve->at({size.count}); },
                .tables = own->tables};
}

/// The tables time FP8 with scales worked out on the fly. Static ones save that, and the inputs of
/// a block's last GEMM are quantized by the kernel before it.
void take_off_scaling(Tables& tables, const model::Gemm& gemm, const BoundOf& bound,
                      Kernel& kernel) {
  const bool ends_block = gemm.name.ends_with("ffn2_gemm") || gemm.name == "proj_gemm" ||
                          gemm.name.ends_with("out_proj_gemm");
  const perfdata::Lookup by_elements{[](const Position& at) { return at[0] * at[1]; }};
  std::vector<std::shared_ptr<const perfdata::Grid>> savings;
  for (const std::string_view table : {"computescale_perf", "scale_matrix_perf"}) {
    if (const auto found = tables.find(table, {{"fp8"}}, by_elements)) {
      savings.push_back(found->grid);
      std::ranges::copy(found->tables, std::back_inserter(kernel.tables));
    }
    if (!ends_block) break;
  }
  kernel.cost = [dynamic = kernel.cost, savings, bound, k = gemm.inputs](const Size& size) {
    Cost cost = dynamic(size);
    if (savings.empty()) cost.borrowed_ms = cost.ms;
    double ms = cost.ms;
    for (const auto& saving : savings) ms -= saving->at({k, size.count}).ms;
    return cost.lasting(std::max(ms, bound(size).ms()));
  };
}

void warn_if_eager(Tables& tables, const model::Gemm& gemm, const Kernel& kernel) {
  if (kernel.cost({1}).ms < kEagerMs + 3 * gemm_bound(tables, gemm, 1).ms()) return;
  tables.warnings.push_back(fmt::format(
      "The {} GEMMs of {} look like eager timings, so predictions are too slow; try another "
      "backend_version.",
      table_dtype(gemm.format), tables.settings.database->describe()));
}

}  // namespace

Bound gemm_bound(const Tables& tables, const model::Gemm& gemm, double rows) {
  return Light(tables, gemm.format).of(rows, gemm.outputs, gemm.inputs);
}

Kernel gemm_kernel(Tables& tables, const model::Gemm& gemm) {
  const BoundOf bound = [light = Light(tables, gemm.format), gemm](const Size& size) {
    return light.of(size.count, gemm.outputs, gemm.inputs);
  };
  std::optional<Kernel> kernel = measured(tables, gemm);
  if (kernel) warn_if_eager(tables, gemm, *kernel);
  if (kernel && gemm.format == model::Format::kFp8Static)
    take_off_scaling(tables, gemm, bound, *kernel);
  PassModel fitted =
      fold_gemm(tables.setup, tables.constants, {gemm.outputs, gemm.inputs, 1, gemm.format});
  fitted.floor_us += tables.kernel_floor_us();
  return tables.settle(gemm.name, std::move(kernel), bound, fitted);
}

}  // namespace servecast::timing
