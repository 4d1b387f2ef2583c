#include "cli/bench_tables.hpp"

#include <algorithm>
#include <cstdio>
#include <utility>

#include "base/files.hpp"
#include "cli/word_lists.hpp"
#include "launch/interrupt.hpp"
#include "output/json/commands.hpp"
#include "output/text/bench.hpp"
#include "output/text/cost_tables.hpp"

namespace collsight::cli {
namespace {

/// What msmodeling's collector does.
constexpr int kTableWarmUps = 20;
constexpr int kEventModeSamples = 100;
constexpr int kMostProfiledSamples = 1 << 30;

/// The options of bench that have no meaning for a table, and what to give instead.
constexpr auto kNotForTables = std::to_array<std::pair<std::string_view, std::string_view>>({
    {"--collectives", "use --ops"},
    {"--minbytes", "use --bytes-grid"},
    {"--stepbytes", "use --bytes-grid"},
    {"--stepfactor", "use --bytes-grid"},
    {"--datatype", "use --dtype"},
    {"--op", "a table's reductions are sums, and its collectives are --ops"},
    {"--root", "its collectives have none"},
    {"--run_cycles", "run it again"},
    {"--nccl-tests", "leave it out"},
    {"--output_file", "use --json"},
});

Collective parse_tabled(std::string_view word) {
  const std::optional<Collective> collective = from_name<Collective>(word);
  if (collective && std::ranges::count(kTabledCollectives, *collective) > 0) return *collective;
  throw Error(R"(no table holds "{}"; expected all_reduce, all_gather, reduce_scatter or all_to_all)",
              printable(word));
}

}  // namespace

void print_now(const std::string& text) {
  std::fputs(text.c_str(), stdout);
  if (std::fflush(stdout) != 0 && launch::interruption() == 0)
    throw Error("cannot write the output: {}", last_system_error());
}

void print_notes(const std::vector<measure::BenchNote>& notes) {
  for (const std::string& text : note_texts(notes))
    std::fprintf(stderr, "collsight: %s\n", printable(text).c_str());
}

void BenchTables::declare(Options& options) {
  options_ = options;
  first_own_ = options.uses().size();
  options.heading("Cost tables");
  declare_sweep(options);
  options.heading("Campaigns of cost tables");
  declare_campaign(options);
}

void BenchTables::declare_sweep(Options& options) {
  campaign::TableWishes& wishes = job_.wishes;
  const Option folder = options
                            .path("--database-path,--output-dir", wishes.folder,
                                  "Add the rows to a table for each collective here")
                            .value_name("DIR");
  options.path("--output-csv", wishes.file, "Add them to this table of one collective")
      .value_name("FILE")
      .excludes(folder);
  const auto list = [&options](const char* name, auto& target, auto parse, const char* help) {
    declare_list(options, name, target, parse, help).several_words();
  };
  list("--ops", wishes.collectives, parse_tabled, "Default: all_reduce,all_gather,reduce_scatter,all_to_all");
  list("--grid-shape", wishes.shape, parse_whole_word,
       "Such as 48,8,2, from the outermost (default: the hosts and their ranks)");
  list("--num-devices", wishes.devices, parse_whole_word, "The sizes of group (default: all ranks)");
  list("--topology-tier", wishes.tiers, parse_whole_word,
       "The dimensions for groups to cross (default: what their first ranks do)");
  list("--bytes-grid", wishes.messages, parse_bytes,
       "message_bytes (default: powers of two from 1K to 512M)");
  list("--dtype", wishes.types, parse_dtype, "Default: torch.bfloat16");
  options.text("--bench-mode", mode_, "Pipelined kernels, or events around single calls (default: kernel)")
      .one_of({"kernel", "event"});
  options
      .text("--dispatch-overhead", overhead_,
            "Add it to each duration: measured, or from op,num_devices,overhead_us")
      .value_name("measure|FILE");
  options.flag("--resume", job_.resumes, "Leave out the rows that the tables have");
  const Option dry = options.flag("--dry-run", dry_run_, "Show the plan, and start nothing");
  options.flag("--do-run", do_run_, "No effect: msmodeling's collector needed it").excludes(dry);
  const Option profiles =
      options
          .path("--kernel-details", profiles_, "Take the times from Ascend's kernel_details.csv files here")
          .excludes(dry);
  options.number("--samples-per-size", samples_each_, "How many of their rows each size has")
      .between(1, kMostProfiledSamples)
      .needs(profiles);
}

void BenchTables::declare_campaign(Options& options) {
  const auto launcher = [this](const std::string& text) {
    using enum launch::LauncherKind;
    campaign_.launcher = text == "srun" ? srun : text == "mpirun" ? mpirun : torchrun;
  };
  const auto arguments = [this](const std::string& text) {
    for (const std::string_view word : split(text, ' ')) {
      if (!word.empty()) campaign_.launcher_arguments.emplace_back(word);
    }
  };
  const Option on =
      options.flag("--campaign", is_campaign_, "Measure every size of group, in rounds under a launcher");
  options.parsed("--launcher", launcher, "Default: none on one node; srun in a Slurm job; else torchrun")
      .one_of({"torchrun", "srun", "mpirun"})
      .needs(on);
  options.parsed("--launcher-args", arguments, "For the launcher, such as --launcher-args='--hostfile hosts'")
      .needs(on);
  options.number("--nnodes", campaign_.nodes, "Default: NNODES, the Slurm job's, or 1").needs(on);
  options.number("--nproc-per-node", campaign_.per_node, "Default: NPROC, this node's GPUs, or 16").needs(on);
  options.number("--node-rank", campaign_.node_rank, "For torchrun (default: NODE_RANK)").needs(on);
  options.text("--master-addr", campaign_.master_address, "For torchrun (default: MASTER_ADDR)")
      .value_name("HOST")
      .needs(on);
  options
      .number("--master-port", campaign_.master_port,
              "Rounds use the next ports (default: MASTER_PORT, or 29700)")
      .needs(on);
  options.flag("--quick", campaign_.quick, "Five sizes only, as with QUICK=1").needs(on);
}

bool BenchTables::wanted() const {
  const std::vector<OptionUse> uses = options_.value().uses();
  return std::ranges::any_of(std::span(uses).subspan(first_own_),
                             [](const OptionUse& use) { return !use.words.empty(); });
}

bool BenchTables::was_given(std::string_view name) const {
  return std::ranges::any_of(options_.value().uses(),
                             [name](const OptionUse& use) { return use.name == name && !use.words.empty(); });
}

void BenchTables::settle(const measure::Flags& flags) {
  for (const auto& [option, instead] : kNotForTables) {
    if (was_given(option))
      throw Error("{} does not go with the options for cost tables; {}", option, instead);
  }
  if (!mode_.empty() && was_given("--timing"))
    throw Error("--bench-mode and --timing say the same; give one");
  if (job_.resumes && !job_.wishes.writes()) throw Error("--resume needs --output-dir or --output-csv");
  if (was_given("--maxbytes")) job_.wishes.largest = flags.largest;
  job_.measures_overhead = overhead_ == "measure" || (overhead_.empty() && flags.dispatch);
  // Only rank 0 adds them, and the other hosts may not have the file.
  const std::optional<launch::Launcher> launcher = launch::outer_launcher();
  if (!overhead_.empty() && !job_.measures_overhead && (!launcher || launcher->rank == 0)) {
    job_.overheads = campaign::read_overheads(overhead_);
  }
}

int BenchTables::run(const measure::Flags& flags, bool json, const std::filesystem::path& samples) {
  json_ = json;
  job_.samples = samples;
  settle(flags);
  if (!samples.empty() && (is_campaign_ || !profiles_.empty())) {
    throw Error(
        "--output keeps the samples of one sweep; it goes with neither --campaign nor --kernel-details");
  }
  if (is_campaign_) return run_campaign(flags);
  if (profiles_.empty()) return run_sweep(flags);
  const campaign::Filled filled = campaign::import_profiles(job_, profiles_, samples_each_);
  if (!json_ && !filled.rows.empty()) print_now(filled_heading());
  for (const campaign::FilledRow& row : filled.rows) print_now(json_ ? "" : filled_row_text(row));
  return publish(filled, nullptr);
}

int BenchTables::run_sweep(measure::Flags flags) const {
  if (!was_given("--timing")) flags.timing = mode_ == "event" ? Timing::events : Timing::kernel;
  if (!was_given("--warmup_iters")) flags.warm_ups = kTableWarmUps;
  if (mode_ == "event" && !was_given("--blocking")) flags.blocking = static_cast<int>(bench::Blocking::wait);
  if (mode_ == "event" && !flags.precision && !flags.iterations) flags.iterations = kEventModeSamples;
  campaign::PlannedSweep sweep = campaign::plan_sweep(job_.wishes, flags);
  if (dry_run_) {
    if (job_.resumes) sweep.plan = campaign::without_known_rows(sweep.plan, job_.wishes);
    if (!sweep.request.placement.leads()) return kNoFinding;
    print_now(json_ ? cost_tables_json(&sweep.plan, nullptr) : table_plan_text(sweep.plan));
    print_notes(sweep.plan.notes);
    return kNoFinding;
  }
  std::string heading = table_plan_text(sweep.plan) + '\n' + filled_heading();
  const std::optional<campaign::Filled> filled =
      campaign::measure_tables(job_, sweep, [&](const campaign::FilledRow& row) {
        if (!json_) print_now(std::exchange(heading, "") + filled_row_text(row));
      });
  const int status = filled ? publish(*filled, &sweep.plan) : kNoFinding;
  launch::honour_interruption();
  return status;
}

int BenchTables::run_campaign(const measure::Flags& flags) {
  if (!profiles_.empty() || was_given("--ranks") || flags.threads || flags.gpus ||
      !job_.wishes.file.empty()) {
    throw Error(
        "a campaign takes --nnodes, --nproc-per-node and --output-dir, and none of --ranks, -t, -g, "
        "--output-csv and --kernel-details");
  }
  const std::vector<OptionUse> uses = options_.value().uses();
  for (std::size_t at = 0; at < uses.size(); ++at) {
    const std::string& name = uses[at].name;
    const bool passed = at < first_own_ ? name != "--json" && name != "--maxbytes"
                                        : name == "--bench-mode" || name == "--dispatch-overhead";
    if (passed) std::ranges::copy(uses[at].words, std::back_inserter(campaign_.passed_on));
  }
  campaign::Campaign campaign = campaign::plan_campaign(campaign_, job_.wishes, flags.wishes);
  const auto tell = [this](const std::string& text) {
    json_ ? void(std::fputs(text.c_str(), stderr)) : print_now(text);
  };
  if (!json_ || !dry_run_) tell(campaign_text(campaign) + (dry_run_ ? "" : "\n"));
  if (!dry_run_)
    campaign::run_campaign(campaign,
                           [&tell](const campaign::CampaignRound& round) { tell(round_text(round)); });
  if (json_) print_now(campaign_json(campaign));
  const bool failed = std::ranges::any_of(campaign.rounds, &campaign::CampaignRound::failed);
  if (failed)
    std::fputs("collsight: run the same command again to measure the rows that are missing\n", stderr);
  launch::honour_interruption();
  return failed ? kFinding : kNoFinding;
}

int BenchTables::publish(const campaign::Filled& filled, const campaign::TablePlan* plan) const {
  print_now(json_ ? cost_tables_json(plan, &filled) : filled_text(filled, job_.wishes));
  print_notes(filled.notes);
  print_notes(filled.failures);
  return filled.failures.empty() ? kNoFinding : kFinding;
}

}  // namespace collsight::cli
