#include "probes/nccl/communicator_set.hpp"

#include <algorithm>
#include <map>
#include <tuple>

#include "probes/nccl/detail.hpp"
#include "probes/nccl/identity.hpp"
#include "probes/writer/system_files.hpp"
#include "probes/writer/warning.hpp"

namespace collsight::nccl {
namespace {

using format::Level;

/// A progress thread shows itself as soon as it has work. A communicator within one node may have none, and
/// a split one may share its parent's.
constexpr int kMostSearches = 10;

}  // namespace

/// A rank is a GPU under one copy of NCCL, unless one communicator has several ranks there: those are
/// told apart by the threads that make their communicators. A rank keeps its slot from one recording to the
/// next.
int CommunicatorSet::slot_for(const RecordedComm& comm, int device) const {
  static auto& slots = *new std::map<std::tuple<const int*, int, int>, int>;
  thread_local int place_on_gpu = 0;
  const auto slot = [&] {
    return slots.try_emplace({comm.told.mask, device, place_on_gpu}, static_cast<int>(slots.size()))
        .first->second;
  };
  const auto has_the_slot = [&](const Entry& other) {
    return comm.told.version >= 4 && other.comm->told.id == comm.told.id &&
           other.comm->told.rank != comm.told.rank && other.member.slot == slot();
  };
  while (std::ranges::any_of(entries_, has_the_slot)) ++place_on_gpu;
  return slot();
}

void CommunicatorSet::add_stamps(RecordedComm& comm, bool is_first) {
  Subscription& subscription = *comm.subscription;
  const int version = comm.told.version;
  if (!is_first && !subscription.has_stamps) return;
  stamps::Stamper* stamper =
      stampers_ != nullptr && version >= 3 ? stampers_->for_current_context() : nullptr;
  if (is_first && stamper != nullptr) {
    const bool found = subscription.unreported_launches.find(comm.told.mask, version);
    subscription.has_stamps = version >= 5 || found;
    if (version < 5) subscription.unreported_launches.redirect();
  }
  if (subscription.has_stamps) comm.launches.stamper = stamper;
}

void CommunicatorSet::add(RecordedComm& comm, NextPlugin* next) {
  comm.fact = current_gpu();
  const auto device = record::number_in(format::field(comm.fact, "device"));
  sampler::SampledMember member{.comm = comm.number,
                                .device = device ? static_cast<int>(*device) : -1,
                                .nodes = comm.told.nodes,
                                .gpu = std::string(format::field(comm.fact, "gpu")),
                                .pci = std::string(format::field(comm.fact, "pci"))};

  const std::scoped_lock lock(mutex_);
  const auto known = std::ranges::find(subscriptions_, comm.told.mask, &Subscription::address);
  const bool is_first = known == subscriptions_.end();
  comm.subscription = is_first ? &subscriptions_.emplace_back(comm.told.mask, comm.told.version) : &*known;
  add_stamps(comm, is_first);
  member.slot = slot_for(comm, member.device);
  comm.fact.insert({{"kind", "comm"},
                    {"number", std::to_string(member.comm)},
                    {"slot", std::to_string(member.slot)},
                    {"thread", std::to_string(record::thread_id())}});
  // Under the lock, so that the first mask that NCCL gets already has the next plugin's part.
  if (next != nullptr) next->init(comm);
  entries_.push_back({&comm, std::move(member)});
}

bool CommunicatorSet::remove(const RecordedComm& comm) {
  const std::scoped_lock lock(mutex_);
  report_stale_channels();
  std::erase_if(entries_, [&](const Entry& entry) { return entry.comm == &comm; });
  // Without a communicator, that NCCL may be unloaded, and its mask with it.
  const auto shares = [&](const Entry& entry) { return entry.comm->subscription == comm.subscription; };
  if (std::ranges::none_of(entries_, shares)) {
    subscriptions_.remove_if([&](const Subscription& other) { return &other == comm.subscription; });
  }
  return entries_.empty();
}

bool CommunicatorSet::holds(const RecordedComm& comm) {
  const std::scoped_lock lock(mutex_);
  return std::ranges::find(entries_, &comm, &Entry::comm) != entries_.end();
}

bool CommunicatorSet::seeks_progress_thread(const Subscription& subscription) const {
  return std::ranges::any_of(entries_, [&](const Entry& entry) {
    return entry.comm->subscription == &subscription && entry.comm->progress_thread == 0 &&
           entry.searches < kMostSearches;
  });
}

void CommunicatorSet::report_stale_channels() {
  const auto is_stale = [](const Entry& entry) {
    return entry.comm->subscription->has_channels() && entry.comm->stale_channels.count() > 0;
  };
  if (!recording_ || std::ranges::none_of(entries_, is_stale)) return;
  stale_fact_.state({{"kind", "warning"}, {"text", format::kWrongKernelTimes}});
}

void CommunicatorSet::subscribe(std::optional<Level> level) {
  const std::scoped_lock lock(mutex_);
  requested_ = level.value_or(requested_);
  if (subscriptions_.empty()) return;
  bool has_channels = true;
  bool has_stamps = true;
  for (Subscription& subscription : subscriptions_) {
    const int search = seeks_progress_thread(subscription) ? kProxyControl : 0;
    subscription.ask_for(recording_ ? mask_for(requested_, subscription.has_stamps) | search : 0);
    has_channels = has_channels && subscription.has_channels();
    has_stamps = has_stamps && subscription.has_stamps;
  }
  detail.level = recording_ ? requested_ : Level::ops;
  if (!recording_) return;
  report_stale_channels();

  const Level timing = has_channels ? Level::kernels : has_stamps ? Level::launches : Level::ops;
  if (requested_ > timing && timing == Level::ops) {
    record::warn_once("channels",
                      entries_.front().comm->told.version < 3
                          ? "NCCL before 2.26 does not report kernels, so collectives are not timed"
                          : "collectives stay untimed: NCCL could hang if kernel events began now; restart "
                            "the job at level launches");
  }
  if (requested_ == Level::kernels && timing == Level::launches)
    record::warn_once("channels", "the level stays at launches: NCCL could hang if kernel events began now");
  const Level reached = requested_ == Level::ops || requested_ == Level::steps ? requested_ : timing;
  format::Fields fact{{"kind", "level"},
                      {"level", std::string(name(reached))},
                      {"sample", std::to_string(detail.sample.load())}};
  if (detail.unseen_captures > 0) fact["unseen_graphs"] = "yes";
  level_fact_.state(std::move(fact));
}

std::vector<sampler::SampledMember> CommunicatorSet::members() {
  const std::scoped_lock lock(mutex_);
  std::vector<sampler::SampledMember> members;
  for (Entry& entry : entries_) {
    if (entry.comm->used && entry.searches < kMostSearches) ++entry.searches;
    entry.member.progress_thread = entry.comm->progress_thread;
    entry.member.caller_thread = entry.comm->caller_thread;
    members.push_back(entry.member);
  }
  return members;
}

}  // namespace collsight::nccl
