#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "cli/schema.h"
#include "config/field.h"
#include "config/flags.h"
#include "config/yaml.h"

namespace servecast::cli {
namespace {

using config::Field;

constexpr std::string_view kIntroduction = R"(# Configuration

<!-- Written by `servecast schema --format markdown`, from src/config/fields. -->

A run is described by a YAML file (`-c FILE`), then flags, then each `--set PATH=VALUE`; later ones
override earlier ones. Only the model and the GPU are required. The keys are AISimulate's, and a few
more.

```yaml
engine:
  model: Qwen/Qwen3-32B
  hardware: h200_sxm
  workers:
    aggregated:
      parallelism: {{replicas: 4, tensor: 2}}
traffic:
  source: {{type: synthetic, input_tokens: 3000, output_tokens: 200}}
  load: {{type: poisson, requests_per_second: 6}}
  stop: {{requests: 500}}
evaluation:
  sla: {{ttft_ms: 900, itl_ms: 25}}
```

For completion in an editor, save `servecast schema --format json` as `servecast.schema.json` and
start the file with `# yaml-language-server: $schema=servecast.schema.json`.

## Files

- A file is YAML 1.1 or JSON, in UTF-8. Anchors and `<<` merges work. Null leaves a key unset.
- `1e3`, `"256"` and `8.0` pass for integers. Choices may be in any case.
- Of a repeated key the last counts, and `0100` is octal 64. Both give a warning.
- `~` is the home folder. A relative path starts at the working directory or, if nothing is there,
  beside the file.
- An unknown key is an error, and so is one that would have no effect (exit status 2).
- The limits are {} bytes, {} levels, and {} values once aliases are expanded.

`--set` takes a dotted path and a YAML value, which replaces that node whole:
`--set 'traffic.load={{type: poisson, requests_per_second: 3}}'`.

## Defaults

The tables give AISimulate's defaults. With `engine.defaults: backend`, which flags without a file
imply, the keys marked * are chosen for the engine, model and GPU instead. The resolved YAML in an
output folder spells out every choice, and repeats the run.

`engine.workers` holds `aggregated`, or with `mode: disaggregated` both `prefill` and `decode`. It
may be omitted.

Without `traffic`, 100 requests of 1024 and 128 tokens run at concurrency 10. A `traffic` section in
a file needs a `source` and, unless that is a trace, a `load` and exactly one key of `stop`. Traffic
from flags lasts ten rounds of the concurrency and at least 100 requests, or five minutes of the
rate and at least 1,000.
A count per load unit is rounded, halves to even, and is at least 1.

## Flags

In Python these are keyword arguments, with `_` for `-`. `ROLE` is every role of the deployment.
`--trace` replaces synthetic traffic whole, and `--isl` or `--osl` a trace. `--rate` and
`--concurrency` replace the load, and `--requests` the stop. With a session source, they count turns
and sessions.

| Flag | Key | Meaning |
|---|---|---|
)";

constexpr std::string_view kNotFitted = R"(
## Keys of operator tables

These steer the estimators that read [operator tables](perf-data.md). Where the fitted model runs,
one warning names those that are off their defaults. With fixed or polynomial timing those are
errors, except `backend_version`, which has nothing to select.
)";

constexpr std::string_view kNotYet = R"(
## Keys that are not supported yet

Each is refused by name, unless it is null or has its default.
)";

/// What the keys take that have a reader of their own, and so no type in the schema.
constexpr auto kOwnForms = std::to_array<std::pair<std::string_view, std::string_view>>({
    {"frontend.stages", "a list of mappings"},
    {"frontend.measured_for", "a mapping"},
    {"load.agentic_snapshot.initial_selections", "a list of mappings"},
    {"identity", "unique, or a mapping"},
    {"evaluation.slo", "a limit or a list of limits"},
    {"evaluation.gpu_price", "a number above 0, or a mapping of GPUs to numbers"},
});

std::string forms_of(const Field& field) {
  for (const auto& [path, forms] : kOwnForms)
    if (path == field.path && field.type == Field::Type::kAnything) return std::string(forms);
  return field.expected();
}

/// A section without a prefix goes by the first parts of its keys.
std::string heading_of(const config::Section& section) {
  std::vector<std::string_view> names;
  if (!section.prefix.empty()) names.push_back(section.prefix.substr(0, section.prefix.size() - 1));
  for (const Field& field : section.fields) {
    const std::string_view name = field.path.substr(0, field.path.find('.'));
    if (section.prefix.empty() && std::ranges::count(names, name) == 0) names.push_back(name);
  }
  return fmt::format("`{}`", fmt::join(names, "`, `"));
}

std::string default_of(const Field& field) {
  if (field.is_required) return "required";
  std::string text(field.derived.text);
  if (text.empty() && !field.default_yaml.empty()) text = fmt::format("`{}`", field.default_yaml);
  return field.is_open ? text + " *" : text;
}

std::string rows_of(std::span<const Field> fields, const std::string& prefix) {
  std::string rows;
  for (const Field& field : fields) {
    if (field.support != Field::Support::kBuilt) continue;
    const std::string key = prefix + std::string(field.path);
    const std::string only =
        field.condition.holds ? fmt::format(" Only for {}.", field.condition.text) : "";
    rows += fmt::format("| `{}` | {} | {} | {}{} |\n", key, forms_of(field), default_of(field),
                        field.help, only);
    rows += rows_of(field.items(), key + (field.type == Field::Type::kList ? "[]." : "."));
  }
  return rows;
}

std::string table_of_keys(const config::Section& section) {
  const std::string rows = rows_of(section.fields, "");
  if (rows.empty()) return "";
  return fmt::format("\n## {}\n\n| Key | Takes | Default | Meaning |\n|---|---|---|---|\n{}",
                     heading_of(section), rows);
}

std::string table_of_all(Field::Support support) {
  std::string table = "\n| Key | Default | Meaning |\n|---|---|---|\n";
  for (const config::Section& section : config::sections())
    for (const Field& field : section.fields)
      if (field.support == support)
        table += fmt::format("| `{}{}` | {} | {} |\n", section.prefix, field.path,
                             default_of(field), field.help);
  return table;
}

}  // namespace

std::string schema_markdown() {
  std::string page = fmt::format(kIntroduction, config::kMaxYamlBytes, config::kMaxYamlDepth,
                                 config::kMaxYamlNodes);
  for (const config::Flag& flag : config::flags())
    page += fmt::format("| `--{}{}{}` | `{}` | {} |\n", flag.name,
                        flag.placeholder.empty() ? "" : " ", flag.placeholder, flag.key, flag.help);
  for (const config::Section& section : config::sections()) page += table_of_keys(section);
  page.append(kNotFitted).append(table_of_all(Field::Support::kNotFitted));
  page.append(kNotYet).append(table_of_all(Field::Support::kNotYet));
  return page;
}

}  // namespace servecast::cli
