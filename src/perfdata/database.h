#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "perfdata/stores.h"
#include "perfdata/table.h"

namespace servecast::perfdata {

/// Whose measurements are wanted.
struct Selection {
  std::string system;
  std::string backend;
  std::string version = "current";  ///< or `previous`, `next` or a release
  bool reuse = true;                ///< whether other releases and backends fill gaps
  bool strict = false;              ///< whether a doubt about a table's origin is an error
};

/// The tables of one release of a backend on one system.
class Database {
 public:
  /// Throws a run error for a version that is unknown.
  Database(Stores stores, Selection selection);

  /// Whether the stores have any table for this system and backend.
  bool has_tables() const { return has_tables_; }
  /// The release, with a slot's name resolved; empty if the backend has none.
  std::string_view version() const { return release_.version; }
  /// `vllm 0.24.0 on h200_sxm`
  std::string describe() const;
  /// Which stores were read, and which systems and backends they have, for a message.
  std::string describe_stores() const;
  /// The attention kernel that this release uses unless it is told otherwise; empty if unknown.
  std::string_view default_lane() const;

  /// Adds doubts about its sources to `warnings`. Throws a usage error for an unknown name.
  Table table(std::string_view name, std::vector<std::string>& warnings) const;

 private:
  using Record = Store::Record;
  struct Release {
    std::string_view version;
    std::string_view rank;  ///< sorts as versions do; empty if the version does not parse
  };

  /// Those of a kind whose first field is `first`.
  std::vector<const Record*> find(std::string_view kind, std::string_view first) const;
  Release resolve(std::string_view backend, std::string_view version) const;
  const Record& kind_of(std::string_view table) const;
  void add_files(Table& table, Source::Kind kind, std::string_view backend,
                 std::string_view version) const;
  /// Newest first. With `below`, only those of a lower rank.
  void add_releases(Table& table, Source::Kind kind, std::string_view backend,
                    const Release* below = nullptr) const;
  void add_other_backends(Table& table) const;
  void check_origins(const Table& table, std::vector<std::string>& warnings) const;

  Stores stores_;
  Selection selection_;
  std::vector<Record> records_;
  Release release_;
  bool has_tables_ = false;
};

}  // namespace servecast::perfdata
