#pragma once

#include <string>

#include "live/metrics/collect.h"

namespace servecast::live::metrics {

std::string as_text(const Question& question, const Collection& collection, bool color);
std::string as_json(const Question& question, const Collection& collection);
/// The series: a row for each step, and an empty cell for what is missing.
std::string as_csv(const Collection& collection);

}  // namespace servecast::live::metrics
