#include "fit/table.h"
#include "base/error.h"

#include "base/spelling.h"
#include "base/units.h"
#include "config/value.h"
#include "io/rows.h"

namespace servecast::fit {

const std::string& Row::text(const std::string& column) const {
  if (!has(column)) fail_run("{}: there is no column {}", place, column);
  return cells.at(column);
}

double Row::positive(const std::string& column) const {
  const double value = config::plain_scalar(text(column)).as_number().value_or(0);
  if (value <= 0)
    fail_run("{}: {} must be a positive number, not '{}'", place, column, printable(text(column)));
  return value;
}

int Row::count(const std::string& column) const {
  const std::int64_t value = config::plain_scalar(text(column)).as_integer().value_or(0);
  if (value <= 0 || value > kMaxRequestTokens) {
    fail_run("{}: {} must be a whole number from 1 to {}, not '{}'", place, column,
             kMaxRequestTokens, printable(text(column)));
  }
  return static_cast<int>(value);
}

std::vector<Row> read_table(const std::string& path) {
  const io::Input input{path};
  const auto reader = io::open_rows(input, ignore_progress);
  std::vector<Row> rows;
  io::Row line;
  try {
    while (reader->read(line)) {
      Row& row = rows.emplace_back(printable(path) + ":" + std::to_string(line.line));
      for (const io::Field& field : line.fields)
        row.cells[std::string(field.name)] = io::as_name(field.value).value_or("");
    }
  } catch (const io::BadRow& bad) {
    fail_run("{}:{}: {}", printable(path), line.line, bad.what());
  }
  return rows;
}

}  // namespace servecast::fit
