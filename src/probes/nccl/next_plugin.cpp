#include "probes/nccl/next_plugin.hpp"

#include <dlfcn.h>

#include <cstring>

#include "probes/nccl/detail.hpp"
#include "probes/nccl/subscription.hpp"
#include "probes/writer/warning.hpp"

namespace collsight::nccl {
namespace {

void* open_as_nccl_does(const std::string& name) {
  constexpr int kMode = RTLD_NOW | RTLD_LOCAL;
  if (name == "STATIC_PLUGIN") return ::dlopen(nullptr, kMode);
  void* library = ::dlopen(name.c_str(), kMode);
  if (library != nullptr || name.find('/') != std::string::npos || name.ends_with(".so")) return library;
  return ::dlopen(("libnccl-profiler-" + name + ".so").c_str(), kMode);
}

void refuse(const std::string& cause) {
  record::warn_once("next profiler", "COLLSIGHT_NEXT_PROFILER: " + cause + "; going on without it");
}

/// With PXN, the context of a proxy operation and of its steps is another process's. Any local one serves.
RecordedComm* any_communicator() {
  for (const auto& place : communicators) {
    RecordedComm* comm = place.load(std::memory_order_acquire);
    if (comm == nullptr || (comm->number != 0 && comm->passed_on)) return comm;
  }
  return nullptr;
}

HandleMap::Life life_of(const Event& event) {
  switch (event.type) {
    case kCollectiveCall:
      return event.collective_call.captured ? HandleMap::Life::in_graph : HandleMap::Life::as_parent;
    case kMessageCall:
      return event.message_call.captured ? HandleMap::Life::in_graph : HandleMap::Life::as_parent;
    case kCollective:
    case kMessage:
      return HandleMap::Life::as_parent;
    default:
      return HandleMap::Life::until_stop;
  }
}

}  // namespace

std::unique_ptr<NextPlugin> NextPlugin::load(const std::string& name, int nccl_interface) {
  Library library(open_as_nccl_does(name), ::dlclose);
  if (!library) {
    refuse(::dlerror());
    return nullptr;
  }
  const std::optional<AnyPlugin> plugin = AnyPlugin::find(library.get(), nccl_interface);
  if (!plugin) {
    refuse(name + " has no profiler interface up to this NCCL's, version " + std::to_string(nccl_interface));
    return nullptr;
  }
  if (plugin->name() != nullptr && std::strcmp(plugin->name(), "collsight") == 0) return nullptr;
  return std::unique_ptr<NextPlugin>(new NextPlugin(std::move(library), *plugin, nccl_interface));
}

void NextPlugin::init(RecordedComm& comm) {
  InitArguments told = comm.told;
  told.mask = comm.subscription->next_mask();
  const int error = plugin_.init(&comm.next_context, told);
  if (error != 0) refuse("its init failed with error " + std::to_string(error));
  comm.passed_on = error == 0;
}

void NextPlugin::finalize(const RecordedComm& comm) const {
  if (comm.passed_on && comm.next_context != nullptr) plugin_.finalize(comm.next_context);
}

Handle NextPlugin::start(Context context, Handle ours, EventV7 event) {
  Event& core = event.event;
  const int type = static_cast<int>(core.type);
  const bool foreign = type == kProxyOp && core.proxy_op.pid != detail.pid.load(kRelaxed);
  const RecordedComm* comm = foreign ? nullptr : find_communicator(context);
  if (comm == nullptr && (type & (kProxyOp | kProxyStep | kNetPlugin)) != 0) comm = any_communicator();
  if (comm == nullptr || !comm->passed_on || (type & types_of(plugin_.version())) == 0 ||
      (comm->subscription->next_wants() & bits_raising(type)) == 0) {
    return ours;
  }
  // A plugin knows by the process id that it must not follow a foreign parent.
  if (!foreign) core.parent = handles_.find(Handle(core.parent));
  if (void** group = group_of(core)) *group = handles_.find(Handle(*group));
  const HandleMap::Life life = life_of(core);
  void* theirs = plugin_.start(comm->next_context, event, comm->told);
  if (theirs == nullptr) return ours;

  if (!ours || ours.kind() == HandleKind::unrecorded) {
    const std::uint64_t serial = serial_.fetch_add(1, kRelaxed);
    ours = {HandleKind::unrecorded, static_cast<std::uint32_t>(serial),
            1 + static_cast<std::uint32_t>(serial >> 32U)};
  }
  handles_.add(ours, theirs, life);
  return ours;
}

void NextPlugin::state(Handle ours, int state, StateArguments* arguments) {
  if (void* theirs = handles_.find(ours)) plugin_.state(theirs, state, arguments, nccl_interface_);
}

void NextPlugin::stop(Handle ours) {
  if (void* theirs = handles_.stop(ours)) plugin_.stop(theirs);
}

}  // namespace collsight::nccl
