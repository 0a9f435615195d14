#include "study/ray/parcel.h"

#include <filesystem>
#include <nlohmann/json.hpp>
#include <utility>

#include "base/error.h"
#include "base/spelling.h"
#include "config/field.h"
#include "config/load.h"
#include "config/yaml.h"
#include "io/folder.h"

namespace servecast::study {
namespace {

namespace fs = std::filesystem;
using config::Value;
using Type = config::Field::Type;

/// Of a model's folder only the descriptions are read, never the weights.
std::vector<fs::path> files_at(const fs::path& path, Type type) {
  const bool is_folder = io::is_folder(path);
  if (type == Type::kNameOrPath) {
    const fs::path config = is_folder ? path / "config.json" : path;
    const fs::path beside = config.parent_path() / "hf_quant_config.json";
    std::error_code unreadable;
    return fs::exists(beside, unreadable) ? std::vector{config, beside} : std::vector{config};
  }
  if (!is_folder) return {path};
  std::vector<fs::path> files;
  for (const std::string& name : io::files_in(path, /*with_csv=*/true).with_rows)
    files.push_back(path / name);
  return files;
}

/// A resolved YAML has the absolute path of whatever exists; all else is a name.
void pack_path(Value& path, Type type, Parcel& parcel) {
  std::error_code unreadable;
  if (!path.text.starts_with('/') || !fs::exists(path.text, unreadable)) return;
  // With enough of `..`, its copy would lie outside the root.
  if (fs::path(path.text).relative_path().lexically_normal().string().starts_with(".."))
    path.text = fs::canonical(path.text, unreadable);
  for (const fs::path& file : files_at(path.text, type)) {
    if (!fs::is_regular_file(file, unreadable))
      fail_usage("{} cannot be sent to Ray, as it is not a file; save it as one",
                 printable(file.string()));
    parcel.files.push_back(file);
  }
  path.text.insert(0, kParcelRoot);
}

}  // namespace

Parcel pack_job(std::string_view job) {
  nlohmann::json json = nlohmann::json::parse(job);
  Value document =
      config::load_document({.text = json.at("configuration").get<std::string>()}).root;
  config::Scenario scenario = config::read_scenario({document});
  Parcel parcel;
  for (const config::BoundField& bound : config::bind_fields(scenario)) {
    const Type type = bound.field.type;
    const Value* written = document.find_path(bound.key);
    if (written == nullptr || (type != Type::kPaths && type != Type::kNameOrPath)) continue;
    Value packed = *written;
    pack_path(packed, type, parcel);
    for (Value& path : packed.items) pack_path(path, type, parcel);
    document.set_path(bound.key, std::move(packed));
  }
  json["configuration"] = config::to_yaml(document);
  parcel.job = json.dump();
  return parcel;
}

}  // namespace servecast::study
