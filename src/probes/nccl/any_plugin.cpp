#include "probes/nccl/any_plugin.hpp"

#include <dlfcn.h>

#include <array>
#include <string>

namespace collsight::nccl {
namespace {

template <class Init, class Old>
void start_old(const Plugin<Init, Old>& plugin, void* context, void** handle, const Event& event,
               const Introduction& comm) {
  Old old = downgraded<Old>(event, comm.id, comm.name);
  plugin.start(context, handle, &old);
}

}  // namespace

std::optional<AnyPlugin> AnyPlugin::find(void* library, int newest) {
  for (int version = newest; version >= 1; --version) {
    const void* symbol = ::dlsym(library, ("ncclProfiler_v" + std::to_string(version)).c_str());
    if (symbol != nullptr) return AnyPlugin(version, symbol);
  }
  return std::nullopt;
}

int AnyPlugin::init(void** context, const Introduction& comm) const {
  if (version_ <= 3) return as<PluginV3>().init(context, comm.mask);
  if (version_ == 4) {
    return as<PluginV4>().init(context, comm.mask, comm.name, comm.id, comm.nodes, comm.ranks, comm.rank,
                               comm.logger);
  }
  return as<PluginV5>().init(context, comm.id, comm.mask, comm.name, comm.nodes, comm.ranks, comm.rank,
                             comm.logger);
}

void* AnyPlugin::start(void* context, EventV7& event, const Introduction& comm) const {
  void* handle = nullptr;
  switch (version_) {
    case 1:
      start_old(as<PluginV1>(), context, &handle, event.event, comm);
      break;
    case 2:
      start_old(as<PluginV2>(), context, &handle, event.event, comm);
      break;
    case 3:
      start_old(as<PluginV3>(), context, &handle, event.event, comm);
      break;
    case 4:
      start_old(as<PluginV4>(), context, &handle, event.event, comm);
      break;
    default:
      as<PluginV5>().start(context, &handle, &event.event);
  }
  return handle;
}

void AnyPlugin::state(void* handle, int state, StateArguments* arguments, int from) const {
  if (version_ >= 4 || from <= 3) {
    as<PluginV5>().state(handle, state, arguments);
    return;
  }
  if (state < kSendAwaitsGpu || state > kProxyAppended) return;
  std::array<StateArguments, 2> old{};
  if (state >= kProxyIdle && arguments != nullptr) old[0].appended_ops = arguments->appended_ops;
  as<PluginV5>().state(handle, state, old.data());
}

}  // namespace collsight::nccl
