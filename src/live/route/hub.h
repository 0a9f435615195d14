#pragma once

#include <utility>

#include "live/net/loop.h"
#include "live/route/meters.h"
#include "live/route/options.h"
#include "live/route/setup.h"
#include "routing/router.h"

namespace servecast::live::route {

/// What the parts of a live router share.
struct Hub {
  Hub(Loop& its_loop, const Options& given, Setup made)
      : loop(its_loop),
        options(given),
        setup(std::move(made)),
        router(setup.settings, setup.fleet, tree),
        meters(router.learning().has_value()) {}

  Loop& loop;
  const Options& options;
  const Setup setup;
  workload::PrefixTree tree;
  routing::Router router;
  Meters meters;
};

}  // namespace servecast::live::route
