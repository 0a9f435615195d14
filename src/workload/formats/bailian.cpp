// Alibaba's Qwen Bailian traces. A row names its previous turn, which a slice may lack. Block ids
// hash only their own block; the prefix tree chains them, as it does any ids.

#include <fmt/format.h>

#include <boost/unordered/unordered_flat_map.hpp>
#include <vector>

#include "base/error.h"
#include "workload/formats/formats.h"
#include "workload/formats/table_reader.h"
#include "workload/formats/values.h"

namespace servecast::workload {
namespace {

constexpr std::int64_t kNoParent = -1;
constexpr TableStyle kBailianStyle{
    .time_unit = TimeUnit::kSeconds, .block_size = 16, .keeps_times = true, .reads_links = true};

std::int64_t id_in(const io::Row& row, std::string_view name, std::int64_t least) {
  const io::Field* field = find_column(row, name);
  return whole_number(name, field ? field->value : io::Cell{}, least, std::int64_t{1} << 53);
}

class BailianReader final : public FormatReader {
 public:
  explicit BailianReader(Reading& reading) : reading_(reading) {}

  void read(TraceFile& file) override {
    TableReader table(kBailianStyle, reading_);
    file.each_row([&](const io::Row& row, RowPlace place) {
      const std::int64_t id = id_in(row, "chat_id", 0);
      const std::int64_t parent = id_in(row, "parent_chat_id", kNoParent);
      if (earlier_.contains(id)) throw io::BadRow(fmt::format("chat_id {} is used twice", id));
      if (const auto parsed = table.parse(row, place)) {
        earlier_.emplace(id, parent);
        requests_.push_back({parsed->row, id});
      }
    });
    table.finish(file);
  }

  std::shared_ptr<const AgentGraph> finish() override {
    for (const Turn& turn : requests_)
      reading_.builder.add(turn.row, fmt::format("chat_{}", opening_of(turn)));
    return nullptr;
  }

 private:
  struct Turn {
    TraceRow row;
    std::int64_t id;
  };

  std::int64_t opening_of(const Turn& turn) {
    std::int64_t opening = turn.id;
    std::vector<std::int64_t*> followed;
    for (auto link = earlier_.find(opening); link != earlier_.end() && link->second != kNoParent;
         link = earlier_.find(opening)) {
      if (followed.size() == earlier_.size())
        fail_run("{}: following parent_chat_id from chat_id {} leads in a cycle",
                 reading_.bad_rows.where(turn.row.place), turn.id);
      followed.push_back(&link->second);
      opening = link->second;
    }
    for (std::int64_t* link : followed) *link = opening;
    return opening;
  }

  Reading& reading_;
  std::vector<Turn> requests_;
  boost::unordered_flat_map<std::int64_t, std::int64_t> earlier_;  // some turn before each id
};

}  // namespace

constexpr Format kBailian{
    TraceFormat::kBailian,
    [](const io::Row& first) { return has_columns(first, {"chat_id", "parent_chat_id"}); },
    open_reader<BailianReader>, true};

}  // namespace servecast::workload
