#include "model/json_file.h"

#include <simdjson.h>

#include <algorithm>

#include "base/error.h"
#include "base/spelling.h"
#include "io/text_file.h"

namespace servecast::model {
namespace {

using config::Value;
namespace json = simdjson::ondemand;

constexpr int kMaxDepth = 64;

/// Copies a document into a tree that knows its lines. The YAML reader would do, but lists of
/// quantized layers run to megabytes.
class TreeReader {
 public:
  TreeReader(const std::string& path, std::string_view text)
      : text_(text), counted_to_(text_.data()), place_(config::Place::named(path)) {
    place_.line = 1;
  }

  Value read() {
    try {
      json::parser parser;
      json::document document = parser.iterate(text_);
      if (document.type() != json::json_type::object)
        fail_run("{}expected a JSON object, as in a model's config.json, but it starts with {}",
                 place_.prefix(), printable(std::string_view(text_).substr(0, 20)));
      Value tree = convert(document.get_value(), 0);
      if (!document.at_end()) throw simdjson::simdjson_error(simdjson::TRAILING_CONTENT);
      return tree;
    } catch (const simdjson::simdjson_error& error) {
      fail_run(
          "{}not valid JSON, here or further on; check its {}", place_.prefix(),
          error.error() == simdjson::STRING_ERROR ? "backslashes" : "commas, quotes and brackets");
    }
  }

 private:
  Value convert(json::value value, int depth) {
    const std::string_view token = value.raw_json_token();
    place_.line += static_cast<int>(std::count(counted_to_, token.begin(), '\n'));
    counted_to_ = token.begin();
    if (depth > kMaxDepth) fail_run("{}nested more than {} deep", place_.prefix(), kMaxDepth);
    const config::Place start = place_;
    Value node;
    if (token.starts_with('{')) {
      node = Value::map();
      for (json::field field : value.get_object()) {
        std::string key(field.unescaped_key().value());
        node.items.emplace_back(convert(field.value(), depth + 1)).key = std::move(key);
      }
    } else if (token.starts_with('[')) {
      node = Value::list();
      for (auto item : value.get_array()) node.items.push_back(convert(item.value(), depth + 1));
    } else if (token.starts_with('"')) {
      node = Value::of_text(std::string(value.get_string().value()));
    } else {
      node = config::plain_scalar(token.substr(0, token.find_first_of(" \t\r\n")));
    }
    node.place = start;
    return node;
  }

  simdjson::padded_string text_;
  const char* counted_to_;
  config::Place place_;
};

}  // namespace

Value read_json_object(const std::string& path) {
  return TreeReader(path, io::read_text_file(path, Error::Kind::kRun)).read();
}

int to_count(const Value& value) {
  const auto count = value.as_integer();
  if (!count || *count < 0 || *count > kMaxDimension) {
    fail_run("{}{} must be a whole number from 0 to {}, not {}", value.place.prefix(),
             value.key.empty() ? "an item" : printable(value.key), kMaxDimension, value.describe());
  }
  return static_cast<int>(*count);
}

const Value* Fields::find(Names names) const {
  if (!object_) return nullptr;
  for (const std::string_view name : names) {
    const Value* value = object_->find(name);
    if (value && !value->is_null()) return value;
  }
  return nullptr;
}

int Fields::count(Names names) const {
  for (const std::string_view name : names) {
    const Value* value = find({name});
    if (const int found = value ? to_count(*value) : 0; found > 0) return found;
  }
  return 0;
}

int Fields::count_or(Names names, int otherwise) const {
  const int found = count(names);
  return found > 0 ? found : otherwise;
}

int Fields::required(Names names) const {
  const int found = count(names);
  if (found == 0) {
    fail_run("{}{} is missing or 0; a language model's config.json needs it", place(names),
             *names.begin());
  }
  return found;
}

std::optional<bool> Fields::flag(Names names) const {
  const Value* value = find(names);
  if (!value) return std::nullopt;
  const std::optional<bool> truth = value->as_bool();
  if (!truth) {
    fail_run("{}{} must be true or false, not {}", value->place.prefix(), value->key,
             value->describe());
  }
  return truth;
}

std::string_view Fields::text(Names names) const {
  const Value* value = find(names);
  return value && value->kind == Value::Kind::kText ? std::string_view(value->text) : "";
}

std::span<const Value> Fields::list(Names names) const {
  const Value* value = find(names);
  if (!value || !value->is_list()) return {};
  return value->items;
}

Fields Fields::section(Names names) const {
  const Value* value = find(names);
  return Fields(value && value->is_map() ? value : nullptr);
}

std::span<const Value> Fields::entries() const {
  if (!object_) return {};
  return object_->items;
}

std::string Fields::place(Names names) const {
  if (const Value* value = find(names)) return value->place.prefix();
  return object_ ? object_->place.prefix() : "";
}

}  // namespace servecast::model
