#pragma once

#include <prometheus/counter.h>
#include <prometheus/gauge.h>
#include <prometheus/histogram.h>
#include <prometheus/registry.h>

#include <string>
#include <vector>

namespace servecast::live::serve {

using prometheus::Counter;
using prometheus::Gauge;
using prometheus::Histogram;
using Bounds = std::vector<double>;

/// Adds series with one prefix and one set of labels to a registry, or finds them there.
struct SeriesMaker {
  prometheus::Registry& registry;
  std::string prefix;
  prometheus::Labels labels;

  SeriesMaker with(const prometheus::Labels& more) const {
    SeriesMaker maker = *this;
    maker.labels.insert(more.begin(), more.end());
    return maker;
  }

  prometheus::Counter& counter(const std::string& name, const std::string& help) const {
    return prometheus::BuildCounter().Name(prefix + name).Help(help).Register(registry).Add(labels);
  }
  prometheus::Gauge& gauge(const std::string& name, const std::string& help) const {
    return prometheus::BuildGauge().Name(prefix + name).Help(help).Register(registry).Add(labels);
  }
  prometheus::Histogram& histogram(const std::string& name, const std::string& help,
                                   const Bounds& bounds) const {
    auto& family = prometheus::BuildHistogram().Name(prefix + name).Help(help).Register(registry);
    return family.Add(labels, bounds);
  }
};

}  // namespace servecast::live::serve
