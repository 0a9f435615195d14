#pragma once

#include <memory>
#include <vector>

#include "engine/scheduler.h"

namespace servecast::engine {

/// SGLang's scheduler. A pass prefills if it can and decodes otherwise. Admission keeps room for a
/// share of the output still to come; when that proves too little, requests are retracted.
/// sglang_prefill.cpp has admission, and sglang.cpp the rest.
class Sglang final : public Scheduler {
 public:
  Sglang(const Settings& settings, const Surroundings& around);

  workload::Reason refusal(const workload::Request& request) const override;
  void submit(const workload::Request& request) override;
  bool reads_group_counts() const override;
  void report_to(Group& group) override;
  void skip(std::int64_t passes) override;

 protected:
  void schedule(Pass& pass, const Group& group) override;
  void on_complete(const Pass& pass) override;
  bool may_admit_later() const override;
  std::optional<std::int32_t> reserve(Sequence& sequence) override;
  void receive(Sequence& sequence) override;
  void release_kv(Sequence& sequence) override;
  void on_cancel(Sequence& sequence) override;
  kv::Cache& cache() const override { return *cache_; }
  std::int32_t gpu_blocks(const Sequence& sequence, Tokens /*tokens*/) const override {
    return look_up(sequence).tokens / settings_.block_size;
  }
  Tokens output_limit(const workload::Request& request) const override;

 private:
  /// What is left for the prefill batch being built, in tokens.
  struct Budget {
    double memory;
    Tokens chunk;
    Tokens input;
  };
  enum class Verdict : std::uint8_t { kAdded, kNoMemory, kNoBudget };

  // Prefill.
  bool try_prefill(Pass& pass, const Group& group);
  bool has_prompts() const {
    return chunked_ != nullptr || (!waiting_.empty() && !full_ && may_readmit());
  }
  bool has_slot() const;
  Budget open_budget() const;
  void add_waiting(Budget& budget, Pass& pass);
  Verdict add_whole_tested(Sequence& sequence, Budget& budget, Pass& pass);
  Verdict add_chunk_tested(Sequence& sequence, Budget& budget, Pass& pass);
  void add_chunked(Budget& budget, Pass& pass);
  bool outputs_fit(const Sequence& candidate);
  void take(Sequence& sequence, Tokens tokens, Budget& budget, Pass& pass);
  void finish_prefills(Pass& pass);
  void settle_states();
  void insert_finished_prefills(std::int64_t pass_number);
  void reject_overlong(Pass& pass);
  bool others_hold_kv(const Sequence* sequence) const;

  // Decode.
  std::int64_t active_count() const;
  std::int64_t spare_pages(std::int64_t others) const;
  void admit_decodes(Pass& pass);
  void decode(Pass& pass);
  void decode_rows(Pass& pass);
  bool decodes(const Sequence& sequence) const;
  std::int32_t token_pages(const Sequence& sequence) const;
  std::int64_t decode_pages(const Sequence& sequence) const;
  std::int64_t decode_pages() const;
  void retract(Pass& pass);
  void revoke_token_in_flight(Sequence& victim, Pass& pass);
  double new_token_ratio() const;
  void set_new_token_ratio(double ratio);

  Tokens page_rounded(Tokens tokens) const { return blocks_for(tokens) * settings_.block_size; }
  Tokens hittable_tokens(const Sequence& sequence) const;
  /// Where `sequence` could resume, given what is cached and any checkpoints.
  States::Hit look_up(const Sequence& sequence) const;
  /// Locks the whole pages before that point.
  States::Hit lock_hit(Sequence& sequence);
  void lock(Sequence& sequence, std::int32_t most_pages);
  void unlock(Sequence& sequence);
  void grow(Sequence& sequence, Tokens tokens);
  void insert(const Sequence& sequence, Tokens tokens, bool renew);

  // HiCache, in sglang_hicache.cpp.
  /// How many tokens beyond `hit` the host could add; `hit` then resumes after them.
  Tokens extend_from_host(const Sequence& sequence, States::Hit& hit) const;
  /// Admits a request that has locked its hit, and loads the rest of `hit` during `pass`.
  void start(Sequence& sequence, const States::Hit& hit, Tokens loaded, Pass& pass);
  /// Inserts all that a request has computed, not only a chunk, and writes it through.
  void insert_whole(Sequence& sequence, Tokens tokens, bool renew);

  std::unique_ptr<kv::RadixCache> cache_;
  bool caching_;
  bool loose_;
  /// A native decode rank swaps retracted requests to the host, and prefills nothing.
  bool swaps_;
  Tokens chunk_size_;
  double first_ratio_;
  double ratio_before_decay_;
  std::int64_t decays_ = 0;

  std::vector<Sequence*> batch_;                            // of the prefill pass being planned
  std::vector<std::pair<Sequence*, Tokens>> chunk_starts_;  // of that pass, if there are states
  Sequence* chunked_ = nullptr;  // in `running_`, with some of its prompt to go
  /// The latch: slots or memory ran out, so admission rests until the running batch shrinks.
  bool full_ = false;
  /// Finished requests keep their slots until the next decode pass drops them.
  std::int32_t finished_ = 0;
  std::int32_t overlong_ = 0;
  Tokens longest_output_ = 0;
  Pass* in_flight_ = nullptr;
  std::vector<std::pair<Tokens, Tokens>> outputs_;
};

}  // namespace servecast::engine
