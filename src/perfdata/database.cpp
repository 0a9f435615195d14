#include "perfdata/database.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <map>
#include <set>
#include <utility>

#include "base/error.h"
#include "base/spelling.h"

// The records that python/servecast/_data writes, and their fields:
//   kind     table, family, keys, axes
//   table    table, backend, version, rank, and where it lies
//   release  backend, version, rank
//   slot     backend, name, version, rank
//   reuse    backend, version, table, donor's version
//   share    table, kernel, tier, backends...
//   doubt    backend, version, family, table, level, sentence
//   lane     backend, rank, kernel

namespace servecast::perfdata {
namespace {

constexpr std::string_view kCollector = "torch";  // the backend of `servecast collect`

bool matches(std::string_view pattern, std::string_view name) {
  return pattern == "*" || pattern == name;
}

}  // namespace

Database::Database(Stores stores, Selection selection)
    : stores_(std::move(stores)), selection_(std::move(selection)) {
  for (const auto& store : stores_)
    std::ranges::move(store->records(selection_.system), std::back_inserter(records_));
  has_tables_ = !find("release", selection_.backend).empty() ||
                (selection_.reuse && !find("release", kCollector).empty());
  if (has_tables_) release_ = resolve(selection_.backend, selection_.version);
}

std::vector<const Store::Record*> Database::find(std::string_view kind,
                                                 std::string_view first) const {
  std::vector<const Record*> found;
  for (const Record& record : records_)
    if (record.kind == kind && record.at(0) == first) found.push_back(&record);
  return found;
}

Database::Release Database::resolve(std::string_view backend, std::string_view version) const {
  std::vector<std::string> known;
  for (const Record* slot : find("slot", backend)) {
    if (slot->at(1) == version || slot->at(2) == version) return {slot->at(2), slot->at(3)};
    known.push_back(fmt::format("{} ({})", slot->at(1), slot->at(2)));
  }
  std::set<std::pair<std::string_view, std::string_view>> releases;
  for (const Record* release : find("release", backend)) {
    if (release->at(1) == version) return {release->at(1), release->at(2)};
    releases.emplace(release->at(2), release->at(1));
  }
  if (releases.empty()) return {};
  if (version == "current") return {releases.rbegin()->second, releases.rbegin()->first};
  for (const auto& [rank, name] : releases) known.emplace_back(name);
  throw Gap(fmt::format("backend_version {} has no operator tables for {} on {}; use one of {}",
                        printable(version), backend, selection_.system,
                        fmt::to_string(fmt::join(known, ", "))));
}

std::string Database::describe() const {
  return fmt::format("{}{}{} on {}", printable(selection_.backend), version().empty() ? "" : " ",
                     version(), printable(selection_.system));
}

std::string Database::describe_stores() const {
  if (stores_.empty()) return "none have been imported";
  std::vector<std::string> paths;
  std::set<std::string_view> systems;
  std::set<std::string_view> backends;
  for (const auto& store : stores_) {
    paths.push_back(printable(store->path()));
    for (const Record& record : store->records("")) {
      if (record.kind != "release") continue;
      systems.insert(record.system);
      if (record.system == selection_.system) backends.insert(record.at(0));
    }
  }
  return fmt::format("{} has {}", fmt::join(paths, " with "),
                     fmt::join(backends.empty() ? systems : backends, ", "));
}

std::string_view Database::default_lane() const {
  const Record* latest = nullptr;
  for (const Record* lane : find("lane", selection_.backend))
    if (lane->at(1) <= release_.rank && (!latest || lane->at(1) > latest->at(1))) latest = lane;
  return latest ? latest->at(2) : "";
}

const Store::Record& Database::kind_of(std::string_view table) const {
  if (const auto found = find("kind", table); !found.empty()) return *found.front();
  std::vector<std::string_view> names;
  for (const Record& record : records_)
    if (record.kind == "kind") names.push_back(record.at(0));
  const auto nearest = nearest_names(table, names, 3);
  fail_usage("{} is no kind of table; try {}", printable(table),
             fmt::to_string(fmt::join(nearest.empty() ? names : nearest, ", ")));
}

Table Database::table(std::string_view name, std::vector<std::string>& warnings) const {
  using enum Source::Kind;
  const Record& kind = kind_of(name);
  Table table{kind.at(0), fields_of(kind.at(2), ' '), fields_of(kind.at(3), ' ')};
  if (name == "nccl_perf" || name == "oneccl_perf") {
    const std::string_view library = name.substr(0, name.find('_'));
    add_files(table, kPrimary, library, resolve(library, "current").version);
    check_origins(table, warnings);
    return table;
  }
  const std::string& backend = selection_.backend;
  add_files(table, kPrimary, backend, version());
  // Collectives of two releases may use different algorithms, so their curves are not mixed.
  if (selection_.reuse && (kind.at(1) != "comm" || table.sources.empty())) {
    for (const Record* reuse : find("reuse", backend))
      if (reuse->at(1) == version() && reuse->at(2) == name)
        add_files(table, kDeclaredReuse, backend, reuse->at(3));
    add_releases(table, kFallback, backend, &release_);
    add_other_backends(table);
    add_releases(table, kCollected, kCollector);
  }
  check_origins(table, warnings);
  return table;
}

void Database::add_files(Table& table, Source::Kind kind, std::string_view backend,
                         std::string_view version) const {
  const auto is_same = [&](const Source& source) {
    return source.backend == backend && source.version == version;
  };
  if (std::ranges::any_of(table.sources, is_same)) return;
  for (const Record* file : find("table", table.name))
    if (file->at(1) == backend && file->at(2) == version)
      table.sources.push_back({kind, file->at(1), file->at(2), {*file, table.axis_names.size()}});
}

void Database::add_releases(Table& table, Source::Kind kind, std::string_view backend,
                            const Release* below) const {
  std::set<std::pair<std::string_view, std::string_view>, std::greater<>> releases;
  for (const Record* file : find("table", table.name)) {
    const std::string_view rank = file->at(3);
    if (file->at(1) == backend && (!below || (!rank.empty() && rank < below->rank)))
      releases.emplace(rank, file->at(2));
  }
  for (const auto& [rank, version] : releases) add_files(table, kind, backend, version);
}

void Database::add_other_backends(Table& table) const {
  std::map<std::string_view, std::vector<std::string_view>> kernels;
  for (const Record* share : find("share", table.name)) {
    if (share->fields.size() < 3) share->store->fail_damaged();
    const std::span backends = std::span(share->fields).subspan(3);
    if (std::ranges::find(backends, selection_.backend) == backends.end()) continue;
    for (const std::string_view backend : backends)
      if (backend != selection_.backend) kernels[backend].push_back(share->at(1));
  }
  for (const auto& [backend, shared] : kernels) {
    const std::size_t first = table.sources.size();
    add_releases(table, Source::Kind::kCrossBackend, backend);
    for (Source& source : std::span(table.sources).subspan(first)) source.kernels = shared;
  }
}

void Database::check_origins(const Table& table, std::vector<std::string>& warnings) const {
  const std::string_view family = kind_of(table.name).at(1);
  const auto check = [&](std::string_view backend, std::string_view release, bool any_table) {
    for (const Record* doubt : find("doubt", backend)) {
      if (doubt->at(1) != release || !matches(doubt->at(2), family)) continue;
      if (!any_table && !matches(doubt->at(3), table.name)) continue;
      if (selection_.strict && doubt->at(4) == "strict")
        fail_run("{}; mend that and import it again, or turn strict_provenance off", doubt->at(5));
      if (std::ranges::find(warnings, doubt->at(5)) == warnings.end())
        warnings.emplace_back(doubt->at(5));
    }
  };
  check(selection_.backend, version(), true);
  for (const Source& source : table.sources)
    if (source.kind <= Source::Kind::kDeclaredReuse) check(source.backend, source.version, false);
}

}  // namespace servecast::perfdata
