// Passes events on to a second profiler plugin, since NCCL has room for only one. The second gets the
// interface version, the events and the handles that it would have got from NCCL.
#pragma once

#include <atomic>
#include <memory>
#include <string>

#include "probes/nccl/any_plugin.hpp"
#include "probes/nccl/communicator.hpp"
#include "probes/nccl/handle_map.hpp"

namespace collsight::nccl {

class NextPlugin {
 public:
  /// `name` is what NCCL_PROFILER_PLUGIN would take. Null, after a warning, if NCCL would have refused it.
  static std::unique_ptr<NextPlugin> load(const std::string& name, int nccl_interface);

  void init(RecordedComm& comm);
  void finalize(const RecordedComm& comm) const;

  /// Gives the handle for NCCL: `ours`, or a new one if only the next plugin wants the event.
  Handle start(Context context, Handle ours, EventV7 event);
  void state(Handle ours, int state, StateArguments* arguments);
  void stop(Handle ours);

 private:
  using Library = std::unique_ptr<void, int (*)(void*)>;

  NextPlugin(Library library, AnyPlugin plugin, int nccl_interface)
      : library_(std::move(library)), plugin_(plugin), nccl_interface_(nccl_interface) {}

  Library library_;
  AnyPlugin plugin_;
  int nccl_interface_;
  HandleMap handles_;
  std::atomic<std::uint64_t> serial_{0};
};

/// Null unless COLLSIGHT_NEXT_PROFILER names one. Set before the first context exists, and cleared after
/// the last.
inline constinit std::atomic<NextPlugin*> next_plugin{nullptr};

}  // namespace collsight::nccl
