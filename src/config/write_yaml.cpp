#include <yaml-cpp/emitter.h>

#include <algorithm>
#include <cctype>

#include "config/yaml.h"

namespace servecast::config {
namespace {

/// For text known to need no quotes. The emitter's own check of that would take a tenth of a short
/// run, and this is its one way round the check.
void emit_plain(const std::string& text, YAML::Emitter& out) {
  constexpr std::size_t kLongestSimpleKey = 1024;
  if (text.size() > kLongestSimpleKey)
    out << text;
  else
    out.WriteIntegralType(text);
}

/// The emitter quotes what would break the syntax, but not what would read as another type.
void emit_text(const std::string& text, YAML::Emitter& out) {
  const auto is_simple = [](unsigned char letter) {
    return std::isalnum(letter) != 0 || std::string_view("_-./").find(letter) != std::string::npos;
  };
  const bool is_word = text.size() > 1 && std::ranges::all_of(text, is_simple) &&
                       (std::isalpha(static_cast<unsigned char>(text[0])) != 0 || text[0] == '/');
  if (is_word && plain_scalar(text).kind == Value::Kind::kText)
    emit_plain(text, out);
  else
    out << YAML::DoubleQuoted << text;
}

void emit(const Value& value, YAML::Emitter& out) {
  switch (value.kind) {
    case Value::Kind::kNull:
      out << YAML::Null;
      break;
    case Value::Kind::kBool:
      out << (value.integer != 0);
      break;
    case Value::Kind::kInteger:
      emit_plain(std::to_string(value.integer), out);
      break;
    case Value::Kind::kNumber:
      emit_plain(Value::of_number(value.number).text, out);
      break;
    case Value::Kind::kText:
      emit_text(value.text, out);
      break;
    case Value::Kind::kList:
      out << YAML::BeginSeq;
      for (const Value& item : value.items) emit(item, out);
      out << YAML::EndSeq;
      break;
    case Value::Kind::kMap:
      out << YAML::BeginMap;
      for (const Value& entry : value.items) {
        emit_text(entry.key, out << YAML::Key);
        emit(entry, out << YAML::Value);
      }
      out << YAML::EndMap;
      break;
  }
}

}  // namespace

std::string to_yaml(const Value& document) {
  YAML::Emitter out;
  emit(document, out);
  return std::string(out.c_str(), out.size()) + '\n';
}

}  // namespace servecast::config
