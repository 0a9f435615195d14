#include "fuzz/mutate.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>
#include <vector>

#include "base/random.h"
#include "config/field.h"

namespace servecast::fuzz {
namespace {

constexpr std::string_view kOddValues =
    "0 1 2 3 -1 0.5 -0.0 1e-9 1e-300 65536 100000000 2147483647 2147483648 -2147483649 4294967296 "
    "999999999999 9223372036854775807 -9223372036854775808 18446744073709551615 1e19 1e308 -1e308 "
    R"(NaN null true false "" "1" "\u001b" [] {} [[]] [0] [null] {"a":{}})";

std::string_view any_word(std::string_view words, RandomStream& random) {
  const std::vector<std::string_view> all = config::split(words);
  return all[random.below(all.size())];
}

/// The stretch of `text` between two of `marks` that holds a random place.
std::pair<std::size_t, std::size_t> any_stretch(std::string_view text, std::string_view marks,
                                                RandomStream& random) {
  const std::size_t start = text.find_last_of(marks, random.below(text.size())) + 1;
  return {start, std::min(text.find_first_of(marks, start), text.size()) - start};
}

/// A number, or a word with its quotes; of several, one that is a number if there is any.
std::pair<std::size_t, std::size_t> any_token(std::string_view text, bool prefers_number,
                                              RandomStream& random) {
  for (int tries = prefers_number ? 20 : 0;; --tries) {
    const auto [start, size] = any_stretch(text, " \t\r\n,;:=[]{}", random);
    if (tries == 0 || (size > 0 && text[start] >= '0' && text[start] <= '9')) return {start, size};
  }
}

std::string any_value(const config::Field& field, RandomStream& random) {
  using Type = config::Field::Type;
  if (field.type == Type::kChoice) return std::string(any_word(field.choices, random));
  if (field.type == Type::kBool) return std::string(any_word("true false", random));
  if (field.max > 0 && random.below(2) == 0)
    return fmt::format("{}", random.below(3) == 0 ? field.min : field.max);
  return std::string(any_word(kOddValues, random));
}

std::string any_setting(RandomStream& random) {
  static const auto all = [] {
    std::vector<std::pair<std::string, const config::Field*>> keys;
    for (const config::Section& section : config::sections())
      for (const config::Field& field : section.fields)
        keys.emplace_back(std::string(section.prefix).append(field.path), &field);
    return keys;
  }();
  auto [key, field] = all[random.below(all.size())];
  if (const std::size_t role = key.find("ROLE"); role != std::string::npos)
    key.replace(role, 4, any_word("aggregated aggregated prefill decode", random));
  return key + '=' + any_value(*field, random);
}

}  // namespace

std::string mutate_text(std::string text, std::uint64_t seed, bool sets_keys) {
  RandomStream random(seed, "mutation");
  if (text.empty()) return text;
  if (sets_keys && random.below(2) == 0) return text + "\n-- set --\n" + any_setting(random);
  const std::uint64_t kind = random.below(8);
  if (kind < 4) {
    const auto [start, size] = any_token(text, kind > 0, random);
    return text.replace(start, size, any_word(kOddValues, random));
  }
  if (kind == 4) {
    const auto [start, size] = any_token(text, false, random);
    const auto [other, other_size] = any_token(text, false, random);
    return text.replace(start, size, text.substr(other, other_size));
  }
  // A line, or what lies between two commas, goes or comes twice.
  const std::string_view mark = random.below(2) == 0 ? "\n" : ",";
  const auto [start, size] = any_stretch(text, mark, random);
  if (kind == 5) return text.erase(start, size + 1);
  return text.insert(any_stretch(text, mark, random).first, text.substr(start, size).append(mark));
}

}  // namespace servecast::fuzz
