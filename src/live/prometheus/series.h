#pragma once

#include <prometheus/counter.h>
#include <prometheus/gauge.h>
#include <prometheus/histogram.h>
#include <prometheus/registry.h>

#include <functional>
#include <string>
#include <utility>
#include <vector>

namespace servecast::live {

/// Makes series with one prefix and one set of labels, and takes them off the page when it goes.
class SeriesGroup {
 public:
  SeriesGroup(prometheus::Registry& registry, std::string prefix, prometheus::Labels labels = {})
      : registry_(registry), prefix_(std::move(prefix)), labels_(std::move(labels)) {}
  SeriesGroup(const SeriesGroup&) = delete;
  SeriesGroup& operator=(const SeriesGroup&) = delete;
  ~SeriesGroup();

  /// Each series is made once, by one group. `more` are further labels.
  prometheus::Counter& counter(const std::string& name, const std::string& help,
                               prometheus::Labels more = {});
  prometheus::Gauge& gauge(const std::string& name, const std::string& help,
                           prometheus::Labels more = {});
  prometheus::Histogram& histogram(const std::string& name, const std::string& help,
                                   const std::vector<double>& bounds);

 private:
  template <typename Builder, typename... Arguments>
  auto& add(Builder builder, const std::string& name, const std::string& help,
            prometheus::Labels labels, const Arguments&... arguments);

  prometheus::Registry& registry_;
  std::string prefix_;
  prometheus::Labels labels_;
  std::vector<std::function<void()>> removals_;
};

}  // namespace servecast::live
