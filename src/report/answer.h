#pragma once

#include <cstddef>
#include <cstdint>
#include <string>

#include "report/page.h"
#include "report/prediction.h"

namespace servecast::report {

struct AnswerOptions {
  Details details{};
  std::size_t most_operators = SIZE_MAX;  ///< in each of their tables
  bool color = false;                     ///< for a terminal, unless `NO_COLOR` is set
};

/// What `predict` prints, in lines of at most 100 columns: a verdict, what the user must not miss,
/// the latencies, and what ran. It includes the setup's notes and warnings.
std::string answer(const Prediction& prediction, const AnswerOptions& options = {});

/// The same on any page, without the explanation and the details.
void write_answer(const Prediction& prediction, Page& page);

/// The same as an HTML table, for notebooks.
std::string answer_html(const Prediction& prediction);

}  // namespace servecast::report
