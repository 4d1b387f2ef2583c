// A run of `check` for the terminal.
#include <fmt/core.h>

#include "analysis/diagnose/speed/speed.hpp"
#include "base/text.hpp"
#include "output/text/commands.hpp"
#include "output/text/diagnosis.hpp"
#include "output/text/expected.hpp"
#include "output/text/phrases.hpp"

namespace collsight {
namespace {

std::string mpi_placement_text(const launch::Placement& placement) {
  const char* reason = placement.machine.hardware.empty() ? "no GPU found" : "GPUs not used";
  if (placement.one_of_many) {
    return fmt::format("{} Open MPI ranks under {} ({})", placement.ranks, name(placement.launcher->kind),
                       reason);
  }
  const std::string instead =
      placement.launcher ? fmt::format("; rank 0 started them, as {} cannot", name(placement.launcher->kind))
                         : "";
  return fmt::format("{} Open MPI ranks over TCP loopback ({}{})", placement.ranks, reason, instead);
}

std::string speed_table(const Measurements& measurements, std::span<const ExpectedSpeed> speeds) {
  if (measurements.series.empty()) return {};
  constexpr std::string_view kRow = "  {:<16}{:>9} {:<12}{:>14} {}\n";
  std::string table = fmt::format("  {:<16}{:>9}{:>38}\n", "", "latency", "peak bus bandwidth");
  for (const Highlight& best : highlights_of(measurements)) {
    const std::string bandwidth =
        best.bus_gbps >= 1e-3 ? show_gbps(best.bus_gbps) : fmt::format("{:.6f} GB/s", best.bus_gbps);
    const auto held = std::ranges::find(speeds, best.collective, &ExpectedSpeed::collective);
    const std::string against =
        held != speeds.end() && held->expected_gbps ? ", " + show_share_reached(*held) : "";
    table +=
        fmt::format(kRow, name(best.collective), show_time(from_us(best.latency_us)),
                    "at " + show_bytes(best.smallest), bandwidth, "at " + show_bytes(best.best) + against);
  }
  return table;
}

std::string data_text(const check::CheckResult& result, const Measurements& measurements) {
  if (measurements.series.empty()) return "nothing was measured";
  std::uint64_t wrong = 0;
  for (const Series& series : measurements.series) wrong += series.wrong.value_or(0);
  return fmt::format("{} series, {}{}", result.series,
                     wrong == 0 ? "data correct" : counted(wrong, "wrong element"),
                     result.passes > 1 ? fmt::format(", in {} passes", result.passes) : "");
}

}  // namespace

std::string placement_text(const launch::Placement& placement) {
  if (placement.backend == launch::BackendKind::mpi) return mpi_placement_text(placement);
  const std::string ranks =
      fmt::format("{} NCCL {} ranks{}", placement.ranks, placement.machine.nccl.version,
                  placement.launcher ? fmt::format(" under {}", name(placement.launcher->kind)) : "");
  const std::string& gpu = placement.machine.gpus.front().name;
  if (!placement.sharing) return fmt::format("{}, each on its own {}", ranks, gpu);
  if (placement.sharing == launch::Sharing::direct)
    return fmt::format("{}, as threads sharing one {} on NCCL's direct path", ranks, gpu);
  return fmt::format("{}, as {} sharing one {} over sockets", ranks, name(*placement.sharing), gpu);
}

std::string check_text(const check::CheckResult& result) {
  const Measurements& measurements = result.run.evidence.measurements.value();
  const std::optional<PairVerdict>& pairs = result.diagnosis.pairs;
  return fmt::format("{}\n{}: {}.\n{}{}\nReport: {}\n", verdict_text(result.diagnosis),
                     placement_text(result.placement), data_text(result, measurements),
                     speed_table(measurements, result.diagnosis.speeds),
                     pairs ? '\n' + pairs_text(*pairs) : "", printable(result.folder.report().string()));
}

}  // namespace collsight
