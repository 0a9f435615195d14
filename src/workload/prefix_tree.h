#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "base/units.h"

namespace servecast::workload {

using EdgeId = std::uint32_t;

/// A sequence of tokens: the first `length` on the way from the root through `edge`.
struct Path {
  EdgeId edge = 0;  ///< the root, which has no tokens
  Tokens length = 0;
};

/// Tokens known by their ids: each id stands for `run_length` copies of one token.
struct TokenRuns {
  std::span<const std::uint64_t> ids;
  Tokens run_length = 1;
  Tokens length = 0;  ///< at most `ids.size() * run_length`
  /// A trace's block ids and a model's token ids never match one another.
  enum class Alphabet : std::uint8_t { kBlockIds, kTokenIds } alphabet = Alphabet::kBlockIds;
};

/// Every live prompt and output, interned so that equal prefixes lie on the same edges. An edge is
/// a run of tokens that leaves its parent at some position. Edges never split, so a `Path` stays
/// valid for as long as its edge is referenced; an edge without references is removed.
class PrefixTree {
 public:
  static constexpr EdgeId kRoot = 0;

  PrefixTree();
  ~PrefixTree();

  /// A tree through which another thread may read `lender` and count references, while nobody
  /// changes that. It cannot be extended.
  static PrefixTree borrow(PrefixTree& lender) { return PrefixTree(&lender); }
  /// Of a borrowed tree: makes it valid again after its lender has changed.
  void catch_up() { edges_ = lender_->edges_; }
  /// Of a borrowed tree: passes its references on, which changes its lender.
  void settle();

  /// `path` followed by `tokens`. The result takes over the caller's reference to `path`.
  Path extend(Path path, const TokenRuns& tokens);
  /// `path` followed by `count` tokens that match no others. References as for `extend`.
  Path extend_private(Path path, Tokens count);
  /// A new reference to the first `length` tokens of `path`.
  Path prefix(Path path, Tokens length);

  /// The root needs no references, so `Path{}` is a fine start for `extend`.
  void retain(EdgeId edge) {
    if (edge == kRoot) return;
    if (lender_) {
      retained_.push_back(edge);
    } else {
      ++edges_[edge].references;
    }
  }
  void release(EdgeId edge) {
    if (edge == kRoot) return;
    if (lender_) {
      released_.push_back(edge);
    } else if (--edges_[edge].references == 0) {
      remove(edge);
    }
  }

  EdgeId parent(EdgeId edge) const { return edges_[edge].parent; }
  /// The position of the edge's first token.
  Tokens start(EdgeId edge) const { return edges_[edge].start; }
  /// How many edges lie above this one; 0 for the root.
  std::int32_t depth(EdgeId edge) const { return edges_[edge].depth; }
  /// The edge that holds the token at `position` of `path`. Two paths agree up to and including
  /// that token exactly if this is the same.
  EdgeId edge_at(Path path, Tokens position) const {
    while (start(path.edge) > position) path.edge = parent(path.edge);
    return path.edge;
  }
  /// Tells an edge from the others that have had its id.
  std::uint64_t serial(EdgeId edge) const {
    return edges_[edge].number * std::uint64_t{2} + (edges_[edge].is_private ? 1 : 0);
  }
  /// Replaces `ids` with the tokens of `path` from `begin` on. A model's token ids are themselves;
  /// a trace's block ids and private tokens get numbers above any vocabulary.
  void token_ids(Path path, Tokens begin, std::vector<std::uint32_t>& ids) const;
  /// Live edges, the root aside.
  std::size_t size() const;

 private:
  struct Edge {
    EdgeId parent = kRoot;
    Tokens start = 0;
    Tokens end = 0;
    std::int32_t depth = 0;
    std::int32_t references = 0;
    // Private edges are counted apart, as when shared ones are made depends on the caches.
    std::uint32_t number : 31 = 0;
    bool is_private : 1 = false;
  };
  struct Contents;  // all that a borrowed tree lacks

  explicit PrefixTree(PrefixTree* lender);

  EdgeId add_edge(Path from, Tokens count, bool is_private);
  void remove(EdgeId edge);

  Edge* edges_ = nullptr;  // those of `contents_`, or of the lender's
  PrefixTree* lender_ = nullptr;
  std::vector<EdgeId> retained_;  // since it was last settled
  std::vector<EdgeId> released_;
  std::unique_ptr<Contents> contents_;
};

}  // namespace servecast::workload
