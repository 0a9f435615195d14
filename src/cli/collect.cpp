#include <cmath>
#include <memory>

#include "base/error.h"
#include "cli/commands.h"
#include "cli/options.h"
#include "io/companion.h"
#include "io/text_file.h"
#include "model/weights.h"
#include "study/look_up.h"
#include "study/pool.h"
#include "study/value_json.h"

namespace servecast::cli {
namespace {

using config::Value;

constexpr const char* kCollectExamples = R"(Examples:
  servecast collect --model Qwen/Qwen3-32B --hardware h200 --tp 2 --output-dir systems
  servecast collect -c mine.yaml --ops gemm --dtypes bfloat16,fp8 --output-dir systems
  servecast predict -c mine.yaml --set engine.estimation_mode=op_level \
    --set 'engine.systems_paths=[default,systems]')";

struct CollectArguments {
  config::Inputs inputs;
  Value request = Value::map();
};

Value sizes_of(std::initializer_list<std::pair<const char*, double>> sizes) {
  Value shape = Value::map();
  for (const auto& [name, size] : sizes)
    shape.set(name, Value::of_integer(std::llround(std::ceil(size))));
  return shape;
}

void add_shape(Value& request, const char* op, Value shape, const char* dtype_key,
               std::string_view dtype) {
  shape.set(dtype_key, Value::of_text(std::string(dtype)));
  shape.set("op", Value::of_text(op));
  request.find("shapes")->items.push_back(std::move(shape));
}

void add_attention_shapes(const model::Setup& setup, Value& request) {
  const model::Architecture& model = setup.model;
  const auto omit = [&](const char* what) {
    request.find("omitted")->items.push_back(Value::of_text(what));
  };
  if (model.recurrent.layers > 0) omit("recurrent layers");
  for (const model::Attention& group : model.attention) {
    if (model.has_latent_attention() || group.top_k > 0 || group.stride > 1 ||
        group.head_dim != group.value_dim) {
      omit("latent, sparse or compressed attention");
      continue;
    }
    add_shape(request, "attention",
              sizes_of({{"num_heads", model::per_rank(group.heads, setup.layout)},
                        {"num_key_value_heads", model::per_rank(group.kv_heads, setup.layout)},
                        {"head_dim", group.head_dim},
                        {"window_size", group.stride == 0 ? group.window : 0}}),
              "kv_cache_dtype", model::name_of(model.precision.kv));
  }
}

/// One GPU's share of each operator, under the names of the tables' columns.
void add_shapes(const model::Setup& setup, Value& request) {
  const model::Architecture& model = setup.model;
  const model::Layout& layout = setup.layout;
  std::vector<model::Gemm> gemms = model::dense_gemms(model, layout);
  gemms.push_back({1.0 * model.vocabulary / layout.tensor, 1.0 * model.hidden_size, 1});
  for (const model::Gemm& gemm : gemms)
    add_shape(request, "gemm", sizes_of({{"n", gemm.outputs}, {"k", gemm.inputs}}), "gemm_dtype",
              model::name_of(gemm.format));
  add_attention_shapes(setup, request);
  if (model.is_moe()) {
    add_shape(request, "moe",
              sizes_of({{"hidden_size", model.expert_input_size()},
                        {"inter_size", model.experts.width},
                        {"topk", model.experts.top_k},
                        {"num_experts", model.experts.count},
                        {"moe_tp_size", layout.moe_tensor},
                        {"moe_ep_size", layout.moe_expert},
                        {"matrices", model.mlp_matrices()}}),
              "moe_dtype", model::name_of(model.precision.experts));
  }
  if (layout.tensor > 1)
    add_shape(request, "allreduce",
              sizes_of({{"num_gpus", layout.tensor}, {"hidden_size", model.hidden_size}}),
              "allreduce_dtype", "bfloat16");
}

void collect(CollectArguments& arguments) {
  Value& request = arguments.request;
  if (request.find("folder") == nullptr && request.find("dry_run") == nullptr)
    fail_usage("collect needs --output-dir, where the tables go");
  config::Scenario scenario = config::load_scenario(arguments.inputs);
  model::Remarks remarks;
  const study::Specs specs = study::look_up(scenario, remarks);
  request.set("shapes", Value::list());
  request.set("omitted", Value::list());
  for (const study::Pool& pool :
       study::size_pools(scenario, specs, /*longest_request=*/1, remarks)) {
    if (!pool.setup || pool.setup->gpu.name.empty() || pool.afd)
      fail_usage(
          "collect needs workers that have the default timing, with attention and FFN together");
    const model::Setup setup = pool.lock_step_setup();
    if (const Value* other = request.find("hardware"); other && other->text != setup.gpu.name)
      fail_usage("the pools have different GPUs; collect on each with its own --hardware");
    request.set("hardware", Value::of_text(setup.gpu.name));
    add_shapes(setup, request);
  }
  io::become_python_part("collect", {study::to_json(request)});
}

}  // namespace

void define_collect(Command& command) {
  const auto arguments = std::make_shared<CollectArguments>();
  const auto set = [arguments](const char* key, Value value) {
    arguments->request.set(key, std::move(value));
  };
  const auto add_to = [arguments](const char* key) {
    return [arguments, key](const std::string& word) {
      Value* list = arguments->request.find(key);
      (list ? *list : arguments->request.set(key, Value::list()))
          .items.push_back(Value::of_text(word));
    };
  };
  command.examples(kCollectExamples);
  add_inputs(command, arguments->inputs);
  command.group("What to measure");
  command.choice("--ops", "OPS", "Some of gemm, attention, moe and allreduce; by default all",
                 {"gemm", "attention", "moe", "allreduce"}, add_to("ops"), /*list=*/true);
  command.choice("--dtypes", "FORMATS",
                 "Of GEMMs: bfloat16, fp8 or fp8_block; by default the model's",
                 {"bfloat16", "fp8", "fp8_block"}, add_to("dtypes"), /*list=*/true);
  command.option("--max-tokens", "N", "The largest pass to measure (default 16384)",
                 [set](const std::string& text) {
                   set("max_tokens",
                       Value::of_integer(integer_of("--max-tokens", text, 1, 1 << 17)));
                 });
  command.group("Running");
  command.option(
      "--output-dir", "DIR", "The tree of tables to add to; a plan in it is resumed",
      [set](const std::string& path) { set("folder", Value::of_text(io::expand_home(path))); });
  command.choice("--device", "DEVICE", "cuda (the default), or cpu to try the collector out",
                 {"cuda", "cpu"},
                 [set](const std::string& device) { set("device", Value::of_text(device)); });
  command.option("--timeout", "SECONDS", "Fail a case that takes longer (default 120)",
                 [set](const std::string& text) {
                   set("timeout", Value::of_number(number_of("--timeout", text, 0.01, 86'400)));
                 });
  command.flag("--retry-failed", "Try again the cases that failed before",
               [set] { set("retry", Value::of_bool(true)); });
  command.flag("--dry-run", "Print the plan, and measure nothing",
               [set] { set("dry_run", Value::of_bool(true)); });
  command.on_run([arguments] { collect(*arguments); });
}

}  // namespace servecast::cli
