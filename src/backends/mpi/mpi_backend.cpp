#include "backends/mpi/mpi_backend.hpp"

#include <algorithm>
#include <array>
#include <climits>
#include <cstdlib>
#include <random>
#include <utility>

#include "backends/mpi/mpi_recording.hpp"
#include "base/error.hpp"
#include "base/text.hpp"
#include "record/writer.hpp"

namespace collsight::bench {
namespace {

/// "Open MPI v4.1.4".
std::string mpi_version() {
  std::array<char, MPI_MAX_LIBRARY_VERSION_STRING> text{};
  int length = 0;
  MPI_Get_library_version(text.data(), &length);
  return std::string(split(split(text.data(), '\n').front(), ',').front());
}

MPI_Datatype mpi_type(DataType type) {
  if (type == DataType::float32) return MPI_FLOAT;
  if (type == DataType::float64) return MPI_DOUBLE;
  if (type == DataType::int32) return MPI_INT32_T;
  throw Error("the MPI backend has no {}", name(type));
}

int rank_in(MPI_Comm comm) {
  int rank = 0;
  MPI_Comm_rank(comm, &rank);
  return rank;
}

int size_of(MPI_Comm comm) {
  int ranks = 0;
  MPI_Comm_size(comm, &ranks);
  return ranks;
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
      : comm_(comm), recording_(agree_on_id(comm), rank_in(comm), size_of(comm), mpi_version()) {
    // Open MPI connects two ranks when they first talk, which takes milliseconds that no collective should
    // pay.
    std::vector<int> greetings(static_cast<std::size_t>(size_of(comm)));
    check_mpi(MPI_Alltoall(MPI_IN_PLACE, 1, MPI_INT, greetings.data(), 1, MPI_INT, comm), "MPI_Alltoall");
  }
  MpiBackend(const MpiBackend&) = delete;
  MpiBackend& operator=(const MpiBackend&) = delete;
  ~MpiBackend() override { MPI_Comm_free(&comm_); }

  [[nodiscard]] int rank() const override { return rank_in(comm_); }
  [[nodiscard]] int ranks() const override { return size_of(comm_); }
  [[nodiscard]] std::map<std::string, std::string> describe() const override {
    return {{"backend", "mpi"}, {"library", mpi_version()}, {"timing", "host"}};
  }

  void reserve(Bytes size) override {
    input_.assign(size, {});
    output_.assign(size, {});
  }
  void write(Buffer buffer, Bytes offset, std::span<const std::byte> bytes) override {
    std::ranges::copy(bytes, place(buffer, offset, bytes.size()));
  }
  void read(Buffer buffer, Bytes offset, std::span<std::byte> bytes) override {
    std::copy_n(place(buffer, offset, bytes.size()), bytes.size(), bytes.begin());
  }

  void enqueue(const Call& call) override {
    if (call.count > INT_MAX) throw Error("MPI cannot send {} elements in one call", call.count);
    require_room(0, total_size(call.collective, call.count, call.type, ranks()).value_or(0));
    const std::uint32_t op = recording_.begin(call);
    const auto began = std::chrono::steady_clock::now();
    const int result = run(call.collective, static_cast<int>(call.count), mpi_type(call.type));
    const Nanos time = std::chrono::steady_clock::now() - began;
    check_mpi(result, name(call.collective));
    recording_.end(op);
    times_.push_back(time);
  }
  void wait() override {}
  std::vector<Nanos> take_times() override { return std::exchange(times_, {}); }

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
  void require_room(Bytes offset, Bytes length) const {
    if (offset + length > input_.size()) throw Error("{} bytes at {} do not fit the buffers", length, offset);
  }

  std::byte* place(Buffer buffer, Bytes offset, Bytes length) {
    require_room(offset, length);
    return (buffer == Buffer::input ? input_ : output_).data() + offset;
  }

  int run(Collective collective, int count, MPI_Datatype type) {
    switch (collective) {
      case Collective::all_reduce:
        return MPI_Allreduce(input_.data(), output_.data(), count, type, MPI_SUM, comm_);
      case Collective::all_gather:
        return MPI_Allgather(input_.data(), count, type, output_.data(), count, type, comm_);
      case Collective::reduce_scatter:
        return MPI_Reduce_scatter_block(input_.data(), output_.data(), count, type, MPI_SUM, comm_);
      case Collective::all_to_all:
        return MPI_Alltoall(input_.data(), count, type, output_.data(), count, type, comm_);
      default:
        throw Error("the MPI backend has no {}", name(collective));
    }
  }

  MPI_Comm comm_;
  MpiRecording recording_;
  std::vector<std::byte> input_;
  std::vector<std::byte> output_;
  std::vector<Nanos> times_;
};

}  // namespace

std::unique_ptr<Backend> duplicate_as_backend(MPI_Comm parent) {
  MPI_Comm comm = MPI_COMM_NULL;
  check_mpi(MPI_Comm_dup(parent, &comm), "MPI_Comm_dup");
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
