#include "report/rows/names.h"

#include <fmt/format.h>

#include <array>

namespace servecast::report {

std::string_view name_of(workload::Status status) {
  constexpr std::array<std::string_view, 4> kNames = {"completed", "rejected", "canceled",
                                                      "failed"};
  return kNames.at(static_cast<std::size_t>(status));
}

std::string_view name_of(workload::Phase phase) {
  constexpr std::array<std::string_view, 3> kNames = {"profile", "primer", "warmup"};
  return kNames.at(static_cast<std::size_t>(phase));
}

std::string uuid_of(workload::RequestId id) {
  return fmt::format("00000000-0000-4000-8000-{:012x}", id);
}

void write_agent_identity(JsonStream& json, const workload::AgentIdentity& names) {
  const auto write_if_given = [&](std::string_view key, std::string_view text) {
    if (!text.empty()) json.key(key).text(text);
  };
  json.open('{');
  write_if_given("cache_id", names.cache_id);
  json.key("conversation_id").text(names.conversation_id);
  write_if_given("lane_id", names.lane_id);
  if (!names.root_conversation_id.empty()) {
    json.key("lineage").open('{');
    write_if_given("parent_conversation_id", names.parent_conversation_id);
    json.key("root_conversation_id").text(names.root_conversation_id);
    json.key("schema").text("aisimulate.agentic.conversation-lineage.v1");
    json.close('}');
  }
  write_if_given("parent_id", names.parent_id);
  json.key("play_id").text(names.play_id);
  json.key("request_id").text(names.request_id);
  write_if_given("root_id", names.root_id);
  json.close('}');
}

}  // namespace servecast::report
