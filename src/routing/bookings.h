#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "routing/block_sets.h"
#include "routing/policy.h"

namespace servecast::routing {

/// The requests that a router has placed and not seen the end of, and the load that they add up to.
class Bookings {
 public:
  /// `counts_blocks` is for `Load::blocks`.
  Bookings(const config::Router& keys, const Fleet& fleet, bool counts_blocks,
           workload::PrefixTree& tree);
  Bookings(const Bookings&) = delete;
  Bookings& operator=(const Bookings&) = delete;
  ~Bookings();

  std::span<const Load> loads() const { return loads_; }
  /// Adds the target if it is new.
  Load& load(TargetId target);
  /// Null unless it is booked. It lasts until a request is added.
  Booking* find(workload::RequestId id);
  /// Those placed no later than `time`, on `target` if that is one, in order of id.
  std::vector<workload::RequestId> placed_by(Time time, TargetId target = kNoTarget) const;

  /// With a model of prefill time, takes off the backlogs what should be done by `now`.
  void drain(Time now);
  /// Fills in `view.in_use`, which lasts until the next call.
  void match(Parts prompt, View& view);

  void add(const Booking& booking, Parts prompt);
  /// Returns the booking if these are its first.
  const Booking* add_tokens(workload::RequestId id, Tokens count, Time now);
  void remove(workload::RequestId id, Time now);

 private:
  struct Entry;
  struct Entries;
  /// The prefills of a target, which it is taken to run one after another.
  struct Backlog {
    struct Prefill {
      workload::RequestId id;
      Tokens tokens;
      Duration takes;
    };
    std::vector<Prefill> prefills;
    Time since{};  // the first has been running
  };

  void end_prefill(const Booking& booking, Time now);
  void count_output(Entry& entry);

  workload::PrefixTree& tree_;
  const Fleet& fleet_;
  bool counts_blocks_;
  bool shares_blocks_;
  bool counts_output_;
  bool drains_;
  std::unique_ptr<Entries> entries_;
  BlockSets held_;

  // By target.
  std::vector<Load> loads_;
  std::vector<Backlog> backlogs_;  // if it drains
  std::vector<std::int32_t> in_use_;
  std::vector<kv::BlockRange> parts_;
};

}  // namespace servecast::routing
