#pragma once

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "perfdata/store.h"

namespace servecast::perfdata {

/// In order of precedence.
using Stores = std::vector<std::shared_ptr<const Store>>;

/// Where `data import` writes: in `SERVECAST_DATA`, or else in the user's data folder.
std::string default_store_path();

/// Each path is `default`, a store, a folder that holds one, or a tree or a wheel, which is
/// imported into a cache when it is new or has changed. No paths mean `default`, which may be
/// absent.
Stores open_stores(std::span<const std::string> paths);

}  // namespace servecast::perfdata
