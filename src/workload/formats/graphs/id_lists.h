#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "io/json_rows.h"
#include "workload/prefix_tree.h"

namespace servecast::workload {

/// The `hash_ids` lists of one Weka play. Each mostly repeats an earlier one, so only what is new
/// is parsed and kept.
class IdLists {
 public:
  using List = std::uint32_t;
  static constexpr List kEmpty = 0;
  /// What `lift` puts in the place of `hash_ids`. Its value is a `List`.
  static constexpr std::string_view kLiftedKey = "hash_ids#";

  /// Adds the lists of the play `json`, and sets `rest` to the play without them. A list that is
  /// not well formed stays, for the parser to refuse.
  void lift(std::string_view json, std::string& rest, io::NestedRow& parser);
  List add(std::span<const std::uint64_t> ids) { return add(kEmpty, 0, ids); }

  List count() const { return lists_.size(); }
  std::int32_t size(List list) const { return lists_[list].path.length; }
  /// How many leading ids two lists have in common.
  std::int32_t common_prefix(List one, List other) const;

  struct Overlap {
    List list = kEmpty;
    std::int32_t count = 0;
  };
  /// The earlier list with which `list` has most leading ids in common.
  Overlap base(List list) const { return lists_[list].base; }
  /// Sets `into` to the ids of `list` from `begin` to `end`.
  void copy(List list, std::int32_t begin, std::int32_t end,
            std::vector<std::uint64_t>& into) const;

 private:
  struct Entry {
    Path path{};
    Overlap base{};
    std::size_t first_id = 0;  // of those after the base's
  };
  struct Spelling {
    List list;
    std::string_view text;  // between the brackets
  };

  List add(List base, std::int32_t shared, std::span<const std::uint64_t> more);
  /// Takes a list off the front of `json`, which starts after the `[`, if it is well formed.
  std::optional<List> take_list(std::string_view& json, io::NestedRow& parser);
  /// Sets `parsed_`. `items` end with the `]`.
  bool parse(std::string_view items, io::NestedRow& parser);

  PrefixTree tree_;  // an id is a token, and nothing is released
  std::vector<Entry> lists_{Entry{}};
  std::vector<List> maker_{kEmpty};  // by edge
  std::vector<std::uint64_t> ids_;
  std::vector<Spelling> recent_;
  std::string json_;
  std::vector<std::uint64_t> parsed_;
};

}  // namespace servecast::workload
