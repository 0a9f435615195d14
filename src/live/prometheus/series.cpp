#include "live/prometheus/series.h"

namespace servecast::live {

SeriesGroup::~SeriesGroup() {
  for (const std::function<void()>& remove : removals_) remove();
}

template <typename Builder, typename... Arguments>
auto& SeriesGroup::add(Builder builder, const std::string& name, const std::string& help,
                       prometheus::Labels labels, const Arguments&... arguments) {
  labels.insert(labels_.begin(), labels_.end());
  auto& family = builder.Name(prefix_ + name).Help(help).Register(registry_);
  auto& series = family.Add(labels, arguments...);
  removals_.emplace_back([&family, &series] { family.Remove(&series); });
  return series;
}

prometheus::Counter& SeriesGroup::counter(const std::string& name, const std::string& help,
                                          prometheus::Labels more) {
  return add(prometheus::BuildCounter(), name, help, std::move(more));
}

prometheus::Gauge& SeriesGroup::gauge(const std::string& name, const std::string& help,
                                      prometheus::Labels more) {
  return add(prometheus::BuildGauge(), name, help, std::move(more));
}

prometheus::Histogram& SeriesGroup::histogram(const std::string& name, const std::string& help,
                                              const std::vector<double>& bounds) {
  return add(prometheus::BuildHistogram(), name, help, {}, bounds);
}

}  // namespace servecast::live
