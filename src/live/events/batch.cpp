#include "live/events/batch.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <msgpack.hpp>
#include <span>

namespace servecast::live::events {
namespace {

using msgpack::object;
using Kind = Event::Kind;
namespace type = msgpack::type;

/// By `Event::Kind`.
constexpr std::array<std::string_view, 3> kNames = {"BlockStored", "BlockRemoved",
                                                    "AllBlocksCleared"};

// The order of the positional layout.
constexpr auto kStoredFields = std::to_array<std::string_view>(
    {"type", "block_hashes", "parent_block_hash", "token_ids", "block_size", "lora_id", "medium",
     "lora_name", "extra_keys", "group_idx", "kv_cache_spec_kind", "kv_cache_spec_sliding_window",
     "locality", "ownership", "session_id"});
constexpr auto kRemovedFields =
    std::to_array<std::string_view>({"type", "block_hashes", "medium", "group_idx"});
constexpr auto kBatchFields =
    std::to_array<std::string_view>({"ts", "events", "data_parallel_rank"});

class Writer {
 public:
  void write(const Batch& batch) {
    packer_.pack_array(3);
    packer_.pack_double(batch.unix_seconds);
    packer_.pack_array(batch.events.size());
    for (const Event& event : batch.events) write(event);
    optional_number(batch.dp_rank);
  }

  /// For the packer.
  void write(const char* data, std::size_t size) { bytes_.append(data, size); }
  std::string take() { return std::move(bytes_); }

 private:
  void write(const Event& event) {
    const bool stores = event.kind == Kind::kStored;
    const bool has_session = stores && !event.session.empty();
    packer_.pack_map(event.kind == Kind::kCleared ? 1
                                                  : 3 + (stores ? 5 : 0) + (has_session ? 1 : 0));
    text("type").text(name_of(event.kind));
    if (event.kind == Kind::kCleared) return;
    text("block_hashes").numbers(event.hashes);
    text("medium").text(medium_of(event.tier));
    if (!stores) return;
    text("parent_block_hash").optional_number(event.parent);
    text("token_ids").numbers(event.tokens);
    text("block_size").packer_.pack_int32(event.block_size);
    text("lora_id").packer_.pack_nil();
    text("lora_name").packer_.pack_nil();
    if (has_session) text("session_id").text(event.session);
  }

  Writer& text(std::string_view value) {
    packer_.pack_str(value.size()).pack_str_body(value.data(), value.size());
    return *this;
  }
  void numbers(const auto& values) {
    packer_.pack_array(values.size());
    for (const std::uint64_t value : values) packer_.pack_uint64(value);
  }
  void optional_number(const auto& value) {
    value ? packer_.pack_uint64(*value) : packer_.pack_nil();
  }

  std::string bytes_;
  msgpack::packer<Writer> packer_{*this};
};

// Reading throws `msgpack::type_error` at anything unexpected.

void require(bool holds) {
  if (!holds) throw msgpack::type_error();
}

std::span<const object> items_of(const object& list) {
  require(list.type == type::ARRAY);
  return {list.via.array.ptr, list.via.array.size};
}

/// Empty unless it is a string.
std::string_view text_of(const object& value) {
  return value.type == type::STR ? std::string_view(value.via.str.ptr, value.via.str.size) : "";
}

/// A struct in either layout. A field that it lacks is nil.
struct Fields {
  const object& source;
  std::span<const std::string_view> order;

  object operator[](std::string_view name) const {
    if (source.type == type::MAP) {
      for (const auto& [key, value] : std::span(source.via.map.ptr, source.via.map.size))
        if (text_of(key) == name) return value;
      return {};
    }
    const std::span<const object> items = items_of(source);
    const std::size_t index = std::ranges::find(order, name) - order.begin();
    return index < std::min(order.size(), items.size()) ? items[index] : object();
  }
};

std::uint64_t hash_of(const object& value) {
  if (value.type == type::NEGATIVE_INTEGER) return value.via.i64;
  if (value.type != type::BIN) return value.as<std::uint64_t>();
  std::uint64_t hash = 0;
  for (const unsigned char byte : std::span(value.via.bin.ptr, value.via.bin.size))
    hash = hash << 8U | byte;
  return hash;
}

/// With EAGLE, SGLang pairs each token with the next.
std::uint32_t token_of(const object& value) {
  const bool is_pair = value.type == type::ARRAY && value.via.array.size == 2;
  return (is_pair ? items_of(value).front() : value).as<std::uint32_t>();
}

kv::Tier tier_of(std::string_view medium) {
  if (medium.empty() || medium == "GPU") return kv::Tier::kGpu;
  return medium.starts_with("CPU") ? kv::Tier::kHost : kv::Tier::kStorage;
}

bool is_salted(const Fields& fields) {
  const auto is_set = [](const object& value) { return !value.is_nil(); };
  const object adapter = fields["lora_id"];
  const object extra_keys = fields["extra_keys"];
  return (is_set(adapter) && adapter.as<std::int64_t>() > 0) || is_set(fields["lora_name"]) ||
         is_set(fields["cache_salt"]) ||
         (is_set(extra_keys) && std::ranges::any_of(items_of(extra_keys), is_set));
}

void read_store(const Fields& fields, Event& event) {
  // llm-d's simulator writes 0 for none.
  if (const object parent = fields["parent_block_hash"]; !parent.is_nil() && hash_of(parent) != 0)
    event.parent = hash_of(parent);
  if (const object tokens = fields["token_ids"]; !tokens.is_nil())
    for (const object& token : items_of(tokens)) event.tokens.push_back(token_of(token));
  event.block_size = fields["block_size"].as<Tokens>();
  require(event.block_size >= 0);
  if (event.tokens.size() != event.hashes.size() * event.block_size) event.tokens.clear();
  const std::string_view layers = text_of(fields["kv_cache_spec_kind"]);
  event.is_full_attention =
      fields["kv_cache_spec_sliding_window"].is_nil() &&
      (layers.empty() || layers.ends_with("full_attention") || layers == "mla_attention");
  event.is_salted = is_salted(fields);
  event.session = text_of(fields["session_id"]);
}

Event read_event(const object& source) {
  const std::string_view name = text_of(Fields{source, kStoredFields}["type"]);
  Event event{.kind = static_cast<Kind>(std::ranges::find(kNames, name) - kNames.begin())};
  if (event.kind == Kind::kCleared || event.kind == Kind::kUnknown) return event;
  Fields fields{source, kRemovedFields};
  if (event.kind == Kind::kStored) fields.order = kStoredFields;
  for (const object& hash : items_of(fields["block_hashes"])) event.hashes.push_back(hash_of(hash));
  event.tier = tier_of(text_of(fields["medium"]));
  if (const object group = fields["group_idx"]; !group.is_nil())
    event.group = group.as<std::int32_t>();
  if (event.kind == Kind::kStored) read_store(fields, event);
  return event;
}

}  // namespace

std::string encode(const Batch& batch) {
  Writer writer;
  writer.write(batch);
  return writer.take();
}

std::optional<Batch> decode(std::string_view payload) {
  constexpr std::size_t kMostDepth = 16;
  // Room is taken for the size that a list claims, and none can be longer than the payload.
  const std::size_t size = payload.size();
  const msgpack::unpack_limit limit(size, size, size, size, size, kMostDepth);
  try {
    std::size_t read = 0;
    const msgpack::object_handle root =
        msgpack::unpack(payload.data(), payload.size(), read, nullptr, nullptr, limit);
    require(read == size);
    const Fields fields{*root, kBatchFields};
    Batch batch{.unix_seconds = fields["ts"].as<double>()};
    require(std::isfinite(batch.unix_seconds));
    for (const object& event : items_of(fields["events"]))
      batch.events.push_back(read_event(event));
    if (const object rank = fields["data_parallel_rank"]; !rank.is_nil())
      batch.dp_rank = rank.as<std::int32_t>();
    return batch;
  } catch (const msgpack::unpack_error&) {
    return std::nullopt;
  } catch (const msgpack::type_error&) {
    return std::nullopt;
  }
}

std::string_view name_of(Event::Kind kind) {
  return kind == Kind::kUnknown ? "Unknown" : kNames.at(static_cast<std::size_t>(kind));
}

std::string_view medium_of(kv::Tier tier) {
  constexpr std::array<std::string_view, 3> kMedia = {"GPU", "CPU", "STORAGE"};
  return kMedia.at(static_cast<std::size_t>(tier));
}

}  // namespace servecast::live::events
