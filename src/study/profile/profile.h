#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/distribution.h"
#include "base/progress.h"
#include "report/json_report.h"
#include "report/page.h"
#include "workload/read_trace.h"

namespace servecast::study {

struct ProfileOptions {
  Tokens block_size = 16;               ///< of the cache
  std::int64_t kv_bytes_per_token = 0;  ///< 0 without a model
  std::string model{};
};

/// What a trace asks of a deployment, whichever that is.
struct TraceProfile {
  struct Arrivals {
    struct Peak {
      int window_s;
      double requests_per_second;
    };
    double span_ms = 0;
    double requests_per_second = 0;
    /// The standard deviation of the gaps between arrivals over their mean; 1 for Poisson.
    double gap_cv = 0;
    std::vector<Peak> peaks{};  ///< for the windows that fit in the span
  };

  struct Reuse {
    struct Point {
      std::int64_t cache_tokens;
      double hit_rate;
    };
    struct Need {
      int percent_of_ceiling;
      std::int64_t cache_tokens;
    };
    double ceiling = 0;
    std::int64_t distinct_tokens = 0;
    std::vector<Point> curve{};  ///< sizes double, up to the smallest that reaches the ceiling
    std::vector<Need> needs{};
  };

  ProfileOptions options;
  workload::TraceNotes notes;
  Distribution input_tokens{};
  Distribution output_tokens{};
  std::optional<Arrivals> arrivals{};  ///< none unless the requests have different times
  Distribution turns{};                ///< a sample for each session
  Distribution think_time_ms{};
  std::int64_t plays = 0;
  std::int64_t spawned_sessions = 0;  ///< subagents, and forks of a conversation
  std::optional<Reuse> reuse{};       ///< none if the trace cannot tell
};

TraceProfile profile_trace(const workload::LoadedTrace& trace, const ProfileOptions& options,
                           const Progress& progress = ignore_progress);

void write_profile(const TraceProfile& profile, report::Page& page);
/// One line.
void write_profile_json(const TraceProfile& profile, const report::Sink& sink);

}  // namespace servecast::study
