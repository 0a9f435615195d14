#include "perfdata/store.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <zlib-ng.h>

#include <algorithm>
#include <bit>
#include <cerrno>
#include <charconv>
#include <cstring>
#include <utility>

#include "base/error.h"
#include "base/spelling.h"
#include "io/descriptor.h"

namespace servecast::perfdata {
namespace {

static_assert(std::endian::native == std::endian::little);

constexpr std::string_view kMagic = "SVCTABLE";
constexpr std::uint32_t kFormatVersion = 1;
constexpr std::uint32_t kOnRequestTier = 2;

struct Header {
  std::array<char, kMagic.size()> magic;
  std::uint32_t version;
  std::uint32_t catalog_crc;
  std::uint64_t catalog_offset;
  std::uint64_t catalog_size;
};

/// An index has one for each slice, and then their texts.
struct Entry {
  std::uint64_t axes_offset;
  std::uint64_t values_offset;
  std::uint32_t rows;
  std::uint32_t crc;
  std::uint32_t tier;
  std::uint32_t text_offset;
  std::uint32_t key_size;
  std::uint32_t kernel_size;
};

/// The fields of a `table` record that follow its name, backend, version and rank.
enum TableField : std::uint8_t { kOffset = 4, kSize, kCrc, kSlices, kHasPower };

template <typename Value>
Value read(std::string_view bytes, std::size_t index) {
  Value value;
  std::memcpy(&value, &bytes[index * sizeof value], sizeof value);
  return value;
}

std::uint32_t crc_of(std::string_view bytes, std::uint32_t before = 0) {
  return zng_crc32_z(before, reinterpret_cast<const std::uint8_t*>(bytes.data()), bytes.size());
}

}  // namespace

std::vector<std::string_view> fields_of(std::string_view text, char separator) {
  std::vector<std::string_view> fields;
  for (std::size_t start = 0; start <= text.size();) {
    const std::size_t end = std::min(text.find(separator, start), text.size());
    fields.push_back(text.substr(start, end - start));
    start = end + 1;
  }
  return fields;
}

Store::Store(std::string path) : path_(std::move(path)) {
  const io::Descriptor file(::open(path_.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
  struct stat status{};
  if (!file.is_open() || ::fstat(file.number(), &status) != 0)
    fail_run("cannot read the tables in {}: {}", printable(path_), std::strerror(errno));
  size_ = status.st_size;
  if (!S_ISREG(status.st_mode) || size_ < sizeof(Header)) fail_damaged();
  void* start = ::mmap(nullptr, size_, PROT_READ, MAP_PRIVATE, file.number(), 0);
  if (start == MAP_FAILED) fail_run("cannot map {}: {}", printable(path_), std::strerror(errno));
  mapping_ = {static_cast<const char*>(start),
              [start, size = size_](const char* /*start*/) { ::munmap(start, size); }};

  const auto header = read<Header>(bytes(0, sizeof(Header)), 0);
  if (!std::ranges::equal(header.magic, kMagic)) fail_damaged();
  if (header.version != kFormatVersion)
    fail_run(
        "{} has format {}, and this servecast reads format {}; run `servecast data import` again",
        printable(path_), header.version, kFormatVersion);
  catalog_ = bytes(header.catalog_offset, header.catalog_size);
  if (crc_of(catalog_) != header.catalog_crc) fail_damaged();
}

std::string_view Store::Record::at(std::size_t field) const {
  if (field >= fields.size()) store->fail_damaged();
  return fields[field];
}

std::uint64_t Store::Record::number(std::size_t field) const {
  const std::string_view text = at(field);
  std::uint64_t value = 0;
  if (std::from_chars(text.begin(), text.end(), value).ec != std::errc()) store->fail_damaged();
  return value;
}

std::vector<Store::Record> Store::records(std::string_view system) const {
  std::vector<Record> records;
  for (const std::string_view line : fields_of(catalog_, '\n')) {
    const std::string_view about = line.substr(0, line.find('\t'));
    if (about.empty() || (!system.empty() && about != system && about != "*")) continue;
    const std::vector<std::string_view> fields = fields_of(line);
    if (fields.size() < 2) fail_damaged();
    records.push_back({this, about, fields[1], {fields.begin() + 2, fields.end()}});
  }
  return records;
}

std::string_view Store::bytes(std::uint64_t offset, std::uint64_t size) const {
  if (offset > size_ || size > size_ - offset) fail_damaged();
  return {mapping_.get() + offset, size};
}

void Store::fail_damaged() const {
  fail_run(
      "{} is damaged, or is no store of operator tables; remove it and run `servecast data import` "
      "again",
      printable(path_));
}

TableFile::TableFile(const Store::Record& record, std::size_t axes)
    : store_(record.store),
      index_(store_->bytes(record.number(kOffset), record.number(kSize))),
      slices_(record.number(kSlices)),
      axes_(axes),
      has_power_(record.number(kHasPower) != 0) {
  if (crc_of(index_) != record.number(kCrc) || slices_ > index_.size() / sizeof(Entry) ||
      axes > kMaxAxes)
    store_->fail_damaged();
}

TableFile::Slice TableFile::slice(std::size_t index) const {
  const auto entry = read<Entry>(index_, index);
  const std::string_view texts = index_.substr(slices_ * sizeof(Entry));
  if (std::uint64_t{entry.text_offset} + entry.key_size + entry.kernel_size > texts.size())
    store_->fail_damaged();
  return {texts.substr(entry.text_offset, entry.key_size),
          texts.substr(entry.text_offset + entry.key_size, entry.kernel_size),
          entry.tier == kOnRequestTier, index};
}

std::vector<TableFile::Slice> TableFile::starting_with(std::string_view prefix) const {
  std::size_t first = 0;
  for (std::size_t end = slices_; first < end;) {
    const std::size_t middle = (first + end) / 2;
    if (slice(middle).key < prefix) {
      first = middle + 1;
    } else {
      end = middle;
    }
  }
  std::vector<Slice> found;
  for (; first < slices_; ++first) {
    const Slice next = slice(first);
    if (!next.key.starts_with(prefix)) break;
    found.push_back(next);
  }
  return found;
}

std::vector<Row> TableFile::rows(const Slice& slice) const {
  const auto entry = read<Entry>(index_, slice.index);
  const std::size_t count = entry.rows;
  const std::string_view axes =
      store_->bytes(entry.axes_offset, count * axes_ * sizeof(std::uint32_t));
  const std::string_view values =
      store_->bytes(entry.values_offset, count * sizeof(double) * (has_power_ ? 2 : 1));
  if (crc_of(values, crc_of(axes)) != entry.crc) store_->fail_damaged();
  std::vector<Row> rows(count);
  for (std::size_t i = 0; i < count; ++i) {
    for (std::size_t axis = 0; axis < axes_; ++axis)
      rows[i].at[axis] = read<std::uint32_t>(axes, i * axes_ + axis);
    rows[i].ms = read<double>(values, i);
    if (has_power_) rows[i].watts = read<double>(values, count + i);
  }
  return rows;
}

}  // namespace servecast::perfdata
