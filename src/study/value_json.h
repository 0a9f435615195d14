#pragma once

#include <initializer_list>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "config/value.h"

namespace servecast::study {

/// On one line, unless it is `indented`. Numbers that are not finite become null.
std::string to_json(const config::Value& value, bool indented = false);

/// A line of CSV. Text stays text in a spreadsheet, and a list or a mapping becomes JSON.
std::string csv_row(const std::vector<config::Value>& values);

config::Value object_of(std::initializer_list<std::pair<const char*, config::Value>> members);
config::Value number_or_null(std::optional<double> number);
config::Value list_of(const std::vector<std::string>& sentences);

}  // namespace servecast::study
