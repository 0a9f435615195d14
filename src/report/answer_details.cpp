#include "report/answer_details.h"

#include <fmt/format.h>

#include <array>

#include "report/answer_operators.h"
#include "report/figures.h"
#include "report/skipped_details.h"
#include "report/typical_passes.h"

namespace servecast::report {
namespace {

void add_section(Page& page, std::string_view title) {
  page.gap();
  page.headline(title);
}

void add_skipped(Page& page, std::string_view title, std::string_view reason) {
  page.gap();
  page.headline(fmt::format("{} not shown: {}.", title, reason), Page::Style::kPlain);
}

void add_totals(Page& page, const Prediction& prediction) {
  const Summary& summary = prediction.summary;
  add_section(page, "Totals");
  page.entry("Requests", fmt::format("{} arrived, {} completed, {} rejected, {} unfinished",
                                     grouped(summary.requests), grouped(summary.completed),
                                     grouped(summary.rejected), grouped(summary.unfinished)));
  page.entry("Tokens",
             fmt::format("{} in, {} of them reused; {} prefilled; {} out",
                         grouped(summary.input_tokens), grouped(summary.first_reused_tokens),
                         grouped(prediction.record.committed_prefill_tokens),
                         grouped(summary.output_tokens)));
  page.entry("Pre-emptions", grouped(summary.preemptions));
  page.entry("Simulation", time_span(prediction.wall_time_ms) + " of wall time");
}

void add_memory(Page& page, const Role& role) {
  const std::string title = fmt::format("Memory of one GPU ({})", role.name());
  if (!role.memory) {
    add_skipped(page, title, kNoMemoryEstimate);
    return;
  }
  const MemoryEstimate& memory = *role.memory;
  add_section(page, title);
  std::int64_t unused_bytes = memory.gpu_bytes;
  const auto add = [&](std::string_view name, std::int64_t bytes, std::string_view remark = {}) {
    unused_bytes -= bytes;
    if (bytes <= 0) return;
    const double share = static_cast<double>(bytes) / memory.gpu_bytes;
    page.row(name, std::array{byte_size(bytes), percent(share)}, remark);
  };
  add("Weights", memory.weights_bytes);
  add("Activations", memory.activations_bytes);
  add("Runtime", memory.runtime_overhead_bytes);
  add("Collectives", memory.comm_overhead_bytes);
  add("Reserved", memory.reserved_bytes + memory.cuda_graph_reserved_bytes);
  add("KV cache", memory.kv_bytes,
      fmt::format("one sequence of {} blocks of {} tokens, {}", grouped(memory.blocks),
                  memory.block_size, memory.kv_dtype));
  add("Unused", unused_bytes, "outside the memory fraction");
  page.row("Total", std::array{byte_size(memory.gpu_bytes)});
}

void add_time(Page& page, const Summary& summary) {
  add_section(page, "Latencies in full");
  const std::array<std::string, 5> titles = {"TTFT", "2nd token", "TPOT", "ITL", "End to end"};
  const std::array columns = {&summary.ttft_ms, &summary.ttst_ms, &summary.tpot_ms, &summary.itl_ms,
                              &summary.e2e_latency_ms};
  page.row("", titles, {}, Page::Style::kFaint);
  const auto add = [&](std::string_view name, auto statistic) {
    std::array<std::string, 5> cells;
    for (std::size_t i = 0; i < cells.size(); ++i) {
      const Distribution& ms = *columns.at(i);
      cells.at(i) = ms.count > 0 ? time_span(std::invoke(statistic, ms)) : "-";
    }
    page.row(name, cells);
  };
  add("min", &Distribution::min);
  for (std::size_t i = 0; i < kPercentiles.size(); ++i) {
    add(fmt::format("p{}", kPercentiles.at(i)),
        [i](const Distribution& ms) { return ms.percentiles.at(i); });
  }
  add("max", &Distribution::max);
  add("mean", &Distribution::mean);
  add("std", &Distribution::std);
}

void add_pass(Page& page, const TypicalPass& pass) {
  const std::string batch =
      pass.phase == "prefill"
          ? fmt::format("{} of one prompt, after {} in the cache", counted(pass.tokens, "token"),
                        grouped(pass.context_tokens))
          : fmt::format("{} of {} tokens each", counted(pass.tokens, "request"),
                        grouped(pass.context_tokens));
  add_section(page, fmt::format("A typical {} pass: {}", pass.phase, batch));
  for (const timing::PassTerm& term : pass.terms)
    page.row("", std::array{time_span(term.ms), percent(term.ms / pass.ms)}, term.name);
  page.row("Total", std::array{time_span(pass.ms)});
}

}  // namespace

void add_details(Page& page, const Prediction& prediction, const Details& details,
                 std::size_t most_operators) {
  if (details.summary) add_totals(page, prediction);
  if (details.memory) {
    for (const Role& role : prediction.setup.roles) add_memory(page, role);
  }
  if (details.time) {
    add_time(page, prediction.summary);
    for (const TypicalPass& pass : typical_passes(prediction)) add_pass(page, pass);
  }
  const OperatorLog* operators = prediction.operators.get();
  if (details.time && operators) add_operator_times(page, *operators, most_operators);
  if (details.energy && operators) add_operator_energy(page, *operators, most_operators);
  if (details.energy && !operators) add_skipped(page, "Energy", kNoEnergy);
  if (details.source && operators) add_operator_sources(page, *operators, most_operators);
  if (details.source && !operators) add_skipped(page, "Sources", kNoSources);
}

}  // namespace servecast::report
