#include "probes/nccl/sampler/sampler.hpp"

#include <algorithm>
#include <bit>
#include <utility>

#include "probes/writer/system_files.hpp"

namespace collsight::sampler {
namespace {

// In runs. Only `steps` is used to judge a proxy thread; the others only sample it rarely.
constexpr std::uint64_t kThreadsAtKernels = 5;
constexpr std::uint64_t kThreadsAtOps = 20;
/// Listing all of a process's threads costs a file each, and each InfiniBand counter a firmware command.
constexpr std::uint64_t kSlowReadings = 40;
constexpr std::uint64_t kWrites = format::kWritesPeriod / kPeriod;

/// In one such period: 2 MiB/s, which is more than a log and less than any storage.
constexpr std::uint64_t kLeastBulkBytes = 512 << 10;

std::string_view role_named(std::string_view name) {
  if (name.starts_with("NCCL Progress")) return "progress";
  if (name.starts_with("NCCL Sock")) return "socket_helper";
  return name.starts_with("NCCL Service") ? "service" : "";
}

/// A communicator of the one rank that a named thread can belong to, or 0. The names of service threads and
/// socket helpers end in their device's number.
std::uint32_t owner_of(std::string_view name, const std::vector<SampledMember>& members) {
  const auto device = role_named(name) == "progress"
                          ? std::nullopt
                          : record::number_in(record::pieces(name.substr(name.size() - 2), ' ').back());
  const SampledMember* owner = nullptr;
  for (const SampledMember& member : members) {
    if (device && member.device >= 0 && member.device != static_cast<int>(*device)) continue;
    if (owner != nullptr && owner->slot != member.slot) return 0;
    if (owner == nullptr) owner = &member;
  }
  return owner != nullptr ? owner->comm : 0;
}

}  // namespace

void Sampler::run(const std::vector<SampledMember>& members, format::Level level) {
  const std::uint64_t run = runs_++;
  const bool has_new_thread = watch_announced(members);
  if (has_new_thread) last_new_thread_ = run;
  // A progress thread starts its socket helpers at its first large message, so look again at doubling gaps.
  const std::uint64_t since_new_thread = run - last_new_thread_;
  if (since_new_thread % kSlowReadings == 0 ||
      (since_new_thread < kSlowReadings && std::has_single_bit(since_new_thread)))
    watch_named(members);

  const std::uint64_t every = level == format::Level::steps ? 1
                              : level > format::Level::ops  ? kThreadsAtKernels
                                                            : kThreadsAtOps;
  if (has_new_thread || run % every == 0) {
    sample_threads();
    if (format::Fields cgroup = read_cgroup(root_); !cgroup.empty() && cgroup != cgroup_) {
      cgroup_ = std::move(cgroup);
      record::state_fact(cgroup_, record::Holds::now);
    }
  }
  if (run % kWrites == 0) sample_writes();
  if (run % kSlowReadings == 0) read_hardware(members);
}

bool Sampler::watch_announced(const std::vector<SampledMember>& members) {
  bool met = false;
  const auto watch = [&](std::uint32_t id, const char* role, std::uint32_t comm) {
    if (id == 0 || ended_.contains(id)) return;
    Watched& thread = threads_[id];
    if (thread.announced && std::ranges::count(members, thread.comm, &SampledMember::comm) != 0) return;
    thread.announced = true;
    thread.role = role;
    thread.comm = comm;
    met = true;
  };
  for (const SampledMember& member : members) {
    watch(member.progress_thread, "progress", member.comm);
    watch(member.caller_thread, "caller", member.comm);
  }
  std::erase_if(ended_, [&](std::uint32_t id) {
    return std::ranges::none_of(members, [&](const SampledMember& member) {
      return member.progress_thread == id || member.caller_thread == id;
    });
  });
  return met;
}

void Sampler::watch_named(const std::vector<SampledMember>& members) {
  const std::vector<NamedThread> named = nccl_threads(root_);
  for (const auto& [id, name] : named) {
    const std::string_view role = role_named(name);
    if (role.empty()) continue;
    Watched& thread = threads_[id];
    if (thread.announced) continue;
    thread.role = role;
    if (thread.comm == 0) thread.comm = owner_of(name, members);
  }
  // NCCL has chosen its network before it makes a communicator, and keeps it.
  if (!transport_read_ &&
      std::ranges::any_of(members, [](const SampledMember& member) { return member.nodes > 1; })) {
    transport_read_ = true;
    if (format::Fields net = read_transport(root_, named); !net.empty())
      hardware_["net"].state(std::move(net));
  }
}

void Sampler::sample_threads() {
  for (auto entry = threads_.begin(); entry != threads_.end();) {
    auto& [id, thread] = *entry;
    const std::optional<ThreadReading> reading = read_thread(root_, id);
    if (!reading) {
      thread.fact.retract();
      if (thread.announced) ended_.insert(id);
      entry = threads_.erase(entry);
      continue;
    }
    format::Fields fact{
        {"kind", "thread"}, {"thread", std::to_string(id)}, {"name", reading->name}, {"role", thread.role}};
    if (!reading->allowed_cpus.empty()) fact["cpus"] = reading->allowed_cpus;
    if (thread.comm != 0) fact["comm"] = std::to_string(thread.comm);
    thread.fact.state(std::move(fact));
    record::append(reading->sample);
    ++entry;
  }
}

void Sampler::sample_writes() {
  const std::optional<std::uint64_t> now = read_bytes_written(root_);
  const std::optional<std::uint64_t> before = std::exchange(written_, now);
  if (now && before && *now >= *before + kLeastBulkBytes)
    record::append(format::BulkWriteRecord{*now - *before});
}

void Sampler::read_hardware(const std::vector<SampledMember>& members) {
  std::set<std::string> read;
  for (const SampledMember& member : members) {
    if (!member.pci.empty() && read.insert(member.pci).second) {
      hardware_[member.pci].state(read_gpu(member.gpu, member.pci));
    }
  }
  for (format::Fields& port : ports_.read()) {
    StandingFact& fact = hardware_[port["device"] + '/' + port["port"]];
    fact.state(std::move(port));
  }
}

}  // namespace collsight::sampler
