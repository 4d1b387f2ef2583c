#include "probes/cupti/other_profiler.hpp"

#include <array>
#include <mutex>

#include "probes/cupti/redirect.hpp"
#include "probes/cupti/tracer.hpp"

namespace collsight::cupti {
namespace {

/// Set before any call is routed here. A forked child has a new tracer, but the same routes.
constinit Api real{};

void other_requests(std::uint8_t** buffer, std::size_t* bytes, std::size_t* most_records) {
  OtherProfiler& other = tracer().other;
  other.requested.load()(buffer, bytes, most_records);
  if (*buffer != nullptr) ++other.buffers_out;
}

CuptiResult other_subscribes(void** subscriber, Callback* callback, void* user) noexcept {
  const std::scoped_lock lock(tracer().control);
  const CuptiResult result = real.subscribe(subscriber, callback, user);
  if (result == CuptiResult::success) tracer().other.is_known = true;
  return result;
}

CuptiResult other_registers_clock(Timestamp* clock) noexcept {
  const auto lock = tracer().hand_over_cupti();
  tracer().other.clock = clock;
  return real.register_timestamp(clock);
}

CuptiResult other_registers_buffers(BufferRequested* requested, BufferCompleted* completed) noexcept {
  if (requested == nullptr || completed == nullptr) return real.register_callbacks(requested, completed);
  const auto lock = tracer().hand_over_cupti();
  OtherProfiler& other = tracer().other;
  other.is_known = true;
  other.requested = requested;
  other.completed = completed;
  return real.register_callbacks(other_requests, buffer_completed);
}

CuptiResult other_enables(ActivityKind kind) noexcept {
  const auto lock = tracer().hand_over_cupti();
  const CuptiResult result = real.enable(kind);
  if (result == CuptiResult::success) tracer().other.kinds.insert(kind);
  return result;
}

CuptiResult other_disables(ActivityKind kind) noexcept {
  const auto lock = tracer().hand_over_cupti();
  tracer().other.kinds.erase(kind);
  tracer().other.has_stopped = true;
  return real.disable(kind);
}

CuptiResult other_finalizes() noexcept {
  const auto lock = tracer().hand_over_cupti();
  const CuptiResult result = real.finalize();
  OtherProfiler& other = tracer().other;
  other.kinds.clear();
  other.buffers_out = 0;
  other.has_stopped = true;
  return result;
}

template <class Function>
Redirection route(const char* name, Function* original, std::type_identity_t<Function>* replacement) {
  return {name, reinterpret_cast<void*>(original), reinterpret_cast<void*>(replacement)};
}

}  // namespace

void OtherProfiler::restore(const Api& api) const {
  if (clock != nullptr) api.register_timestamp(clock);
  if (requested != nullptr) api.register_callbacks(other_requests, buffer_completed);
}

void watch_for_other_profilers(const Api& api) {
  static constinit std::atomic<std::uint64_t> loads_seen{0};
  static constinit std::atomic<bool> is_rewriting{false};
  const std::uint64_t loads = library_loads();
  if (loads == loads_seen || is_rewriting.exchange(true)) return;
  if (loads_seen.exchange(loads) == 0) real = api;
  const std::array routes{
      route("cuptiSubscribe", api.subscribe, other_subscribes),
      route("cuptiActivityRegisterCallbacks", api.register_callbacks, other_registers_buffers),
      route("cuptiActivityEnable", api.enable, other_enables),
      route("cuptiActivityDisable", api.disable, other_disables),
      route("cuptiFinalize", api.finalize, other_finalizes),
      route("cuptiActivityRegisterTimestampCallback", api.register_timestamp, other_registers_clock)};
  redirect_imports("libcupti",
                   std::span(routes).first(routes.size() - (api.register_timestamp == nullptr ? 1 : 0)));
  is_rewriting = false;
}

}  // namespace collsight::cupti
