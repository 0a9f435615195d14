#include "cluster/lanes.h"

#include <utility>

namespace servecast::cluster {

Lanes::Lanes(std::vector<StageSettings> row, std::size_t lanes)
    : row_(std::move(row)), events_(lanes * row_.size()) {
  stages_.reserve(lanes * depth());
  grow(lanes);
}

void Lanes::grow(std::size_t lanes) {
  events_.grow(lanes * depth());
  for (std::size_t index = stages_.size(); index < lanes * depth(); ++index)
    stages_.emplace_back(row_[index % depth()]);
}

void Lanes::clear(std::size_t lane) {
  for (std::size_t index = lane * depth(); index < (lane + 1) * depth(); ++index) {
    stages_[index].clear();
    events_.set(index, kNever);
  }
}

void Lanes::enter(std::size_t lane, std::size_t stage, Job job, Time now) {
  const std::size_t index = lane * depth() + stage;
  stages_[index].enqueue(job);
  serve(index, now);
}

std::optional<Lanes::Passage> Lanes::advance(Time now) {
  while (events_.next_time() == now) {
    const std::size_t index = events_.next_owner();
    const std::optional<Job> job = stages_[index].take_event();
    serve(index, now);
    if (!job) continue;
    const std::size_t stage = index % depth();
    const bool is_last = stage + 1 == depth();
    if (!is_last) enter(index / depth(), stage + 1, *job, now);
    return Passage{*job, stage, is_last};
  }
  return std::nullopt;
}

void Lanes::start_batches(Time now) {
  for (const std::size_t index : due_) {
    stages_[index].start(now);
    events_.set(index, stages_[index].next_event());
  }
  due_.clear();
}

void Lanes::serve(std::size_t index, Time now) {
  Stage& stage = stages_[index];
  if (stage.batches()) {
    due_.push_back(index);
  } else {
    stage.start(now);
  }
  events_.set(index, stage.next_event());
}

}  // namespace servecast::cluster
