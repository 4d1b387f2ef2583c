#include "probes/nccl/any_plugin.hpp"

#include <dlfcn.h>

#include <array>
#include <string>

namespace collsight::nccl {

std::optional<AnyPlugin> AnyPlugin::find(void* library, int newest) {
  for (int version = newest; version >= 1; --version) {
    const void* symbol = ::dlsym(library, ("ncclProfiler_v" + std::to_string(version)).c_str());
    if (symbol != nullptr) return AnyPlugin(version, symbol);
  }
  return std::nullopt;
}

int AnyPlugin::init(void** context, const InitArguments& comm) const {
  if (version_ <= 3) return as<PluginV3>().init(context, comm.mask);
  if (version_ == 4) {
    return as<PluginV4>().init(context, comm.mask, comm.name, comm.id, comm.nodes, comm.ranks, comm.rank,
                               comm.logger);
  }
  return as<PluginV5>().init(context, comm.id, comm.mask, comm.name, comm.nodes, comm.ranks, comm.rank,
                             comm.logger);
}

void* AnyPlugin::start(void* context, EventV7& event, const InitArguments& comm) const {
  void* handle = nullptr;
  const auto start_old = [&]<class Init, class Old>(const Plugin<Init, Old>& plugin) {
    Old old = downgraded<Old>(event.event, comm.id, comm.name);
    plugin.start(context, &handle, &old);
  };
  if (version_ == 1) start_old(as<PluginV1>());
  if (version_ == 2) start_old(as<PluginV2>());
  if (version_ == 3) start_old(as<PluginV3>());
  if (version_ == 4) start_old(as<PluginV4>());
  if (version_ >= 5) as<PluginV5>().start(context, &handle, &event.event);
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
