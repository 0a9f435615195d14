// Pulls from the host pool of another rank.

#include <algorithm>

#include "kv/tiers/port.h"
#include "kv/tiers/tiers.h"

namespace servecast::kv {

void Port::pull(Port& source, const BlockRange& blocks, workload::RequestId request, Time at) {
  if (blocks.size() <= 0) return;
  TierPool& host = *host_.pool;
  host.survey(blocks, runs_);
  std::int64_t room = host.available();
  for (const TierPool::Run& run : runs_)
    room -= run.state == TierPool::State::kIdle ? run.blocks.size() : 0;
  Job& job = new_job(Job::Kind::kPull);
  const auto takes_whole = [&](const TierPool::Run& held) {
    if (held.state == TierPool::State::kAbsent || held.state == TierPool::State::kPending ||
        room == 0)
      return false;
    const auto count = static_cast<std::int32_t>(std::min<std::int64_t>(room, held.blocks.size()));
    job.parts.push_back({held.blocks.edge, held.blocks.begin, held.blocks.begin + count});
    room -= count;
    return count == held.blocks.size();
  };
  job.is_partial = !std::ranges::all_of(runs_, [&](const TierPool::Run& run) {
    if (run.state != TierPool::State::kAbsent) return true;
    source.host_.pool->survey(run.blocks, lower_runs_);
    return std::ranges::all_of(lower_runs_, takes_whole);
  });
  job.source = &source;
  if (!job.parts.empty()) {
    host.renew(blocks);  // so that it evicts others
    pulled_for_.emplace_back(request, static_cast<std::int32_t>(job.blocks()));
  }
  for (const BlockRange& part : job.parts) {
    source.host_.pool->pin(part);
    host.reserve(part, host_.user);
  }
  submit(job, at);
}

bool Port::is_pulling() const {
  return std::ranges::any_of(jobs_, [](const Job* job) { return job->kind == Job::Kind::kPull; });
}

void Port::settle_pull(workload::RequestId request, std::int32_t loaded) {
  const auto pulled = std::ranges::find(pulled_for_, request, &PulledFor::first);
  if (pulled == pulled_for_.end()) return;
  tiers_.peers_.loaded_blocks += std::min(loaded, pulled->second);
  pulled_for_.erase(pulled);
}

// The pulls from one rank share its bandwidth.
void Tiers::submit_pull(Job& job, Time at) {
  const OffloadSettings& settings = job.port->settings_;
  const PeerSettings peers = settings.peers.value_or(PeerSettings{});
  job.submitted = now_;
  start(*peer_link_,
        {&job, job.source->host_.user, bytes_of(job), peers.bytes_per_second, at + peers.latency});
  ++peers_.pulls.submitted_jobs;
  peers_.source_wait += at - now_;
}

}  // namespace servecast::kv
