#include "workload/prefix_tree.h"

#include <algorithm>
#include <boost/unordered/unordered_flat_map.hpp>
#include <utility>

#include "base/random.h"

namespace servecast::workload {
namespace {

using Alphabet = TokenRuns::Alphabet;

constexpr std::size_t kMostIdsKept = 32;

struct Branch {
  EdgeId parent;
  Tokens position;
  std::uint64_t first_id;
  Alphabet alphabet;

  bool operator==(const Branch&) const = default;
};

struct BranchHash {
  using is_avalanching = std::true_type;
  std::size_t operator()(const Branch& branch) const {
    const std::uint64_t place = std::uint64_t{branch.parent} << 32U;
    return mix(mix(branch.first_id) + place + static_cast<std::uint32_t>(branch.position));
  }
};

/// A reader of token runs, placed `offset` tokens into them.
class Cursor {
 public:
  Cursor(const std::uint64_t* ids, Tokens run_length, Tokens offset)
      : id_(ids + offset / run_length),
        run_length_(run_length),
        left_in_run_(run_length - offset % run_length) {}

  const std::uint64_t* id() const { return id_; }
  Tokens left_in_run() const { return left_in_run_; }

  /// Moves both cursors past the tokens that they share, `most` at most, and counts those.
  Tokens match(Cursor other, Tokens most) {
    Tokens matched = 0;
    while (matched < most && *id_ == *other.id_) {
      const Tokens step = std::min({left_in_run_, other.left_in_run_, most - matched});
      matched += step;
      advance(step);
      other.advance(step);
    }
    return matched;
  }

 private:
  void advance(Tokens step) {
    left_in_run_ -= step;
    if (left_in_run_ > 0) return;
    ++id_;
    left_in_run_ = run_length_;
  }

  const std::uint64_t* id_;
  Tokens run_length_;
  Tokens left_in_run_;
};

struct EdgeTokens {
  std::vector<std::uint64_t> ids;
  Tokens run_length = 1;
  Tokens origin = 0;  // where the first id's run begins: an edge may start inside it
  Alphabet alphabet = Alphabet::kBlockIds;
};

// Token ids have 32 bits: the lowest quarter is a model's, the next is for block ids, and the upper
// half for private tokens.
constexpr std::uint32_t kQuarter = 1U << 30U;
constexpr std::uint32_t kFirstPrivateToken = 2 * kQuarter;

/// An id too wide for its quarter is hashed anew at each position, so that two such ids agree in a
/// stray token at most, and not in a whole run.
std::uint32_t token_id(const EdgeTokens& tokens, Tokens position) {
  const std::uint64_t id = tokens.ids[(position - tokens.origin) / tokens.run_length];
  const std::uint64_t narrow = id < kQuarter ? id : mix(mix(id) + position) % kQuarter;
  return (tokens.alphabet == Alphabet::kBlockIds ? kQuarter : 0) + narrow;
}

}  // namespace

struct PrefixTree::Contents {
  std::vector<Edge> edges = {Edge{}};
  std::vector<EdgeId> unused;
  std::uint32_t shared_edges_made = 0;
  std::uint32_t private_edges_made = 0;
  std::vector<EdgeTokens> tokens;  // by edge
  boost::unordered_flat_map<Branch, EdgeId, BranchHash> branches;
};

PrefixTree::PrefixTree() : contents_(std::make_unique<Contents>()) {
  edges_ = contents_->edges.data();
}

PrefixTree::PrefixTree(PrefixTree* lender) : edges_(lender->edges_), lender_(lender) {}

PrefixTree::~PrefixTree() {
  if (lender_) settle();
}

// Whatever it retained, it reached through a reference that is not yet released.
void PrefixTree::settle() {
  for (const EdgeId edge : retained_) lender_->retain(edge);
  for (const EdgeId edge : released_) lender_->release(edge);
  retained_.clear();
  released_.clear();
}

std::size_t PrefixTree::size() const {
  return lender_ ? lender_->size() : contents_->edges.size() - contents_->unused.size() - 1;
}

Path PrefixTree::extend(Path path, const TokenRuns& tokens) {
  const Tokens goal = path.length + tokens.length;
  Cursor cursor(tokens.ids.data(), tokens.run_length, 0);
  while (path.length < goal) {
    const Edge& edge = edges_[path.edge];
    if (!edge.is_private && path.length < edge.end) {
      const EdgeTokens& known = contents_->tokens[path.edge];
      if (known.alphabet == tokens.alphabet) {
        const Cursor along(known.ids.data(), known.run_length, path.length - known.origin);
        path.length += cursor.match(along, std::min(goal, edge.end) - path.length);
        if (path.length == goal) break;
      }
    }
    const auto [branch, is_new] =
        contents_->branches.try_emplace({path.edge, path.length, *cursor.id(), tokens.alphabet});
    if (!is_new) {
      retain(branch->second);
      release(std::exchange(path.edge, branch->second));
      continue;
    }
    const EdgeId added = branch->second = add_edge(path, goal - path.length, false);
    if (added >= contents_->tokens.size()) contents_->tokens.resize(contents_->edges.size());
    EdgeTokens& stored = contents_->tokens[added];
    stored.run_length = tokens.run_length;
    stored.origin = path.length + cursor.left_in_run() - tokens.run_length;
    stored.alphabet = tokens.alphabet;
    stored.ids.assign(cursor.id(), cursor.id() + ceil_div(goal - stored.origin, tokens.run_length));
    return {added, goal};
  }
  return path;
}

Path PrefixTree::extend_private(Path path, Tokens count) {
  if (count == 0) return path;
  Edge& edge = edges_[path.edge];
  // Growing in place keeps a whole conversation on one edge.
  if (edge.is_private && edge.end == path.length) return {path.edge, edge.end += count};
  return {add_edge(path, count, true), path.length + count};
}

Path PrefixTree::prefix(Path path, Tokens length) {
  while (path.edge != kRoot && start(path.edge) >= length) path.edge = parent(path.edge);
  retain(path.edge);
  return {path.edge, length};
}

void PrefixTree::token_ids(Path path, Tokens begin, std::vector<std::uint32_t>& ids) const {
  const Contents& contents = *(lender_ ? lender_->contents_ : contents_);
  ids.resize(path.length - begin);
  for (Tokens position = path.length - 1; position >= begin; --position) {
    path.edge = edge_at(path, position);
    const Edge& edge = edges_[path.edge];
    ids[position - begin] = edge.is_private ? kFirstPrivateToken + edge.number
                                            : token_id(contents.tokens[path.edge], position);
  }
}

// The caller's reference to `from` becomes the new edge's reference to its parent.
EdgeId PrefixTree::add_edge(Path from, Tokens count, bool is_private) {
  Contents& contents = *contents_;
  const std::uint32_t number =
      ++(is_private ? contents.private_edges_made : contents.shared_edges_made);
  const Edge edge{.parent = from.edge,
                  .start = from.length,
                  .end = from.length + count,
                  .depth = depth(from.edge) + 1,
                  .references = 1,
                  .number = number % kFirstPrivateToken,
                  .is_private = is_private};
  if (contents.unused.empty()) {
    contents.edges.push_back(edge);
    edges_ = contents.edges.data();
    return static_cast<EdgeId>(contents.edges.size() - 1);
  }
  const EdgeId id = contents.unused.back();
  contents.unused.pop_back();
  edges_[id] = edge;
  return id;
}

void PrefixTree::remove(EdgeId edge) {
  do {
    const Edge& removed = edges_[edge];
    if (!removed.is_private) {
      EdgeTokens& tokens = contents_->tokens[edge];
      contents_->branches.erase({removed.parent, removed.start, tokens.ids[0], tokens.alphabet});
      // Kept for the id's next edge, every buffer would in time grow to the longest prompt's.
      if (tokens.ids.capacity() > kMostIdsKept) tokens.ids = std::vector<std::uint64_t>();
    }
    contents_->unused.push_back(edge);
    edge = removed.parent;
  } while (edge != kRoot && --edges_[edge].references == 0);
}

}  // namespace servecast::workload
