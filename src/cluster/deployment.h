#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <vector>

#include "cluster/detokenizer.h"
#include "cluster/encoders.h"
#include "cluster/stage.h"
#include "engine/machinery.h"
#include "engine/settings.h"
#include "kv/tiers/settings.h"
#include "timing/pass_timer.h"

namespace servecast::routing {
struct Settings;
}
namespace servecast::scaling {
struct Settings;
}

namespace servecast::cluster {

/// What the CPUs of a worker do around its scheduler. The size of a job is its prompt's tokens.
struct HostSettings {
  std::optional<StageSettings> tokenizers{};
  std::vector<StageSettings> frontend{};  ///< after the tokenizers
  std::optional<DetokenizerSettings> detokenizers{};
  /// Whether to tell of `Checkpoint::kReceived`.
  bool reports_stages = false;
};

/// Identical workers, each of `engine.attention_dp` ranks.
struct PoolSettings {
  int workers = 1;
  engine::Settings engine;
  std::function<std::unique_ptr<timing::PassTimer>()> make_timer;
  HostSettings host{};
  /// If its ranks encode the images of their prompts.
  std::optional<ImageSettings> images{};
  std::optional<kv::OffloadSettings> offload{};
  /// To the user, this many workers in a row are the ranks of one, which do not wait for each
  /// other.
  int independent_ranks = 1;
  std::shared_ptr<const routing::Settings> router{};  ///< null for round robin
  Duration startup{};                                 ///< of a worker that is added
};

/// How KV moves from a prefill rank to a decode rank.
struct TransferSettings {
  /// Of one GPU's link; 0 for transfers that take no time.
  double bytes_per_second = 0;
  /// What one GPU sends or receives, whichever is more.
  double bytes_per_token = 0;
  double bytes_per_request = 0;  ///< recurrent state
  /// Layers with a window send only the prompt's last tokens.
  Tokens window = 0;
  double window_bytes_per_token = 0;
  /// Sends the whole prompt, not only the blocks that the destination lacks.
  bool full_prompt = false;
};

/// Something that befalls a worker. Faults that overlap add up.
struct Fault {
  engine::Role role = engine::Role::kAggregated;
  std::uint32_t worker = 0;  ///< as the user counts them
  Duration at{};
  std::optional<Duration> lasts{};  ///< unset, to the end; but a loss must end
  /// What its passes' times are multiplied by. Unset, it is lost.
  std::optional<double> slowdown{};
};

/// What becomes of the requests of a lost worker.
struct RetrySettings {
  int most = 3;
  /// Otherwise one that has had a token fails.
  bool resumes_streams = true;
};

/// What a `Cluster` is built from.
struct Deployment {
  /// The aggregated pool or, if there is a prefill pool, the decode pool. `engine.role` says so.
  PoolSettings serving;
  std::optional<PoolSettings> prefill;
  TransferSettings transfer;
  engine::Machinery machinery;
  std::optional<EncoderSettings> encoders{};
  std::vector<Fault> faults{};
  RetrySettings retries{};
  std::shared_ptr<const scaling::Settings> planner{};  ///< null if pools keep their sizes

  /// The pool that prefills.
  PoolSettings& first() { return prefill ? *prefill : serving; }
  const PoolSettings& first() const { return prefill ? *prefill : serving; }
  /// Whether anything but schedulers and hand-offs holds requests up.
  bool has_stages() const {
    const HostSettings& host = first().host;
    return encoders || host.tokenizers || !host.frontend.empty() || serving.host.detokenizers;
  }
};

}  // namespace servecast::cluster
