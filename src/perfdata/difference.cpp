#include "perfdata/difference.h"

#include <algorithm>
#include <map>
#include <set>

#include "perfdata/table.h"

namespace servecast::perfdata {
namespace {

using Name = std::array<std::string_view, 4>;  // system, backend, version and table

std::map<Name, Table> tables_of(const Stores& stores) {
  std::map<Name, Table> tables;
  for (const auto& store : stores) {
    std::map<std::string_view, std::size_t> axes;
    for (const Store::Record& record : store->records("")) {
      if (record.kind == "kind") axes[record.at(0)] = fields_of(record.at(3), ' ').size();
      if (record.kind != "table") continue;
      tables[{record.system, record.at(1), record.at(2), record.at(0)}].sources.push_back(
          {Source::Kind::kPrimary, record.at(1), record.at(2), {record, axes[record.at(0)]}});
    }
  }
  return tables;
}

void compare(const Table& before, const Table& after, TableChange& change) {
  std::set<std::string_view> keys;
  for (const Table* table : {&before, &after})
    for (const std::string_view key : table->keys()) keys.insert(key);
  std::vector<double> ratios;
  for (const std::string_view key : keys) {
    const std::vector<Row> old_rows = before.rows(key);
    change.removed += std::ssize(old_rows);
    auto old = old_rows.begin();
    for (const Row& row : after.rows(key)) {
      while (old != old_rows.end() && old->at < row.at) ++old;
      if (old == old_rows.end() || old->at != row.at) {
        ++change.added;
        continue;
      }
      --change.removed;
      const bool is_same = old->ms == row.ms && old->watts == row.watts;
      ++(is_same ? change.same : change.changed);
      if (!is_same && old->ms > 0) ratios.push_back(row.ms / old->ms);
    }
  }
  if (ratios.empty()) return;
  std::ranges::sort(ratios);
  change.least_ratio = ratios.front();
  change.median_ratio = ratios[ratios.size() / 2];
  change.most_ratio = ratios.back();
}

}  // namespace

std::vector<TableChange> table_changes(const Stores& before, const Stores& after) {
  std::map<Name, Table> old_tables = tables_of(before);
  std::map<Name, Table> new_tables = tables_of(after);
  for (const auto& [name, table] : old_tables) new_tables.try_emplace(name);
  std::vector<TableChange> changes;
  for (const auto& [name, table] : new_tables) {
    TableChange change{std::string(name[0]), std::string(name[1]), std::string(name[2]),
                       std::string(name[3])};
    compare(old_tables[name], table, change);
    if (change.added + change.removed + change.changed > 0) changes.push_back(std::move(change));
  }
  return changes;
}

}  // namespace servecast::perfdata
