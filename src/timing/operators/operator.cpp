#include "timing/operators/operator.h"

#include <cmath>
#include <utility>

namespace servecast::timing {
namespace {

std::vector<std::string> tables_of(const Kernel& one, const Kernel& other) {
  std::vector<std::string> tables = one.tables;
  tables.insert(tables.end(), other.tables.begin(), other.tables.end());
  return tables;
}

template <typename Function>
Function sum_of(Function first, Function second) {
  return
      [a = std::move(first), b = std::move(second)](const Size& size) { return a(size) + b(size); };
}

template <typename Function>
Function times(Function each, double calls) {
  return [one = std::move(each), calls](const Size& size) { return one(size) * calls; };
}

template <typename Function>
Function shared(Function whole, double share) {
  return [of = std::move(whole), share](const Size& size) {
    return of({std::ceil(size.count * share)});
  };
}

}  // namespace

Kernel operator+(Kernel first, Kernel second) {
  return {sum_of(std::move(first.cost), std::move(second.cost)),
          sum_of(std::move(first.bound), std::move(second.bound)), tables_of(first, second)};
}

Kernel operator*(Kernel kernel, double calls) {
  return {times(std::move(kernel.cost), calls), times(std::move(kernel.bound), calls),
          std::move(kernel.tables)};
}

Kernel overlapped(Kernel one, Kernel other) {
  return {[a = std::move(one.cost), b = std::move(other.cost)](const Size& size) {
            return std::ranges::max({a(size), b(size)}, {}, &Cost::ms);
          },
          [a = std::move(one.bound), b = std::move(other.bound)](const Size& size) {
            return std::ranges::max({a(size), b(size)}, {}, &Bound::ms);
          },
          tables_of(one, other)};
}

Kernel on_share(Kernel kernel, double share) {
  if (share == 1) return kernel;
  return {shared(std::move(kernel.cost), share), shared(std::move(kernel.bound), share),
          std::move(kernel.tables)};
}

}  // namespace servecast::timing
