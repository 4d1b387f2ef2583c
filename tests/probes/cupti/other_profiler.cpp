// Uses CUPTI as torch.profiler does: it subscribes once and for good, brings its own clock, ignores buffers
// that are not its own, and collects its records some time after it has stopped tracing.
#include <array>
#include <cstdio>

#include "stand_in.hpp"

namespace collsight::cupti {
namespace {

constexpr std::uint64_t kGuestTime = 42;
alignas(8) std::array<std::uint8_t, 1 << 16> guest_buffer;
void* subscription = nullptr;
bool buffer_is_out = false;
std::size_t filled_bytes = 0;

}  // namespace

extern "C" void guest_start() {
  if (subscription == nullptr && cuptiSubscribe(&subscription, nullptr, nullptr) != Result::success) return;
  cuptiActivityRegisterTimestampCallback([] { return kGuestTime; });
  cuptiActivityRegisterCallbacks(
      [](std::uint8_t** buffer, std::size_t* bytes, std::size_t*) {
        *buffer = guest_buffer.data();
        *bytes = guest_buffer.size();
        buffer_is_out = true;
      },
      [](void*, std::uint32_t, std::uint8_t* buffer, std::size_t, std::size_t valid_bytes) {
        if (buffer != guest_buffer.data()) return;
        filled_bytes = valid_bytes;
        buffer_is_out = false;
      });
  cuptiActivityEnable(Kind::concurrent_kernel);
}

extern "C" void guest_stop() { cuptiActivityDisable(Kind::concurrent_kernel); }

extern "C" void guest_collect() {
  filled_bytes = 0;
  if (buffer_is_out) cuptiActivityFlushAll(Flush::forced);
  int kernels = 0;
  for (Kind* record = nullptr;
       cuptiActivityGetNextRecord(guest_buffer.data(), filled_bytes, &record) == Result::success;) {
    kernels += static_cast<int>(reinterpret_cast<KernelRecord*>(record)->start == kGuestTime);
  }
  std::printf("guest saw %d\n", kernels);
}

extern "C" void guest_finalize() {
  cuptiUnsubscribe(subscription);
  subscription = nullptr;
  cuptiFinalize();
}

}  // namespace collsight::cupti
