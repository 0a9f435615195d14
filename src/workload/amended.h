#pragma once

#include <memory>
#include <span>
#include <utility>
#include <vector>

#include "workload/workload.h"

namespace servecast::workload {

/// The clients of another workload, for a subclass to change what they send.
class AmendedWorkload : public Workload {
 public:
  explicit AmendedWorkload(std::unique_ptr<Workload> plain) : plain_(std::move(plain)) {}

  Time next_arrival() const override { return plain_->next_arrival(); }
  Request take_arrival() override { return plain_->take_arrival(); }
  void on_outcome(const Outcome& outcome) override { plain_->on_outcome(outcome); }
  Duration reaction_time() const override { return plain_->reaction_time(); }

  Time next_timer() const override { return plain_->next_timer(); }
  std::vector<RequestId> advance(Time now, std::span<const RequestId> quiescent) override {
    return plain_->advance(now, quiescent);
  }
  void on_server_idle(Time now) override { plain_->on_server_idle(now); }
  std::shared_ptr<AgentLog> agent_log() override { return plain_->agent_log(); }

  std::int64_t planned_requests() const override { return plain_->planned_requests(); }
  Identity identity(std::uint32_t session, std::uint32_t turn) const override {
    return plain_->identity(session, turn);
  }

 private:
  std::unique_ptr<Workload> plain_;
};

}  // namespace servecast::workload
