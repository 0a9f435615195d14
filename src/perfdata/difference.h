#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "perfdata/stores.h"

namespace servecast::perfdata {

/// How one table of one release differs between two sets of stores.
struct TableChange {
  std::string system;
  std::string backend;
  std::string version;
  std::string table;
  std::int64_t same = 0;
  std::int64_t added = 0;
  std::int64_t removed = 0;
  std::int64_t changed = 0;
  // New time over old, among the changed rows; 1 if there are none.
  double least_ratio = 1;
  double median_ratio = 1;
  double most_ratio = 1;
};

/// Compares rows by what they are looked up by. Tables that are alike are left out.
std::vector<TableChange> table_changes(const Stores& before, const Stores& after);

}  // namespace servecast::perfdata
