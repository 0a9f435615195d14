// servecast._core: text in, text out. The Python package gives it its types.

#include <nanobind/nanobind.h>
#include <nanobind/stl/function.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include <chrono>
#include <functional>
#include <map>
#include <new>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "base/error.h"
#include "config/load.h"
#include "report/answer.h"
#include "report/findings.h"
#include "report/html_page.h"
#include "report/json_report.h"
#include "report/telemetry/manifest.h"
#include "report/terminal_page.h"
#include "study/capacity/capacity.h"
#include "study/captures.h"
#include "study/compare/answer.h"
#include "study/compare/compare.h"
#include "study/compare/files.h"
#include "study/predict.h"
#include "study/ray/parcel.h"
#include "study/search/answer.h"
#include "study/search/recommend.h"
#include "study/search/results.h"
#include "study/value_json.h"

namespace servecast {
namespace {

namespace nb = nanobind;
using Text = std::optional<std::string>;
using Texts = std::vector<std::string>;
using Pairs = std::vector<std::pair<std::string, std::string>>;

/// Ctrl-C travels as an `Error`, on which a search keeps its best so far. Needs the GIL.
[[noreturn]] void pass_on(nb::python_error& error) {
  if (error.matches(PyExc_KeyboardInterrupt)) throw Error(Error::Kind::kInterrupted, "interrupted");
  error.restore();
  throw nb::python_error();
}

/// Lets Python's signal handlers run, and stop the work by raising. Taking the GIL can mean a wait
/// for other threads, so it is not taken at every call.
Progress run_signal_handlers() {
  using Clock = std::chrono::steady_clock;
  constexpr std::chrono::milliseconds kInterval{50};
  return [kInterval, due = Clock::now() + kInterval](std::string_view, double) mutable {
    if (Clock::now() < due) return;
    const nb::gil_scoped_acquire gil;
    if (PyErr_CheckSignals() != 0) {
      nb::python_error error;
      pass_on(error);
    }
    due = Clock::now() + kInterval;
  };
}

report::Sink append_to(std::string& text) {
  return [&text](std::string_view piece) { text += piece; };
}

/// What every study is called with.
struct Request {
  config::Inputs inputs;
  Text trace_rows;
};

Request make_request(Text file, Text text, Texts server_commands, const Pairs& flags,
                     Texts overrides, Text trace_rows) {
  Request request{{.file = std::move(file),
                   .text = std::move(text),
                   .server_commands = std::move(server_commands),
                   .overrides = std::move(overrides)},
                  std::move(trace_rows)};
  for (const auto& [name, value] : flags) request.inputs.flags.push_back({name, value});
  return request;
}

/// Its plan repeats it, for the streams that are asked for later.
struct Run {
  config::Scenario scenario;
  study::Plan plan;
  report::Prediction prediction;
};

Run predict(const Request& request, bool explain) {
  const Progress progress = run_signal_handlers();
  config::Scenario scenario = config::load_scenario(request.inputs);
  study::Planner planner(request.trace_rows);
  study::Plan plan = planner.plan(scenario, progress);
  report::Prediction prediction =
      study::predict(scenario, plan, planner, {.progress = progress, .explain = explain});
  if (!prediction.valid()) fail_run("{}", report::why_invalid(prediction));
  return {std::move(scenario), std::move(plan), std::move(prediction)};
}

std::string summary_json(const Run& run) {
  std::string json;
  report::write_summary_line(run.prediction, {}, append_to(json));
  return json;
}

std::string requests_jsonl(const Run& run) {
  const Progress progress = run_signal_handlers();
  std::string rows;
  report::write_requests(run.prediction, [&](std::string_view piece) {
    rows += piece;
    progress("Listing requests", 0);
  });
  return rows;
}

/// The manifest as JSON, and each stream as JSON Lines.
std::map<std::string, std::string> telemetry(const Run& run, double sample_interval_ms) {
  std::map<std::string, std::string> parts;
  const study::Captures captures{.samples = append_to(parts["samples"]),
                                 .requests = append_to(parts["requests"]),
                                 .lifecycle = append_to(parts["lifecycle"]),
                                 .sample_interval_ms = sample_interval_ms};
  const report::Prediction again = study::capture(run.plan, captures, {run_signal_handlers()});
  if (again.telemetry) parts["manifest"] = report::manifest_json(*again.telemetry);
  return parts;
}

std::string kv_events_jsonl(const Run& run) {
  std::string rows;
  study::capture(run.plan, {.kv_events = append_to(rows)}, {run_signal_handlers()});
  return rows;
}

/// The result of a study of many runs.
struct Answer {
  std::string json;
  std::string text;
  std::string html;
  bool interrupted = false;
};

Answer answer_of(const auto& result, std::string json) {
  report::TerminalPage text(/*color=*/false);
  report::HtmlPage html;
  study::write_answer(result, text);
  study::write_answer(result, html);
  return {std::move(json), std::move(text).take(), std::move(html).take()};
}

/// A Python function, which takes the GIL and sees to signals itself.
using Cluster = std::optional<std::function<Texts(Texts)>>;

study::RunnerOptions runner_options(const Request& request, int threads, const Cluster& cluster) {
  study::RunnerOptions options{
      .progress = run_signal_handlers(), .threads = threads, .trace_rows = request.trace_rows};
  if (cluster)
    options.remote = [&run = *cluster](std::span<const std::string> jobs, const Progress&) {
      const nb::gil_scoped_acquire gil;
      try {
        return run(Texts(jobs.begin(), jobs.end()));
      } catch (nb::python_error& error) {
        pass_on(error);
      }
    };
  return options;
}

Answer recommend(const Request& request, int threads, const Cluster& cluster) {
  const auto found = study::recommend(request.inputs, runner_options(request, threads, cluster));
  if (found.selected.empty() && !found.interrupted) fail_run("{}", study::why_nothing(found));
  Answer answer = answer_of(found, study::recommendation_json(found));
  answer.interrupted = found.interrupted;
  return answer;
}

Answer capacity(const Request& request, int threads, const Cluster& cluster) {
  const auto found =
      study::find_capacity(request.inputs, runner_options(request, threads, cluster));
  if (!found.highest) fail_run("{}", study::verdict(found));
  return answer_of(found, study::capacity_json(found));
}

Answer compare(const std::vector<std::pair<std::string, Text>>& sources, const Texts& vary,
               const Request& request, int threads, const Cluster& cluster) {
  study::CompareInputs inputs{.common = request.inputs, .vary = vary};
  for (const auto& [name, text] : sources) inputs.sources.push_back({name, text});
  const auto comparison = study::compare(inputs, runner_options(request, threads, cluster));
  return answer_of(comparison, study::comparison_json(comparison, /*indented=*/false));
}

void define_errors(nb::module_& module) {
  const nb::exception<Error> error(module, "Error");
  error.attr("__module__") = "servecast";
  error.attr("__doc__") = "Why there is no answer, in the words of the command.";
  nb::register_exception_translator([](const std::exception_ptr& thrown, void*) {
    try {
      std::rethrow_exception(thrown);
    } catch (const Error& failure) {
      if (failure.kind() != Error::Kind::kInterrupted) throw;
      PyErr_SetNone(PyExc_KeyboardInterrupt);
    } catch (const std::bad_alloc&) {
      throw Error(Error::Kind::kResources,
                  "this machine ran out of memory; simulate fewer requests or workers");
    }
  });
}

using WithoutGil = nb::call_guard<nb::gil_scoped_release>;

void define_studies(nb::module_& module) {
  Texts repeatable;
  for (const config::Flag& flag : config::flags())
    if (flag.takes == config::Flag::Takes::kMany) repeatable.emplace_back(flag.name);
  module.attr("REPEATABLE_FLAGS") = repeatable;
  const nb::class_<Request> request(module, "Request");
  module.def("make_request", make_request);

  nb::class_<Run>(module, "Run")
      .def("summary_json", summary_json)
      .def("requests_jsonl", requests_jsonl, WithoutGil())
      .def("telemetry", telemetry, WithoutGil())
      .def("kv_events_jsonl", kv_events_jsonl, WithoutGil())
      .def("configuration_json",
           [](const Run& run) { return study::to_json(config::resolved_document(run.scenario)); })
      .def("text", [](const Run& run) { return report::answer(run.prediction); })
      .def("html", [](const Run& run) { return report::answer_html(run.prediction); });
  module.def("predict", predict, WithoutGil());

  nb::class_<Answer>(module, "Answer")
      .def_ro("json", &Answer::json)
      .def_ro("text", &Answer::text)
      .def_ro("html", &Answer::html)
      .def_ro("interrupted", &Answer::interrupted);
  module.def("recommend", recommend, WithoutGil());
  module.def("capacity", capacity, WithoutGil());
  module.def("compare", compare, WithoutGil());
}

void define_ray_jobs(nb::module_& module) {
  module.attr("PARCEL_ROOT") = study::kParcelRoot;
  module.def("pack_job", [](std::string_view job) {
    study::Parcel parcel = study::pack_job(job);
    return std::pair(std::move(parcel.job), std::move(parcel.files));
  });
  module.def("lost_job", study::lost_job);
  nb::class_<study::Planner>(module, "Planner")
      .def(nb::init<Text>())
      .def(
          "serve_job",
          [](study::Planner& planner, std::string_view job) {
            return study::serve_job(job, planner, run_signal_handlers());
          },
          WithoutGil());
}

}  // namespace
}  // namespace servecast

NB_MODULE(_core, module) {
  module.attr("VERSION") = SERVECAST_VERSION;
  servecast::define_errors(module);
  servecast::define_studies(module);
  servecast::define_ray_jobs(module);
}
