// Uses CUPTI as torch.profiler does: it subscribes once and for good, brings its own clock, ignores buffers
// that are not its own, and collects its records some time after it has stopped tracing.
#include <array>
#include <cstdio>

#include "stand_in.hpp"

namespace collsight::cupti {
namespace {

constexpr std::uint64_t kOtherProfilerTime = 42;
alignas(8) std::array<std::uint8_t, 1 << 16> other_buffer;
void* subscription = nullptr;
bool buffer_is_out = false;
std::size_t filled_bytes = 0;

}  // namespace

extern "C" void other_start() {
  if (subscription == nullptr && cuptiSubscribe(&subscription, nullptr, nullptr) != CuptiResult::success)
    return;
  cuptiActivityRegisterTimestampCallback([] { return kOtherProfilerTime; });
  cuptiActivityRegisterCallbacks(
      [](std::uint8_t** buffer, std::size_t* bytes, std::size_t*) {
        *buffer = other_buffer.data();
        *bytes = other_buffer.size();
        buffer_is_out = true;
      },
      [](void*, std::uint32_t, std::uint8_t* buffer, std::size_t, std::size_t valid_bytes) {
        if (buffer != other_buffer.data()) return;
        filled_bytes = valid_bytes;
        buffer_is_out = false;
      });
  cuptiActivityEnable(ActivityKind::concurrent_kernel);
}

extern "C" void other_stop() { cuptiActivityDisable(ActivityKind::concurrent_kernel); }

extern "C" void other_collect() {
  filled_bytes = 0;
  if (buffer_is_out) cuptiActivityFlushAll(Flush::forced);
  int kernels = 0;
  for (ActivityKind* record = nullptr;
       cuptiActivityGetNextRecord(other_buffer.data(), filled_bytes, &record) == CuptiResult::success;) {
    kernels += static_cast<int>(reinterpret_cast<KernelRecord*>(record)->start == kOtherProfilerTime);
  }
  std::printf("other saw %d\n", kernels);
}

extern "C" void other_finalize() {
  cuptiUnsubscribe(subscription);
  subscription = nullptr;
  cuptiFinalize();
}

}  // namespace collsight::cupti
