#include "workflows/lab/setup.hpp"

#include <algorithm>
#include <array>

#include "base/secrets.hpp"
#include "base/text.hpp"
#include "base/transformed.hpp"
#include "workflows/lab/command_run.hpp"
#include "workflows/lab/toml_tree.hpp"

namespace collsight::lab {
namespace {

constexpr int kMostRepeats = 1'000'000;
/// The socket probe's own limits.
constexpr int kLongestDelayUs = 60'000'000;
constexpr Bytes kLargestDelayedCall = (Bytes{1} << 31U) - 1;
constexpr double kSecondsInAWeek = 604'800;
/// Linux keeps this much of a thread's name.
constexpr std::size_t kLongestThreadName = 15;

/// Gives an error from `parse` the node's place.
template <class Parse>
auto parsed(const TomlNode& node, Parse parse) {
  const std::string& text = node.scalar();
  try {
    return parse(text);
  } catch (const Error& error) {
    throw node.error(error.what());
  }
}

void read_collective(Setup& setup, const TomlNode& node) {
  constexpr std::array kChecked{Collective::all_reduce, Collective::all_gather, Collective::reduce_scatter,
                                Collective::all_to_all};
  setup.collective = from_name<Collective>(node.text()).value_or(Collective::unknown);
  if (std::ranges::count(kChecked, setup.collective) == 0)
    throw node.error("expected all_reduce, all_gather, reduce_scatter or all_to_all");
}

void read_sizes(Setup& setup, const TomlNode& node) {
  setup.sizes = transformed(node.items(), [](const TomlNode& item) { return parsed(item, parse_bytes); });
  if (setup.sizes.empty()) throw node.error("expected a size, such as \"64M\", or a list of them");
  if (std::ranges::adjacent_find(setup.sizes, std::greater_equal{}) != setup.sizes.end())
    throw node.error("each size must be larger than the one before");
}

void read_command(Setup& setup, const TomlNode& node) {
  setup.workload = LabWorkload::command;
  setup.command = transformed(node.items(), &TomlNode::scalar);
  if (node.kind != TomlNode::ValueType::list) setup.command = {"/bin/sh", "-c", node.text()};
  if (setup.command.empty() || node.items().front().value.empty()) throw node.error("it is empty");
}

void read_metrics(Setup& setup, const TomlNode& node) {
  for (const TomlNode& entry : node.entries()) {
    parsed(entry, [](const std::string& pattern) { read_metric(pattern, "/dev/null"); });
    setup.metrics[entry.key] = entry.text();
    setup.places[entry.key] = entry.place;
  }
}

void read_faults(Setup& setup, const TomlNode& node) {
  setup.faults.clear();
  for (const TomlNode& item : node.items()) {
    if (item.text() == "none") continue;
    const bench::FaultKind kind = setup.faults.emplace_back(parsed(item, bench::parse_fault)).kind;
    if (kind == bench::FaultKind::slow_link) throw item.error("slow a link with delay_us and delay_rank");
    if (kind == bench::FaultKind::starved_proxy)
      throw item.error("starve a proxy with pin_threads, pin_cpus, busy and pin_rank");
  }
}

void read_pin_threads(Setup& setup, const TomlNode& node) {
  setup.pin_threads = transformed(node.items(), &TomlNode::text);
  for (const TomlNode& item : node.items()) {
    if (item.text().size() > kLongestThreadName)
      throw item.error(fmt::format("Linux keeps only {} bytes of a thread's name", kLongestThreadName));
  }
}

void read_min_bytes(Setup& setup, const TomlNode& node) {
  setup.delay_min_bytes = parsed(node, parse_bytes);
  if (setup.delay_min_bytes > kLargestDelayedCall) throw node.error("no call moves 2 GiB or more");
}

void read_delay_calls(Setup& setup, const TomlNode& node) {
  setup.delay_calls = node.choice({"both", "send", "recv"}) == 0 ? "both" : lowered(node.text());
}

void read_environment(Setup& setup, const TomlNode& node) {
  for (const TomlNode& entry : node.entries()) apply_variable(setup, entry);
}

template <auto Member, int Least, int Most>
void read_whole(Setup& setup, const TomlNode& node) {
  setup.*Member = node.whole(Least, Most);
}

template <auto Member, int LeastMs>
void read_seconds(Setup& setup, const TomlNode& node) {
  setup.*Member = from_seconds(node.real(LeastMs / 1e3, kSecondsInAWeek));
}

struct SetupKey {
  std::string_view name;
  void (*read)(Setup&, const TomlNode&);
};

constexpr auto kSetupKeys = std::to_array<SetupKey>({
    {"workload",
     [](Setup& setup, const TomlNode& node) {
       setup.workload = static_cast<LabWorkload>(node.choice({"loop", "sweep", "command"}));
     }},
    {"ranks", read_whole<&Setup::ranks, 2, kMostRanks>},
    {"collective", read_collective},
    {"size", read_sizes},
    {"iterations", read_whole<&Setup::iterations, 1, kMostRepeats>},
    {"warmups", read_whole<&Setup::warmups, 1, kMostRepeats>},
    {"cycles", read_whole<&Setup::cycles, 1, kMostCycles>},
    {"command", read_command},
    {"metrics", read_metrics},
    {"environment", read_environment},
    {"fresh",
     [](Setup& setup, const TomlNode& node) {
       setup.fresh_process = node.choice({"process", "communicator"}) == 0;
     }},
    {"timeout", read_seconds<&Setup::timeout, 100>},
    {"delay_us", read_whole<&Setup::delay_us, 0, kLongestDelayUs>},
    {"delay_min_bytes", read_min_bytes},
    {"delay_calls", read_delay_calls},
    {"delay_rank", read_whole<&Setup::delay_rank, 0, kMostRanks>},
    {"inject", read_faults},
    {"pin_threads", read_pin_threads},
    {"pin_cpus", read_whole<&Setup::pin_cpus, 0, 1024>},
    {"busy", read_whole<&Setup::busy, 0, 64>},
    {"pin_rank", read_whole<&Setup::pin_rank, 0, kMostRanks>},
    {"looks", read_whole<&Setup::looks, 0, 1000>},
    {"look_after", read_seconds<&Setup::look_after, 0>},
    {"look_every", read_seconds<&Setup::look_every, 10>},
    {"record", [](Setup& setup, const TomlNode& node) { setup.record = node.flag(); }},
    {"range", [](Setup& setup, const TomlNode& node) { setup.range = node.text(); }},
});

}  // namespace

std::string Setup::place_of(const std::string& key) const {
  const auto found = places.find(key);
  return found == places.end() ? key : found->second + ": " + key;
}

std::string Setup::delay_spec() const {
  if (delay_us.value_or(0) == 0) return {};
  return fmt::format("us={},calls={},min-bytes={}{}", *delay_us, delay_calls, delay_min_bytes,
                     delay_rank ? fmt::format(",rank={}", *delay_rank) : "");
}

std::vector<std::string> setup_keys() {
  return transformed(kSetupKeys, [](const SetupKey& key) { return std::string(key.name); });
}

bool apply_key(Setup& setup, const TomlNode& entry) {
  const auto* key = std::ranges::find(kSetupKeys, entry.key, &SetupKey::name);
  if (key == kSetupKeys.end()) return false;
  key->read(setup, entry);
  setup.places[entry.key] = entry.place;
  return true;
}

void apply_variable(Setup& setup, const TomlNode& entry) {
  if (!is_identifier(entry.key)) throw entry.error("a variable's name has only letters, digits and _");
  if (entry.key.starts_with("NCCL_") && suggests_secret(entry.key))
    throw entry.error(
        "a study is stored with its results, and this looks like a secret; export it, and list its name in "
        "keep");
  const bool is_flag = entry.kind == TomlNode::ValueType::flag;
  if (is_flag && entry.flag()) throw entry.error("write 1, or \"true\" in quotes; false removes a variable");
  setup.environment[entry.key] = is_flag ? std::nullopt : std::optional(entry.scalar());
}

void validate(const Setup& setup) {
  const auto refuse_if = [&setup](bool wrong, const std::string& key, std::string_view cause) {
    if (wrong) throw Error("{}: {}", setup.place_of(key), cause);
  };
  const bool own = setup.workload == LabWorkload::command;
  refuse_if(own && setup.command.empty(), "workload", "it needs a command");
  refuse_if(own && !setup.faults.empty(), "inject", "faults cannot be put into a command");
  refuse_if(setup.workload == LabWorkload::loop && setup.sizes.size() > 1, "size",
            "a loop has one size; make it a factor, or set workload = \"sweep\"");
  refuse_if(setup.pin_cpus > 0 && setup.pin_threads.empty(), "pin_cpus", "it needs pin_threads");
  refuse_if(setup.busy > 0 && setup.pin_cpus == 0, "busy", "it needs pin_cpus");
}

}  // namespace collsight::lab
