#include "backends/nccl/nccl_backend.hpp"

#include <mutex>
#include <thread>
#include <utility>

namespace collsight::bench {
namespace {

/// Asking the driver takes a lock that other ranks in the process need for their launches.
constexpr std::chrono::microseconds kStreamPoll{20};
/// Room for each rank's values in `gather`.
constexpr std::size_t kMostGathered = 512;

template <class Handle>
using Owned = std::unique_ptr<std::remove_pointer_t<Handle>, Cuda::Result (*)(Handle)>;

class NcclBackend final : public Backend {
 public:
  NcclBackend(const Cuda& cuda, const Nccl& nccl, const NcclSeat& seat)
      : cuda_(cuda), nccl_(nccl), seat_(seat) {
    cuda.check(cuda.set_context(seat.context), "cuCtxSetCurrent");
    Cuda::Stream stream = nullptr;
    cuda.check(cuda.create_stream(&stream, Cuda::kNonBlockingStream), "cuStreamCreate");
    stream_.reset(stream);
    gathered_ = allocate(kMostGathered * sizeof(double) * static_cast<std::size_t>(seat.ranks));
    nccl.check(nccl.init_rank(&comm_, seat.ranks, seat.id, seat.rank), "ncclCommInitRank");
  }
  NcclBackend(const NcclBackend&) = delete;
  NcclBackend& operator=(const NcclBackend&) = delete;

  ~NcclBackend() override {
    // Destroying it would wait for ever for a collective that an error left behind.
    if (std::uncaught_exceptions() > 0) NcclBackend::abort();
    if (aborter_.joinable()) {
      aborter_.join();
    } else {
      nccl_.destroy(comm_);
    }
  }

  [[nodiscard]] int rank() const override { return seat_.rank; }
  [[nodiscard]] int ranks() const override { return seat_.ranks; }
  [[nodiscard]] std::map<std::string, std::string> describe() const override {
    return {{"backend", "nccl"},
            {"library", "NCCL " + nccl_.version()},
            {"cuda_driver", cuda_.version()},
            {"gpu", cuda_.name_of(seat_.device)},
            {"timing", "device events"}};
  }

  void reserve(Bytes size) override {
    size_ = 0;
    input_.reset();
    output_.reset();
    input_ = allocate(size);
    output_ = allocate(size);
    size_ = size;
    // Freeing waits for every kernel on the GPU, and another rank's must not be waiting for this one.
    align();
  }
  void write(Buffer buffer, Bytes offset, std::span<const std::byte> bytes) override {
    upload(place(buffer, offset, bytes.size()), bytes);
  }
  void read(Buffer buffer, Bytes offset, std::span<std::byte> bytes) override {
    download(place(buffer, offset, bytes.size()), bytes);
  }

  void enqueue(const Call& call) override {
    place(Buffer::input, 0, total_size(call.collective, call.count, call.type, ranks()).value_or(0));
    mark_time();
    nccl_.check(launch(call, live_comm()), name(call.collective));
    mark_time();
  }

  void wait() override {
    Cuda::Result state = Cuda::kNotReady;
    while (true) {
      state = cuda_.query_stream(stream_.get());
      // After the query, because an abort or an error also ends the kernels, with their work undone.
      throw_if_broken();
      if (state != Cuda::kNotReady) break;
      std::this_thread::sleep_for(kStreamPoll);
    }
    cuda_.check(state, "cuStreamQuery");
  }

  std::vector<Nanos> take_times() override {
    wait();
    std::vector<Nanos> times;
    for (std::size_t at = 0, marked = std::exchange(marked_, 0); at + 1 < marked; at += 2) {
      float ms = 0;
      cuda_.check(cuda_.elapsed_ms(&ms, events_[at].get(), events_[at + 1].get()), "cuEventElapsedTime");
      times.push_back(from_us(static_cast<double>(ms) * 1e3));
    }
    return times;
  }

  void align() override {
    wait();
    // A split that no rank takes part in is only an exchange over the bootstrap sockets: no kernel runs.
    Nccl::Comm none = nullptr;
    nccl_.check(nccl_.split(live_comm(), Nccl::kNoColor, 0, &none, nullptr), "ncclCommSplit");
  }

  std::vector<double> gather(std::span<const double> values) override {
    if (values.size() > kMostGathered) throw Error("cannot gather more than {} values a rank", kMostGathered);
    const Cuda::Memory own = gathered_.get() + values.size_bytes() * static_cast<std::size_t>(rank());
    upload(own, std::as_bytes(values));
    nccl_.check(nccl_.all_gather(own, gathered_.get(), values.size(), static_cast<int>(DataType::float64),
                                 live_comm(), stream_.get()),
                "all_gather");
    std::vector<double> all(values.size() * static_cast<std::size_t>(ranks()));
    download(gathered_.get(), std::as_writable_bytes(std::span(all)));
    return all;
  }

  void abort() override {
    const std::lock_guard lock(abort_mutex_);
    if (aborter_.joinable()) return;
    // ncclCommAbort frees memory, and so waits for the stuck kernels of every rank on this GPU.
    aborter_ = std::thread([this] {
      cuda_.set_context(seat_.context);
      nccl_.abort(comm_);
    });
  }

 private:
  [[nodiscard]] Owned<Cuda::Memory> allocate(Bytes size) const {
    Cuda::Memory memory = nullptr;
    cuda_.check(cuda_.allocate(&memory, size), "cuMemAlloc of " + show_bytes(size));
    return {memory, cuda_.release};
  }

  Cuda::Memory place(Buffer buffer, Bytes offset, Bytes length) {
    if (offset + length > size_) throw Error("{} bytes at {} do not fit the buffers", length, offset);
    return (buffer == Buffer::input ? input_ : output_).get() + offset;
  }

  // A copy with pageable memory blocks behind the stream's kernels, deaf to errors, so these wait first.
  void upload(Cuda::Memory to, std::span<const std::byte> from) {
    wait();
    cuda_.check(cuda_.copy_to_device(to, from.data(), from.size(), stream_.get()), "cuMemcpyHtoDAsync");
    wait();
  }
  void download(Cuda::Memory from, std::span<std::byte> to) {
    wait();
    cuda_.check(cuda_.copy_to_host(to.data(), from, to.size(), stream_.get()), "cuMemcpyDtoHAsync");
    wait();
  }

  void mark_time() {
    if (marked_ == events_.size()) {
      Cuda::Event event = nullptr;
      cuda_.check(cuda_.create_event(&event, 0), "cuEventCreate");
      events_.emplace_back(event, cuda_.destroy_event);
    }
    cuda_.check(cuda_.record_event(events_[marked_++].get(), stream_.get()), "cuEventRecord");
  }

  void throw_if_broken() {
    const std::lock_guard lock(abort_mutex_);
    if (aborter_.joinable()) throw Error("the communicator was aborted");
    Nccl::Result error = 0;
    nccl_.check(nccl_.async_error(comm_, &error), "ncclCommGetAsyncError");
    nccl_.check(error, "NCCL");
  }

  Nccl::Comm live_comm() {
    throw_if_broken();
    return comm_;
  }

  Nccl::Result launch(const Call& call, Nccl::Comm comm) {
    const auto type = static_cast<int>(call.type);
    Cuda::Stream stream = stream_.get();
    switch (call.collective) {
      case Collective::all_reduce:
        return nccl_.all_reduce(input_.get(), output_.get(), call.count, type, Nccl::kSum, comm, stream);
      case Collective::reduce_scatter:
        return nccl_.reduce_scatter(input_.get(), output_.get(), call.count, type, Nccl::kSum, comm, stream);
      case Collective::all_gather:
        return nccl_.all_gather(input_.get(), output_.get(), call.count, type, comm, stream);
      case Collective::all_to_all:
        if (nccl_.all_to_all == nullptr) return exchange_messages(call, comm);
        return nccl_.all_to_all(input_.get(), output_.get(), call.count, type, comm, stream);
      default:
        throw Error("the NCCL backend has no {}", name(call.collective));
    }
  }

  Nccl::Result exchange_messages(const Call& call, Nccl::Comm comm) {
    const auto type = static_cast<int>(call.type);
    nccl_.check(nccl_.group_start(), "ncclGroupStart");
    for (int peer = 0; peer < ranks(); ++peer) {
      const Bytes offset = static_cast<Bytes>(peer) * call.count * element_size(call.type).value_or(0);
      nccl_.check(nccl_.send(input_.get() + offset, call.count, type, peer, comm, stream_.get()), "ncclSend");
      nccl_.check(nccl_.recv(output_.get() + offset, call.count, type, peer, comm, stream_.get()),
                  "ncclRecv");
    }
    return nccl_.group_end();
  }

  const Cuda& cuda_;
  const Nccl& nccl_;
  NcclSeat seat_;
  Owned<Cuda::Stream> stream_{nullptr, cuda_.destroy_stream};
  Owned<Cuda::Memory> input_{nullptr, cuda_.release};
  Owned<Cuda::Memory> output_{nullptr, cuda_.release};
  Owned<Cuda::Memory> gathered_{nullptr, cuda_.release};
  Bytes size_ = 0;
  std::vector<Owned<Cuda::Event>> events_;
  std::size_t marked_ = 0;
  Nccl::Comm comm_ = nullptr;
  std::mutex abort_mutex_;
  std::thread aborter_;
};

}  // namespace

std::unique_ptr<Backend> connect_nccl(const Cuda& cuda, const Nccl& nccl, const NcclSeat& seat) {
  return std::make_unique<NcclBackend>(cuda, nccl, seat);
}

}  // namespace collsight::bench
