#include "workflows/bench/flags.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <utility>

#include "base/error.hpp"
#include "base/text.hpp"
#include "workflows/bench/feasibility.hpp"
#include "workflows/bench/nccl_tests_variables.hpp"

namespace collsight::measure {
namespace {

constexpr std::array kBenchmarked{
    Collective::all_reduce, Collective::all_gather, Collective::reduce_scatter, Collective::broadcast,
    Collective::reduce,     Collective::all_to_all, Collective::all_to_all_v,   Collective::gather,
    Collective::scatter,    Collective::send_recv,  Collective::hypercube};
constexpr std::string_view kProgramEnding = "_perf";
/// Every rank holds the list of series, and a sample's calls are counted in an `int`.
constexpr double kMostSeries = 2e6;
constexpr double kMostCallsInASample = 1e9;
/// Each takes two CUDA events, and every rank gets all ranks' times.
constexpr int kMostSingleCalls = 100000;
/// Enough for a 95th percentile that is not one of the few slowest.
constexpr int kCallsForTheTail = 200;

std::vector<Bytes> sizes_from(const Flags& flags) {
  if (flags.smallest > flags.largest) {
    throw Error("-b, --minbytes is {} and -e, --maxbytes only {}; each is 32M unless you set it",
                show_bytes(flags.smallest), show_bytes(flags.largest));
  }
  if (flags.factor > 1 ? flags.smallest == 0 : flags.step == 0)
    throw Error("the sizes would never grow; raise {}",
                flags.factor > 1 ? "-b, --minbytes" : "-i, --stepbytes");
  const auto factor = static_cast<Bytes>(flags.factor);
  std::vector<Bytes> sizes{flags.smallest};
  while (factor > 1 ? sizes.back() <= flags.largest / factor : flags.largest - sizes.back() >= flags.step) {
    sizes.push_back(factor > 1 ? sizes.back() * factor : sizes.back() + flags.step);
    if (static_cast<double>(sizes.size()) > kMostSeries)
      throw Error("more than {:.0f} sizes; raise -i, --stepbytes or use -f, --stepfactor", kMostSeries);
  }
  return sizes;
}

/// nccl-tests runs on without these, and so must the scripts that pass them.
void put_aside(Flags& flags, std::vector<BenchNote>& notes) {
  using enum BenchNote::Code;
  const auto drop = [&notes](bool unfit, int& flag, BenchNote::Code why) {
    if (unfit && std::exchange(flag, 0) != 0) notes.push_back({why});
  };
  const bool graph = flags.graph_launches > 0;
  drop(graph, flags.per_iteration, graph_has_no_single_iterations);
  drop(graph && flags.blocking == 3, flags.blocking, graph_cannot_wait);
  drop(flags.per_iteration == 0, flags.skipped_iterations, skip_without_single_iterations);
  drop(flags.skipped_iterations >= flags.iterations.value_or(bench::kUsualIterations),
       flags.skipped_iterations, skip_of_all_iterations);
}

bench::Method method_from(const Flags& flags) {
  const bool fixed = !flags.precision && (flags.iterations || flags.as_nccl_tests);
  const int iterations = flags.iterations.value_or(bench::kUsualIterations);
  if (static_cast<double>(iterations) * flags.grouped * std::max(flags.graph_launches, 1) >
      kMostCallsInASample)
    throw Error("-n, -m and -G together ask for more than {:.0f} calls in a sample", kMostCallsInASample);
  if ((flags.timing != Timing::host || flags.per_iteration != 0) && iterations > kMostSingleCalls)
    throw Error("-n {}: at most {} iterations can be timed one by one", iterations, kMostSingleCalls);
  if (flags.cpu_time != 0 && flags.timing != Timing::host)
    throw Error("-C, --report_cputime needs --timing host");
  bench::Method method{
      .timing = flags.timing,
      .blocking = static_cast<bench::Blocking>(flags.blocking),
      .over_ranks = static_cast<bench::OverRanks>(flags.average),
      .warm_ups = flags.warm_ups,
      .iterations = fixed ? iterations : flags.iterations.value_or(0),
      .grouped = flags.grouped,
      .graph_launches = flags.graph_launches,
      .series_time = from_seconds(flags.series_time_s),
      .dispatch = flags.dispatch,
      .checks = flags.checks,
      .unalign = flags.unalign,
      .memory = static_cast<bench::Memory>(static_cast<int>(bench::Memory::library) + flags.registration)};
  method.precision = fixed ? 0 : flags.precision.value_or(method.precision);
  if (fixed) method.fewest_samples = method.most_samples = flags.timing == Timing::host ? 1 : iterations;
  if (!fixed && !flags.as_nccl_tests && flags.graph_launches == 0) method.single_calls = kCallsForTheTail;
  if (flags.per_iteration != 0) method.single_calls = std::max(method.single_calls, iterations);
  return method;
}

Request placed(const Flags& flags) {
  const bool launched = launch::outer_launcher().has_value();
  const int held = flags.threads.value_or(1) * flags.gpus.value_or(1);
  launch::Wishes wishes = flags.wishes;
  if (!launched && (flags.threads || flags.gpus) && wishes.ranks.value_or(held) != held)
    throw Error("--ranks {}, but -t and -g make {}; give only one of them", *wishes.ranks, held);
  if (!launched && !wishes.ranks && (flags.threads || flags.gpus || flags.as_nccl_tests)) wishes.ranks = held;
  Request request{.placement = launch::place_ranks(wishes), .ranks_per_process = launched ? held : 1};
  if (request.ranks_per_process > 1 &&
      (request.placement.backend == launch::BackendKind::mpi || request.placement.sharing))
    throw Error(
        "-t and -g: a launcher's process can hold {} ranks only with a GPU for each; start more processes",
        held);
  if (flags.timeout_s > 0) request.timeout = std::chrono::seconds{*flags.timeout_s};
  if (flags.timeout_s == 0 || (!flags.timeout_s && flags.as_nccl_tests)) request.timeout.reset();
  request.choices = !flags.as_nccl_tests && flags.cycles != 0;
  request.plan.faults = flags.faults;
  return request;
}

/// What nccl-tests sets in its communicators' configuration.
void configure_nccl(const Flags& flags, Request& request) {
  const auto unless_set = [&request](const char* name, int since_minor, int value) {
    if (has_nccl(request.placement, since_minor) && launch::variable(name).empty())
      request.variables[name] = std::to_string(value);
  };
  unless_set("NCCL_NVLINK_UTIL_CENTRIC_SCHED_ENABLE", 28, 1);
  if (flags.collectives == std::vector{Collective::send_recv}) unless_set("NCCL_P2P_MAX_PEERS", 30, 2);
  if (!flags.cta_policy) return;
  const int needed = *flags.cta_policy > 1 ? 28 : 27;
  if (!has_nccl(request.placement, needed))
    throw Error("-x, --cta_policy {} needs NCCL 2.{}", *flags.cta_policy, needed);
  unless_set("NCCL_CTA_POLICY", needed, *flags.cta_policy);
}

bench::SweepSpec stage_from(const Flags& flags, const Request& request, const std::vector<int>& colours) {
  bench::SweepSpec stage{.collectives = flags.collectives,
                         .sizes = sizes_from(flags),
                         .types = {},
                         .reductions = {},
                         .roots = flags.root ? std::vector{*flags.root} : std::vector<int>{},
                         .in_place = true,
                         .cycles = flags.cycles,
                         .as_nccl_tests = true,
                         .groups = groups_by_colour(colours),
                         .method = method_from(flags)};
  for (int code = 0; code <= static_cast<int>(DataType::float8_e5m2); ++code) {
    const auto type = static_cast<DataType>(code);
    if (flags.type ? type == flags.type : !obstacle_to(type, request.placement)) stage.types.push_back(type);
  }
  for (int code = 0; code <= static_cast<int>(Reduction::mulsum); ++code) {
    const auto reduction = static_cast<Reduction>(code);
    if (reduction == flags.reduction.value_or(reduction)) stage.reductions.push_back(reduction);
  }
  if (stage.collectives.empty()) {
    stage.collectives.assign(kBenchmarked.begin(), kBenchmarked.end());
    const auto is_cube = [](const std::vector<int>& group) { return std::has_single_bit(group.size()); };
    if (!std::ranges::all_of(groups_of(stage, request.ranks()), is_cube))
      std::erase(stage.collectives, Collective::hypercube);
  }
  if (std::ranges::count(stage.collectives, Collective::all_to_all_v) > 0)
    stage.traffic = requested_traffic();

  double series = 2.0 * std::max(flags.cycles, 1) * (flags.root ? 1 : request.ranks());
  for (const std::size_t count :
       {stage.collectives.size(), stage.sizes.size(), stage.types.size(), stage.reductions.size()})
    series *= static_cast<double>(count);
  if (series > kMostSeries)
    throw Error("more than {:.0f} series; ask for fewer sizes, or for -N 0 to run on and on", kMostSeries);
  return stage;
}

}  // namespace

Benchmark plan_benchmark(Flags flags) {
  Benchmark benchmark{.least_gbps = requested_least_bandwidth()};
  put_aside(flags, benchmark.notes);
  Request& request = benchmark.request = placed(flags);
  choose_devices(request);
  configure_nccl(flags, request);
  benchmark.colours = requested_colours(request.placement.ranks, request.ranks_per_process);
  request.plan.stages = {stage_from(flags, request, benchmark.colours)};
  require_memory(buffer_size(benchmark.stage()), request.placement, "-e, --maxbytes");
  require_possible(request);
  if (flags.timing == Timing::kernel && request.placement.backend == launch::BackendKind::mpi) {
    benchmark.notes.push_back({BenchNote::Code::mpi_has_no_kernels});
    flags.timing = Timing::events;
  }
  benchmark.flags = std::move(flags);
  return benchmark;
}

std::span<const Collective> benchmarked_collectives() { return kBenchmarked; }

std::string program_of(Collective collective) {
  std::string program(name(collective));
  if (collective == Collective::all_to_all || collective == Collective::all_to_all_v ||
      collective == Collective::send_recv)
    std::erase(program, '_');
  return program.append(kProgramEnding);
}

std::vector<Collective> parse_benchmarked(std::string_view text) {
  std::vector<Collective> collectives;
  if (text == "all") return collectives;
  for (const std::string_view word : split(text, ',')) {
    const std::optional<Collective> collective =
        from_name<Collective>(word.substr(0, word.find(kProgramEnding)));
    if (!collective || std::ranges::count(kBenchmarked, *collective) == 0) {
      std::vector<std::string> names;
      for (const Collective known : kBenchmarked) names.emplace_back(name(known));
      throw Error("cannot benchmark \"{}\"; expected {} or all", word, joined(names, ", "));
    }
    if (std::ranges::count(collectives, *collective) == 0) collectives.push_back(*collective);
  }
  return collectives;
}

}  // namespace collsight::measure
