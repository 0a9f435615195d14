#include <fmt/format.h>
#include <yaml-cpp/anchor.h>
#include <yaml-cpp/eventhandler.h>
#include <yaml-cpp/exceptions.h>
#include <yaml-cpp/mark.h>
#include <yaml-cpp/parser.h>

#include <map>
#include <sstream>
#include <utility>

#include "base/error.h"
#include "base/spelling.h"
#include "config/yaml.h"
#include "io/text_file.h"

namespace servecast::config {
namespace {

constexpr std::size_t kMaxKeysInMap = 1000;
constexpr std::size_t kMaxExpandedBytes = 16 * kMaxYamlBytes;
constexpr std::size_t kMaxWarnings = 20;
constexpr std::string_view kStandardTags = "tag:yaml.org,2002:";

bool is_misleading_octal(const Value& value) {
  return value.kind == Value::Kind::kInteger && value.integer > 7 && value.text.starts_with('0') &&
         value.text.find_first_of("xb") == std::string::npos;
}

/// What pasting and editors leave behind, which the parser's messages do not name.
std::string_view likely_cause(std::string_view text, std::string_view message) {
  const auto has = [&](std::string_view part) { return text.find(part) != std::string_view::npos; };
  if (message == YAML::ErrorMsg::INVALID_HEX || message.starts_with(YAML::ErrorMsg::INVALID_ESCAPE))
    return "; put text with backslashes in single quotes";
  if (has("```")) return "; remove the ``` lines";
  if (has("\u00A0")) return "; replace its no-break spaces with plain ones";
  if (has("\n\t")) return "; indent with spaces, not tabs";
  if (has("\n<<<<<<< ")) return "; it holds a merge conflict";
  if (text.starts_with("// ") || has("\n// ") || has(" // ")) return "; start comments with #";
  if (has("\r") && !has("\n")) return "; save it with LF or CRLF line ends";
  return "";
}

/// Slips that leave valid YAML, with a key that nobody meant.
void check_typing(const Value& entry) {
  const std::string& key = entry.key;
  if (key.starts_with("\u00A0"))
    fail_usage("{}the line is indented with no-break spaces; replace them with plain ones",
               entry.place.prefix());
  if (entry.is_null() &&
      (key.find_first_of(":=") != std::string::npos || key.find("\uFF1A") != std::string::npos))
    fail_usage("{}{} has no value; write `key: value`, with a space after the colon",
               entry.place.prefix(), printable(key));
}

/// Builds the tree from the parser's events, which lets it stop as soon as a limit is passed.
class TreeBuilder final : public YAML::EventHandler {
 public:
  TreeBuilder(Place start, std::vector<std::string>& warnings)
      : start_(std::move(start)), reached_(start_), warnings_(warnings) {}

  Value take_root() { return std::move(root_); }

  Place place_of(const YAML::Mark& mark) const {
    return {start_.source, start_.line == 0 ? 0 : start_.line + std::max(mark.line, 0)};
  }

  /// Of the last value that was whole.
  const Place& reached() const { return reached_; }

  void OnDocumentStart(const YAML::Mark& mark) override {
    // At a stray comma, yaml-cpp starts empty documents for ever.
    if (std::exchange(document_start_, mark.pos) == mark.pos)
      fail_usage("{}not valid YAML: a comma or bracket is out of place", place_of(mark).prefix());
  }
  void OnDocumentEnd() override {}

  void OnNull(const YAML::Mark& mark, YAML::anchor_t anchor) override {
    add({.place = place_of(mark)}, anchor);
  }

  void OnAlias(const YAML::Mark& mark, YAML::anchor_t anchor) override {
    const auto target = anchors_.find(anchor);
    if (target == anchors_.end())
      fail_usage("{}an alias is inside its own anchor", place_of(mark).prefix());
    Value copy = target->second;
    copy.place = place_of(mark);
    count_tree(copy, open_.size());
    add(std::move(copy), YAML::NullAnchor);
  }

  void OnScalar(const YAML::Mark& mark, const std::string& tag, YAML::anchor_t anchor,
                const std::string& text) override {
    check_tag(mark, tag);
    const bool is_text = tag == "!" || tag.ends_with(":str");
    Value value = is_text ? Value::of_text(text) : plain_scalar(text);
    value.place = reached_ = place_of(mark);
    if (is_misleading_octal(value))
      warn(value.place, fmt::format("{} is octal in YAML and was read as {}; drop the leading zero",
                                    printable(text), value.integer));
    add(std::move(value), anchor);
  }

  void OnSequenceStart(const YAML::Mark& mark, const std::string& tag, YAML::anchor_t anchor,
                       YAML::EmitterStyle::value /*style*/) override {
    open(Value::Kind::kList, mark, tag, anchor);
  }
  void OnSequenceEnd() override { close(); }

  void OnMapStart(const YAML::Mark& mark, const std::string& tag, YAML::anchor_t anchor,
                  YAML::EmitterStyle::value /*style*/) override {
    open(Value::Kind::kMap, mark, tag, anchor);
  }
  void OnMapEnd() override { close(); }

 private:
  /// A list or map whose end is yet to come.
  struct Open {
    Value node;
    YAML::anchor_t anchor;
    std::optional<Value> key{};   // that waits for its value
    std::vector<Value> merged{};  // the maps of `<<`; the first to have a key gives it
  };

  void warn(const Place& place, const std::string& what) {
    if (warnings_.size() < kMaxWarnings) warnings_.push_back(place.prefix() + what);
  }

  void check_tag(const YAML::Mark& mark, const std::string& tag) const {
    if (tag.size() > 1 && !tag.starts_with(kStandardTags))
      fail_usage("{}the YAML tag {} is not supported; write the value itself",
                 place_of(mark).prefix(), printable(tag));
  }

  static void check_depth(const Value& node, std::size_t depth) {
    if (depth > kMaxYamlDepth)
      fail_usage("{}nested more than {} deep", node.place.prefix(), kMaxYamlDepth);
  }

  void count(const Value& node, std::size_t depth) {
    check_depth(node, depth);
    bytes_ += node.text.size() + node.key.size();
    if (++nodes_ > kMaxYamlNodes || bytes_ > kMaxExpandedBytes)
      fail_usage("{}too large: over {} values or {} bytes once aliases are expanded",
                 node.place.prefix(), kMaxYamlNodes, kMaxExpandedBytes);
  }

  void count_tree(const Value& node, std::size_t depth) {
    count(node, depth);
    for (const Value& item : node.items) count_tree(item, depth + 1);
  }

  void open(Value::Kind kind, const YAML::Mark& mark, const std::string& tag,
            YAML::anchor_t anchor) {
    check_tag(mark, tag);
    open_.push_back({{.kind = kind, .place = place_of(mark)}, anchor});
    check_depth(open_.back().node, open_.size());
  }

  void close() {
    Open done = std::move(open_.back());
    open_.pop_back();
    for (Value& map : done.merged)
      for (Value& entry : map.items)
        if (!done.node.find(entry.key)) add_entry(done.node, std::move(entry));
    add(std::move(done.node), done.anchor);
  }

  void add(Value node, YAML::anchor_t anchor) {
    count(node, open_.size());
    if (anchor != YAML::NullAnchor) {
      count_tree(node, 0);
      anchors_[anchor] = node;
    }
    if (open_.empty()) {
      set_root(std::move(node));
    } else if (Open& parent = open_.back(); parent.node.is_list()) {
      parent.node.items.push_back(std::move(node));
    } else if (!parent.key) {
      if (!node.is_scalar())
        fail_usage("{}a key must be a name, not {}", node.place.prefix(), node.describe());
      parent.key = std::move(node);
    } else {
      node.key = std::move(parent.key->text);
      node.place = parent.key->place;
      parent.key.reset();
      if (node.key == "<<") {
        add_merge(parent, std::move(node));
      } else {
        add_entry(parent.node, std::move(node));
      }
    }
  }

  void set_root(Value node) {
    if (node.is_null()) return;  // a stray `---`
    if (!root_.is_null())
      fail_usage("{}a second YAML document starts here; keep only one", node.place.prefix());
    root_ = std::move(node);
  }

  static void add_merge(Open& parent, Value node) {
    const Place place = node.place;
    for (Value& map : node.is_list() ? std::move(node.items) : std::vector{node}) {
      if (!map.is_map())
        fail_usage("{}`<<` merges mappings, not {}", place.prefix(), map.describe());
      parent.merged.push_back(std::move(map));
    }
  }

  void add_entry(Value& map, Value entry) {
    check_typing(entry);
    if (Value* earlier = map.find(entry.key)) {
      warn(entry.place, printable(entry.key) + " is given twice; only this last one counts");
      *earlier = std::move(entry);
      return;
    }
    if (map.items.size() == kMaxKeysInMap)
      fail_usage("{}over {} keys in one mapping", entry.place.prefix(), kMaxKeysInMap);
    map.items.push_back(std::move(entry));
  }

  Place start_;
  Place reached_;
  int document_start_ = -1;
  std::vector<std::string>& warnings_;
  Value root_;
  std::vector<Open> open_;
  std::map<YAML::anchor_t, Value> anchors_;
  std::size_t nodes_ = 0;
  std::size_t bytes_ = 0;
};

}  // namespace

Value parse_yaml(std::string_view text, const Place& start, std::vector<std::string>& warnings) {
  if (text.size() > kMaxYamlBytes)
    fail_usage("{}{} bytes of YAML is over the limit of {}; is this the right file?",
               Place{start.source}.prefix(), text.size(), kMaxYamlBytes);
  TreeBuilder builder(start, warnings);
  // Without the mark of a document's end, yaml-cpp lets an open quote take the rest of the text.
  std::istringstream stream{std::string(text).append(text.ends_with('\n') ? "...\n" : "\n...\n")};
  try {
    YAML::Parser parser(stream);
    while (parser.HandleNextDocument(builder)) {
    }
  } catch (const YAML::Exception& error) {
    if (error.msg == YAML::ErrorMsg::DOC_IN_SCALAR)
      fail_usage("{}not valid YAML: a quote, here or further on, never closes",
                 builder.reached().prefix());
    fail_usage("{}not valid YAML: {}{}", builder.place_of(error.mark).prefix(),
               printable(error.msg), likely_cause(text, error.msg));
  }
  return builder.take_root();
}

Value read_yaml_file(const std::string& path, std::vector<std::string>& warnings) {
  return parse_yaml(io::read_text_file(path), {Place::named(path).source, 1}, warnings);
}

}  // namespace servecast::config
