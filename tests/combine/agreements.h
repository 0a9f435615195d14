#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/random.h"
#include "combine/keys.h"

namespace servecast::combine {

/// A part of a document, to be edited by paths within it.
class Draft {
 public:
  explicit Draft(Value& root, std::string prefix = "") : root_(root), prefix_(std::move(prefix)) {}

  Draft at(std::string_view path) const { return Draft(root_, full(path) + '.'); }
  const Value* find(std::string_view path) const { return root_.find_path(full(path)); }
  bool has(std::string_view path) const { return find(path) != nullptr; }
  std::string text(std::string_view path, std::string_view otherwise = "") const;
  std::int64_t count(std::string_view path, std::int64_t otherwise) const;
  /// Those of a list. They last until the document is changed outside them.
  std::vector<Draft> items(std::string_view path) const;

  void set(std::string_view path, Value value) const {
    root_.set_path(full(path), std::move(value));
  }
  void set(std::string_view path, std::string_view text) const;
  void set(std::string_view path, std::int64_t whole) const { set(path, Value::of_integer(whole)); }
  /// Sets it unless it is given.
  void supply(std::string_view path, std::string_view text) const;
  /// With the sections that it leaves empty.
  void drop(std::string_view path) const;

 private:
  std::string full(std::string_view path) const { return prefix_ + std::string(path); }

  Value& root_;
  std::string prefix_;
};

/// Keys that are drawn apart often contradict each other. This mends one kind of that.
using Agreement = void (*)(const Draft& scenario, RandomStream& dice);

std::span<const Agreement> engine_agreements();
std::span<const Agreement> traffic_agreements();

/// Applies each agreement but for a small chance, so that refusals are tried too.
void make_keys_agree(Value& root, std::uint64_t seed);

/// Leaves one of two keys, or else gives the first.
void keep_one(const Draft& draft, std::string_view first, std::string_view second,
              std::string_view first_value, RandomStream& dice);
/// The drafts of `engine.workers.ROLE`, prefill first.
std::vector<Draft> pools_of(const Draft& scenario);
bool has_two_pools(const Draft& scenario);

}  // namespace servecast::combine
