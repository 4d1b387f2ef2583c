#include "probes/nccl/session.hpp"

#include <pthread.h>
#include <unistd.h>

#include <array>
#include <charconv>
#include <memory>
#include <mutex>

#include "probes/nccl/communicator_set.hpp"
#include "probes/nccl/detail.hpp"
#include "probes/nccl/identity.hpp"
#include "probes/nccl/next_plugin.hpp"
#include "probes/writer/environment.hpp"
#include "probes/writer/warning.hpp"
#include "probes/writer/writer.hpp"

namespace collsight::nccl {
namespace {

/// Every rank of a job asks the same file server.
constexpr std::chrono::milliseconds kLevelPollPeriod{500};
constexpr std::uint64_t kSparsestSample = 1'000'000;

struct PluginState {
  /// Held through `init` and `finalize`. The background thread never takes it, so `close` can wait for it.
  std::mutex mutex;
  bool recording = false;
  std::shared_ptr<CommunicatorSet> communicator_set;
  std::unique_ptr<NextPlugin> next;
  stamps::Stampers stampers;
};

/// Never destroyed: NCCL's threads outlive `exit`. A forked child leaves its parent's behind.
PluginState*& this_process() {
  static PluginState* process = [] {
    ::pthread_atfork(nullptr, nullptr, [] {
      next_plugin = nullptr;
      this_process() = new PluginState;
    });
    return new PluginState;
  }();
  return process;
}

void begin_session(PluginState& process, const InitArguments& told) {
  format::Fields fields{{"profiler_interface", std::to_string(told.version)}};
  if (std::string version = nccl_version(told.mask); !version.empty()) fields["nccl_version"] = version;
  process.recording = record::open("nccl", fields);
  detail.pid = ::getpid();
  detail.unseen_captures = 0;
  detail.sample =
      static_cast<std::uint32_t>(record::number_variable("COLLSIGHT_SAMPLE", 1, 1, kSparsestSample));
  process.communicator_set =
      std::make_shared<CommunicatorSet>(process.recording, record::requested_level(), process.stampers);
  if (const std::string digest = process.recording ? tuner_digest() : ""; !digest.empty()) {
    record::state_fact({{"kind", "tuner"}, {"digest", digest}}, record::Holds::until_retracted);
  }

  if (const std::string name = record::variable("COLLSIGHT_NEXT_PROFILER"); !name.empty()) {
    process.next = NextPlugin::load(name, told.version);
    next_plugin = process.next.get();
  }
}

void start_periodic_tasks(const std::shared_ptr<CommunicatorSet>& communicator_set) {
  record::poll_level(kLevelPollPeriod, std::bind_front(&CommunicatorSet::subscribe, communicator_set));
  record::repeat(sampler::kPeriod, [communicator_set, sampler = std::make_shared<sampler::Sampler>()] {
    sampler->run(communicator_set->members(), detail.level);
    communicator_set->subscribe();
  });
}

void end_session(PluginState& process) {
  process.stampers.stop();
  if (process.recording) record::close();
  process.communicator_set.reset();
  next_plugin = nullptr;
  process.next.reset();
}

void state_communicator(RecordedComm& comm) {
  std::array<char, 16> digits{};
  char* end = std::to_chars(digits.data(), digits.data() + digits.size(), comm.told.id, 16).ptr;
  comm.fact["id"] = std::string(digits.data(), end);
  comm.fact["rank"] = std::to_string(comm.told.rank);
  if (comm.told.ranks > 0) comm.fact["ranks"] = std::to_string(comm.told.ranks);
  if (comm.told.nodes > 0) comm.fact["nodes"] = std::to_string(comm.told.nodes);
  if (!comm.name.empty()) comm.fact["name"] = comm.name;
  comm.fact_id = record::state_fact(comm.fact, record::Holds::until_retracted);
}

/// NCCL's own text may not outlive the call.
void keep_name(RecordedComm& comm, const char* name) {
  comm.name = name != nullptr ? name : "";
  comm.told.name = name != nullptr ? comm.name.c_str() : nullptr;
}

}  // namespace

Context begin_communicator(const InitArguments& told) {
  PluginState& process = *this_process();
  const std::scoped_lock lock(process.mutex);
  if (stands_down(told.mask)) return {};
  const Context context = add_communicator();
  RecordedComm* comm = find_communicator(context);
  if (comm == nullptr) {
    record::warn_once("communicators", "more than " + std::to_string(kMostCommunicators) +
                                           " communicators are alive; the newest are not recorded");
    return {};
  }
  const bool first = process.communicator_set == nullptr;
  if (first) begin_session(process, told);
  comm->told = told;
  keep_name(*comm, told.name);
  process.communicator_set->add(*comm, process.next.get());
  if (told.version >= 4) state_communicator(*comm);
  process.communicator_set->subscribe();
  if (first && process.recording) start_periodic_tasks(process.communicator_set);
  return context;
}

void introduce_late(Context context, std::uint64_t id, const char* name, int rank) {
  RecordedComm* comm = find_communicator(context);
  if (comm == nullptr || comm->used.load(kRelaxed)) return;
  comm->told.id = id;
  comm->told.rank = rank;
  keep_name(*comm, name);
  state_communicator(*comm);
}

void end_communicator(Context context) {
  PluginState& process = *this_process();
  const std::scoped_lock lock(process.mutex);
  RecordedComm* comm = find_communicator(context);
  if (comm == nullptr || process.communicator_set == nullptr || !process.communicator_set->holds(*comm))
    return;
  process.stampers.drain();
  if (process.next) process.next->finalize(*comm);
  const bool last = process.communicator_set->remove(*comm);
  if (comm->fact_id != 0) {
    record::state_fact({{"kind", "comm_end"}, {"number", std::to_string(context.number)}},
                       record::Holds::now);
    record::retract_fact(comm->fact_id);
  }
  comm->number = 0;
  if (last) end_session(process);
}

}  // namespace collsight::nccl
