#pragma once

#include <memory>
#include <vector>

#include "engine/scheduler.h"

namespace servecast::engine {

/// What vLLM and TensorRT-LLM share: a pool of keyed blocks, and passes that mix chunks of prompts
/// with decodes under one token budget.
class PagedScheduler : public Scheduler {
 protected:
  /// One request's work in the pass being planned.
  struct Row {
    Sequence* sequence;
    Tokens start;
    Tokens drafts = 0;

    Tokens tokens() const { return sequence->computed - start; }
    /// It has KV for all its tokens, so the pass gives it the next.
    bool samples() const { return sequence->computed == sequence->length(); }
  };

  /// The part of a request that it need not compute.
  struct Prefix {
    Tokens tokens = 0;
    kv::BlockPool::Match whole;  ///< its whole blocks
    States::Hit state{};
  };

  PagedScheduler(const Settings& settings, const Surroundings& around);

  void release_kv(Sequence& sequence) override;
  void hold(Sequence& sequence) override;
  void receive(Sequence& sequence) override;
  std::int32_t gpu_blocks(const Sequence& sequence, Tokens tokens) const final {
    return look_up(sequence, tokens).whole.blocks;
  }
  kv::Cache& cache() const final { return *pool_; }

  /// The cached run within the first `tokens` of `sequence`.
  kv::BlockPool::Match match(const Sequence& sequence, Tokens tokens) const;
  /// As much of that run as there is a state for.
  Prefix look_up(const Sequence& sequence, Tokens tokens) const;
  /// Takes the blocks of a prefix, and a state.
  void open(Sequence& sequence, const Prefix& prefix);
  /// The same for a request whose other KV and state will come from a prefill rank.
  void open_to_receive(Sequence& sequence, std::int32_t hit_blocks);
  /// Allocates until it holds `blocks`, which must be available.
  void grow(Sequence& sequence, std::int32_t blocks);
  /// Keys the computed blocks that another request could hit. The rest are keyed at release.
  void publish(const Sequence& sequence);

  void start_pass();
  /// Spends the budget on `tokens` more of `sequence` and on its drafts.
  void add_row(Sequence& sequence, Tokens tokens, Tokens drafts);
  /// Pre-empts `victim`, with a refund if it has a row, and queues it first.
  void evict(Sequence& victim, Pass& pass);
  /// The last running request that is not about to end.
  Sequence& newest_running() const;

  void price_prefills(Pass& pass) const;
  void emit_tokens(Pass& pass);

  std::unique_ptr<kv::BlockPool> pool_;
  std::vector<Row> rows_;
  Tokens budget_ = 0;

 private:
  void open_lease(Sequence& sequence, std::int32_t hit_blocks);
  bool pays_decode(const Row& row) const;

  /// The plain twin keys every block as soon as the engine does.
  bool keys_output_early_;
};

}  // namespace servecast::engine
