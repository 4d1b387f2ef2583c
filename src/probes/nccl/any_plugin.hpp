// Calls a profiler plugin of any version as if it were of the newest.
#pragma once

#include <optional>

#include "probes/nccl/translate.hpp"

namespace collsight::nccl {

class AnyPlugin {
 public:
  /// The newest interface of a loaded library, up to version `newest`.
  static std::optional<AnyPlugin> find(void* library, int newest);

  [[nodiscard]] int version() const { return version_; }
  [[nodiscard]] const void* symbol() const { return symbol_; }
  [[nodiscard]] const char* name() const { return as<PluginV5>().name; }

  int init(void** context, const InitArguments& comm) const;
  /// Gives the plugin's handle. The event's type must be one that its version has.
  void* start(void* context, EventV7& event, const InitArguments& comm) const;
  /// Leaves out the states that its version lacks. `arguments` are in the form of version `from`.
  void state(void* handle, int state, StateArguments* arguments, int from) const;
  void stop(void* handle) const { as<PluginV5>().stop(handle); }
  void finalize(void* context) const { as<PluginV5>().finalize(context); }

 private:
  AnyPlugin(int version, const void* symbol) : version_(version), symbol_(symbol) {}

  template <class Table>
  [[nodiscard]] const Table& as() const {
    return *static_cast<const Table*>(symbol_);
  }

  int version_;
  const void* symbol_;
};

}  // namespace collsight::nccl
