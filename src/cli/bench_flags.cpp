#include "cli/bench_flags.hpp"

#include <algorithm>
#include <climits>

#include "base/error.hpp"
#include "base/text.hpp"

namespace collsight::cli {
namespace {

constexpr double kMostRepeats = 1e8;
constexpr double kMostRanksInAProcess = 256;

/// The option's target is empty for "all".
template <class Named>
Option one_or_all(Options& options, const char* names, std::optional<Named>& target, const char* choices,
                  const char* usual) {
  const auto parse = [choices](const std::string& text) {
    const std::optional<Named> value = from_name<Named>(text);
    if (value || text == "all") return value;
    throw Error("unknown value \"{}\"; expected {} or all", text, choices);
  };
  return options.value(names, target, parse, fmt::format("{} or all (default: {})", choices, usual));
}

std::optional<int> root_in(const std::string& text) {
  if (text == "all" || text == "-1") return std::nullopt;
  if (const std::optional<int> rank = to_number<int>(text)) return rank;
  throw Error("\"{}\" is neither a rank nor all", text);
}

void declare_what_to_call(Options& options, measure::Flags& flags) {
  const auto size = [&options](const char* names, Bytes& target, const char* help) {
    options.value(names, target, parse_bytes, help).value_name("SIZE");
  };
  size("-b,--minbytes", flags.smallest, "The first size (default: 32M)");
  size("-e,--maxbytes", flags.largest, "The last size (default: 32M)");
  size("-i,--stepbytes", flags.step, "From one size to the next (default: 1M)");
  options.number("-f,--stepfactor", flags.factor, "Above 1, multiply the size instead")
      .between(0, kMostRepeats);

  constexpr const char* kTypes =
      "int8, uint8, int32, uint32, int64, uint64, half, float, double, bfloat16, f8e4m3, f8e5m2";
  one_or_all(options, "-d,--datatype", flags.type, kTypes, "float").value_name("TYPE");
  one_or_all(options, "-o,--op", flags.reduction, "sum, prod, max, min, avg, mulsum", "sum").value_name("OP");
  options.value("-r,--root", flags.root, root_in, "A rank, or all (default: 0)").value_name("RANK");
  options.number("-t,--nthreads", flags.threads, "Times -g: the ranks, or under a launcher each process's")
      .between(1, kMostRanksInAProcess);
  options.number("-g,--ngpus", flags.gpus, "See -t").between(1, kMostRanksInAProcess);
}

void declare_how_to_call(Options& options, measure::Flags& flags) {
  const auto count = [&options](const char* names, auto& target, double least, double most,
                                const char* help) {
    return options.number(names, target, help).between(least, most);
  };
  count("-n,--iters", flags.iterations, 1, kMostRepeats,
        "Time one batch of this many; with --precision, as many batches as it needs");
  count("-w,--warmup_iters", flags.warm_ups, 0, kMostRepeats, "Untimed iterations first");
  count("-m,--agg_iters", flags.grouped, 1, 1e5, "Calls grouped in an iteration");
  count("-N,--run_cycles", flags.cycles, 0, kMostRepeats, "Go through the sizes this often; 0 is for ever");
  count("-a,--average", flags.average, 0, 3, "Whose time: 0 rank 0's, 1 the mean, 2 the least, 3 the most");
  count("-c,--check", flags.checks, 0, kMostRepeats, "Check the results this often");
  count("-z,--blocking", flags.blocking, 0, 3,
        "After each iteration: 0 go on, 1 wait and barrier, 2 wait, 3 wait and untimed barrier");
  count("-G,--cudagraph", flags.graph_launches, 0, kMostRepeats,
        "Capture a batch as a graph, and replay it this often");
  count("-R,--local_register", flags.registration, 0, 2,
        "Register the buffers: 1 locally, 2 as symmetric windows");
  count("-x,--cta_policy", flags.cta_policy, 0, 2, "NCCL's CTA policy: 0 default, 1 efficiency, 2 zero");
  count("-u,--unalign", flags.unalign, 0, kMostRepeats, "Begin this many elements into the buffers");
  count("-T,--timeout", flags.timeout_s, 0, INT_MAX,
        "Give up after this long with no rank moving; 0 never (default: 300)")
      .value_name("SECONDS");
  count("-p,--parallel_init", flags.parallel_init, 0, 1, "No effect: ranks always connect in parallel");
  count("-C,--report_cputime", flags.cpu_time, 0, 1, "1: give the host's time in a call");
  count("-S,--report_timestamps", flags.timestamps, 0, 1, "1: end nccl-tests' rows with the time of day");
  count("-I,--per_iter_timing", flags.per_iteration, 0, 1, "1: also time -n iterations one by one");
  count("-K,--per_iter_skip", flags.skipped_iterations, 0, kMostRepeats, "Leave out the first of those");
}

void declare_unsupported(Options& options) {
  const auto only = [&options](const char* names, const char* usual, const char* why) {
    const auto refuse = [usual, why](const std::string& text) {
      if (text != usual) throw Error("{} is not supported: {}", text, why);
    };
    options.parsed(names, refuse, fmt::format("Only {}: {}", usual, why)).value_name("N");
  };
  only("-D,--device_implementation", "0", "collsight has no device kernels of its own");
  only("-V,--device_cta_count", "16", "it belongs to -D");
  only("-y,--stream_null", "0", "each rank has a stream of its own");
  only("-M,--memory", "0", "there is no report of the GPU's memory");
}

double precision_in(const std::string& text) {
  const bool marked = text.ends_with('%');
  const std::optional<double> percent =
      to_number<double>(std::string_view(text).substr(0, text.size() - (marked ? 1 : 0)));
  // A bare 0.02 may mean 2%.
  if (percent && *percent >= (marked ? 0.01 : 1) && *percent <= 100) return *percent / 100;
  throw Error("cannot read \"{}\"; write a percentage from 0.01% to 100%, such as 2%", text);
}

}  // namespace

void declare_nccl_tests_flags(Options& options, measure::Flags& flags) {
  declare_what_to_call(options, flags);
  declare_how_to_call(options, flags);
  declare_unsupported(options);
}

void declare_sampling_flags(Options& options, measure::Flags& flags) {
  const auto timing = [](const std::string& text) { return from_name<Timing>(text).value_or(Timing::host); };
  const auto fault = [&flags](const std::string& text) { flags.faults.push_back(bench::parse_fault(text)); };
  options
      .value("--precision", flags.precision, precision_in,
             "Sample until the median is known this well (default without -n: 2%)")
      .value_name("PERCENT");
  options.number("--series-time", flags.series_time_s, "Or until a series has taken this long")
      .value_name("SECONDS")
      .between(0.001, 86400);
  options
      .value("--timing", flags.timing, timing,
             "Time batches on the host, single calls by CUDA events, or their kernels (default: host)")
      .one_of({"host", "events", "kernel"});
  options.flag("--dispatch", flags.dispatch,
               "Measure what a synchronised call costs the host beyond the device's time");
  options.parsed("--inject", fault, fmt::format("Cause a fault: {}", bench::kFaultForms)).value_name("FAULT");
}

std::vector<const char*> as_bench_if_linked(std::vector<const char*> arguments) {
  if (arguments.empty()) return arguments;
  const std::string_view path = arguments.front();
  const std::string_view program = path.substr(path.rfind('/') + 1);
  // nccl-tests' build can add a suffix, as in all_reduce_perf_mpi.
  const auto is_called = [program](Collective one) { return program.starts_with(measure::program_of(one)); };
  if (std::ranges::any_of(measure::benchmarked_collectives(), is_called))
    arguments.insert(arguments.begin() + 1, {"bench", program.data(), "--nccl-tests"});
  return arguments;
}

}  // namespace collsight::cli
