#include "probes/cupti/other_profiler.hpp"

#include <array>
#include <mutex>

#include "probes/cupti/redirect.hpp"
#include "probes/cupti/tracer.hpp"

namespace collsight::cupti {
namespace {

/// Set before any call is routed here. A forked child has a new tracer, but the same routes.
constinit Api real{};

void guest_requests(std::uint8_t** buffer, std::size_t* bytes, std::size_t* most_records) {
  Guest& guest = tracer().guest;
  guest.requested.load()(buffer, bytes, most_records);
  if (*buffer != nullptr) ++guest.buffers_out;
}

Result guest_subscribes(void** subscriber, Callback* callback, void* user) noexcept {
  const std::scoped_lock lock(tracer().control);
  const Result result = real.subscribe(subscriber, callback, user);
  if (result == Result::success) tracer().guest.is_known = true;
  return result;
}

Result guest_registers_clock(Timestamp* clock) noexcept {
  const auto lock = tracer().make_way();
  tracer().guest.clock = clock;
  return real.register_timestamp(clock);
}

Result guest_registers_buffers(BufferRequested* requested, BufferCompleted* completed) noexcept {
  if (requested == nullptr || completed == nullptr) return real.register_callbacks(requested, completed);
  const auto lock = tracer().make_way();
  Guest& guest = tracer().guest;
  guest.is_known = true;
  guest.requested = requested;
  guest.completed = completed;
  return real.register_callbacks(guest_requests, buffer_completed);
}

Result guest_enables(Kind kind) noexcept {
  const auto lock = tracer().make_way();
  const Result result = real.enable(kind);
  if (result == Result::success) tracer().guest.kinds.insert(kind);
  return result;
}

Result guest_disables(Kind kind) noexcept {
  const auto lock = tracer().make_way();
  tracer().guest.kinds.erase(kind);
  tracer().guest.has_stopped = true;
  return real.disable(kind);
}

Result guest_finalizes() noexcept {
  const auto lock = tracer().make_way();
  const Result result = real.finalize();
  Guest& guest = tracer().guest;
  guest.kinds.clear();
  guest.buffers_out = 0;
  guest.has_stopped = true;
  return result;
}

template <class Function>
Redirection route(const char* name, Function* original, std::type_identity_t<Function>* replacement) {
  return {name, reinterpret_cast<void*>(original), reinterpret_cast<void*>(replacement)};
}

}  // namespace

void Guest::restore(const Api& api) const {
  if (clock != nullptr) api.register_timestamp(clock);
  if (requested != nullptr) api.register_callbacks(guest_requests, buffer_completed);
}

void watch_for_guests(const Api& api) {
  static constinit std::atomic<std::uint64_t> loads_seen{0};
  static constinit std::atomic<bool> is_rewriting{false};
  const std::uint64_t loads = library_loads();
  if (loads == loads_seen || is_rewriting.exchange(true)) return;
  if (loads_seen.exchange(loads) == 0) real = api;
  const std::array routes{
      route("cuptiSubscribe", api.subscribe, guest_subscribes),
      route("cuptiActivityRegisterCallbacks", api.register_callbacks, guest_registers_buffers),
      route("cuptiActivityEnable", api.enable, guest_enables),
      route("cuptiActivityDisable", api.disable, guest_disables),
      route("cuptiFinalize", api.finalize, guest_finalizes),
      route("cuptiActivityRegisterTimestampCallback", api.register_timestamp, guest_registers_clock)};
  redirect_imports("libcupti",
                   std::span(routes).first(routes.size() - (api.register_timestamp == nullptr ? 1 : 0)));
  is_rewriting = false;
}

}  // namespace collsight::cupti
