#include "worker/backends/mpi/mpi_backend.hpp"

#include <algorithm>
#include <array>
#include <cstdlib>
#include <random>

#include "base/error.hpp"
#include "base/text.hpp"
#include "probes/writer/writer.hpp"
#include "worker/backends/mpi/mpi_calls.hpp"
#include "worker/backends/mpi/mpi_recording.hpp"

namespace collsight::bench {
namespace {

/// "Open MPI v4.1.4".
std::string mpi_version() {
  std::array<char, MPI_MAX_LIBRARY_VERSION_STRING> text{};
  int length = 0;
  MPI_Get_library_version(text.data(), &length);
  return std::string(split(split(text.data(), '\n').front(), ',').front());
}

std::uint64_t agree_on_id(MPI_Comm comm) {
  std::random_device random;
  std::uint64_t id = std::uint64_t{random()} << 32U | random();
  check_mpi(MPI_Bcast(&id, 1, MPI_UINT64_T, 0, comm), "MPI_Bcast");
  return id;
}

class MpiBackend final : public Backend {
 public:
  explicit MpiBackend(MPI_Comm comm)
      : comm_(comm),
        calls_(comm),
        recording_(agree_on_id(comm), calls_.rank(), calls_.ranks(), mpi_version()) {
    // Open MPI connects two ranks when they first talk, which takes milliseconds that no collective should
    // pay.
    std::vector<int> greetings(static_cast<std::size_t>(calls_.ranks()));
    check_mpi(MPI_Alltoall(MPI_IN_PLACE, 1, MPI_INT, greetings.data(), 1, MPI_INT, comm), "MPI_Alltoall");
  }
  MpiBackend(const MpiBackend&) = delete;
  MpiBackend& operator=(const MpiBackend&) = delete;
  ~MpiBackend() override { MPI_Comm_free(&comm_); }

  [[nodiscard]] int rank() const override { return calls_.rank(); }
  [[nodiscard]] int ranks() const override { return calls_.ranks(); }
  [[nodiscard]] std::map<std::string, std::string> describe() const override {
    return {{"backend", "mpi"}, {"library", mpi_version()}, {"timing", "host"}};
  }

  std::unique_ptr<Backend> split(std::optional<int> group, int place) override {
    MPI_Comm part = MPI_COMM_NULL;
    check_mpi(MPI_Comm_split(comm_, group.value_or(MPI_UNDEFINED), place, &part), "MPI_Comm_split");
    return group ? std::make_unique<MpiBackend>(part) : nullptr;
  }

  void reserve(Bytes size, Memory /*memory*/) override { calls_.reserve(size); }
  void fill(const Region& region, std::span<const std::byte> pattern) override {
    const std::span<std::byte> bytes = calls_.bytes_of(region);
    for (std::size_t done = 0; done < bytes.size(); done += pattern.size())
      std::copy_n(pattern.begin(), std::min(pattern.size(), bytes.size() - done), &bytes[done]);
  }
  void read(Buffer buffer, Bytes offset, std::span<std::byte> bytes) override {
    std::ranges::copy(calls_.bytes_of({buffer, offset, bytes.size()}), bytes.begin());
  }

  void launch_together(std::span<const Call> calls) override {
    for (const Call& call : calls) {
      if (call.collective == Collective::barrier) {
        align();
      } else if (is_send_or_recv(call.collective)) {
        // The recording numbers calls that all ranks make.
        calls_.run(call);
      } else {
        const std::uint32_t op = recording_.begin(call);
        calls_.run(call);
        recording_.end(op);
      }
    }
    calls_.finish_messages();
  }
  std::function<void()> capture(const std::function<void()>& /*launches*/) override {
    throw Error("MPI has no graphs");
  }
  void wait() override {}

  void mark() override { marks_.push_back(std::chrono::steady_clock::now()); }
  std::vector<Nanos> take_times() override {
    std::vector<Nanos> times;
    for (std::size_t at = 0; at + 1 < marks_.size(); at += 2) times.push_back(marks_[at + 1] - marks_[at]);
    marks_.clear();
    return times;
  }
  std::vector<Nanos> take_kernel_times() override { throw Error("MPI has no kernels"); }

  void align() override { check_mpi(MPI_Barrier(comm_), "MPI_Barrier"); }

  std::vector<double> gather(std::span<const double> values) override {
    const auto count = static_cast<int>(values.size());
    std::vector<double> all(values.size() * static_cast<std::size_t>(ranks()));
    check_mpi(MPI_Allgather(values.data(), count, MPI_DOUBLE, all.data(), count, MPI_DOUBLE, comm_),
              "MPI_Allgather");
    return all;
  }

  void abort() override {
    record::close();
    std::_Exit(0);
  }

 private:
  MPI_Comm comm_;
  MpiCalls calls_;
  MpiRecording recording_;
  std::vector<std::chrono::steady_clock::time_point> marks_;
};

}  // namespace

std::unique_ptr<Backend> connect_mpi() {
  MPI_Comm comm = MPI_COMM_NULL;
  check_mpi(MPI_Comm_dup(MPI_COMM_WORLD, &comm), "MPI_Comm_dup");
  return std::make_unique<MpiBackend>(comm);
}

void check_mpi(int result, std::string_view call) {
  if (result == MPI_SUCCESS) return;
  std::array<char, MPI_MAX_ERROR_STRING> text{};
  int length = 0;
  MPI_Error_string(result, text.data(), &length);
  throw Error("{}: {}", call, text.data());
}

}  // namespace collsight::bench
