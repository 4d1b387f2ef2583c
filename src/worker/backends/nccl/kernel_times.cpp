#include "worker/backends/nccl/kernel_times.hpp"

#include <algorithm>
#include <map>
#include <mutex>
#include <utility>

#include "probes/cupti/api.hpp"
#include "probes/writer/environment.hpp"

namespace collsight::bench {
namespace {

/// About a thousand kernels. Each flush takes a new one.
constexpr std::size_t kActivityBufferBytes = std::size_t{256} << 10U;

class Profiler {
 public:
  /// Never destroyed: CUPTI may call back while the process exits.
  static Profiler& instance() {
    static Profiler& profiler = *new Profiler;
    return profiler;
  }

  std::vector<Nanos> take(Cuda::Context context, Cuda::Stream stream) {
    const std::lock_guard one_flush(flush_mutex_);
    if (!std::exchange(started_, true)) {
      check(api_.register_callbacks(give_buffer, take_buffer), "cuptiActivityRegisterCallbacks");
      check(api_.enable(cupti::ActivityKind::concurrent_kernel), "cuptiActivityEnable");
      return {};
    }
    check(api_.flush_all(cupti::Flush::forced), "cuptiActivityFlushAll");
    std::size_t dropped = 0;
    check(api_.get_dropped(nullptr, 0, &dropped), "cuptiActivityGetNumDroppedRecords");
    std::uint32_t id = 0;
    check(stream_id_(context, stream, 0, &id), "cuptiGetStreamIdEx");

    const std::lock_guard lock(kernels_mutex_);
    std::vector<Span> spans = std::exchange(by_stream_[id], {});
    std::ranges::sort(spans);
    std::vector<Nanos> times;
    for (const auto& [start, end] : spans) {
      if (start == 0 || end < start) ++dropped;
      times.emplace_back(end - start);
    }
    if (dropped > 0) throw Error("CUPTI lost the times of {} kernels; use --timing events", dropped);
    return times;
  }

 private:
  using Span = std::pair<std::uint64_t, std::uint64_t>;

  void check(cupti::CuptiResult result, std::string_view call) const {
    if (result == cupti::CuptiResult::success) return;
    const char* reason = nullptr;
    api_.get_result_string(result, &reason);
    throw Error("{}: {}; use --timing events", call, reason == nullptr ? "failed" : reason);
  }

  static void give_buffer(std::uint8_t** buffer, std::size_t* bytes, std::size_t* most_records) {
    *buffer = new (std::nothrow) std::uint8_t[kActivityBufferBytes]();
    *bytes = *buffer == nullptr ? 0 : kActivityBufferBytes;
    *most_records = 0;
  }

  static void take_buffer(void* /*context*/, std::uint32_t /*stream*/, std::uint8_t* buffer,
                          std::size_t /*bytes*/, std::size_t valid_bytes) {
    Profiler& self = instance();
    const std::lock_guard lock(self.kernels_mutex_);
    cupti::ActivityKind* record = nullptr;
    while (valid_bytes > 0 &&
           self.api_.get_next_record(buffer, valid_bytes, &record) == cupti::CuptiResult::success) {
      if (*record != cupti::ActivityKind::concurrent_kernel) continue;
      const auto& kernel = *reinterpret_cast<const cupti::KernelRecord*>(record);
      self.by_stream_[kernel.stream].emplace_back(kernel.start, kernel.end);
    }
    delete[] buffer;
  }

  SharedLibrary library_{record::variable("COLLSIGHT_CUPTI", "libcupti.so")};
  cupti::Api api_{.get_result_string = library_.require("cuptiGetResultString"),
                  .register_callbacks = library_.require("cuptiActivityRegisterCallbacks"),
                  .enable = library_.require("cuptiActivityEnable"),
                  .flush_all = library_.require("cuptiActivityFlushAll"),
                  .get_next_record = library_.require("cuptiActivityGetNextRecord"),
                  .get_dropped = library_.require("cuptiActivityGetNumDroppedRecords")};
  cupti::CuptiResult (*stream_id_)(Cuda::Context, Cuda::Stream, std::uint8_t per_thread,
                                   std::uint32_t* id) = library_.require("cuptiGetStreamIdEx");
  std::mutex flush_mutex_;
  bool started_ = false;
  std::mutex kernels_mutex_;
  std::map<std::uint32_t, std::vector<Span>> by_stream_;
};

}  // namespace

std::vector<Nanos> take_kernel_times_of(Cuda::Context context, Cuda::Stream stream) {
  return Profiler::instance().take(context, stream);
}

}  // namespace collsight::bench
