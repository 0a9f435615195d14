#pragma once

#include <string_view>

#include "config/field.h"
#include "config/fields/slot.h"

/// The words in which the rows of the schema are written.
namespace servecast::config::row {

inline constexpr double kMaxBytes = 1e18;
inline constexpr double kMaxBytesPerToken = 1e10;
inline constexpr double kMaxContextTokens = 2.0 * kMaxRequestTokens;
inline constexpr double kMaxBlockTokens = 1e6;
inline constexpr double kMaxRequests = 1e8;
inline constexpr double kMaxMs = 1e12;
inline constexpr double kMaxSeconds = kMaxMs / 1000;

constexpr Field boolean(std::string_view path, std::string_view help) {
  return {path, Field::Type::kBool, help};
}
constexpr Field integer(std::string_view path, double min, double max, std::string_view help) {
  return {path, Field::Type::kInteger, help, min, max};
}
constexpr Field number(std::string_view path, double min, double max, std::string_view help) {
  return {path, Field::Type::kNumber, help, min, max};
}
constexpr Field positive(std::string_view path, double max, std::string_view help) {
  return {path, Field::Type::kNumber, help, 0, max, true};
}
/// `choices` are in the order of the enum that receives them.
constexpr Field choice(std::string_view path, std::string_view choices, std::string_view help) {
  return {.path = path, .type = Field::Type::kChoice, .help = help, .choices = choices};
}
constexpr Field text(std::string_view path, std::string_view help) {
  return {path, Field::Type::kText, help};
}
constexpr Field name_or_path(std::string_view path, std::string_view help) {
  return {path, Field::Type::kNameOrPath, help};
}
constexpr Field paths(std::string_view path, std::string_view help) {
  return {path, Field::Type::kPaths, help};
}
constexpr Field shares(std::string_view path, std::string_view help) {
  return {path, Field::Type::kShares, help};
}
/// The rows of `items` store with `kIn`, and may be lists and mappings themselves.
constexpr Field mapping(std::string_view path, std::span<const Field> items,
                        std::string_view help) {
  return {.path = path,
          .type = Field::Type::kMapping,
          .help = help,
          .first_item = items.data(),
          .item_count = items.size()};
}
constexpr Field list(std::string_view path, double most, std::span<const Field> items,
                     std::string_view help) {
  return mapping(path, items, help).with(&Field::type, Field::Type::kList).with(&Field::max, most);
}
constexpr Field anything(std::string_view path, std::string_view help) {
  return {path, Field::Type::kAnything, help};
}

}  // namespace servecast::config::row

namespace servecast::config {

std::span<const Field> engine_fields();
std::span<const Field> speculation_fields();
std::span<const Field> worker_fields();
std::span<const Field> scheduler_fields();
std::span<const Field> traffic_fields();
std::span<const Field> agent_fields();
std::span<const Field> search_fields();
std::span<const Field> afd_fields();
std::span<const Field> encoder_fields();
std::span<const Field> image_fields();
std::span<const Field> host_fields();
std::span<const Field> worker_host_fields();

}  // namespace servecast::config
