#include "bare_loop.hpp"

#include <mpi.h>

#include <algorithm>
#include <barrier>
#include <cstdlib>
#include <deque>
#include <thread>

#include "launch/child.hpp"
#include "worker/backends/nccl/nccl_api.hpp"

namespace collsight::benchmark {
namespace {

using bench::Cuda;
using bench::Nccl;

/// One rank's times, one size after another. `call` takes an offset and a count.
template <class Call, class Wait, class Barrier>
std::vector<double> time_batches(const BareLoop& loop, Call call, Wait wait, Barrier barrier) {
  std::vector<double> times;
  for (const Bytes size : loop.sizes) {
    const Bytes places = loop.sizes.back() / size;
    call(0, size / sizeof(float));
    wait();
    for (int batch = 0; batch < loop.batches; ++batch) {
      barrier();
      const auto began = std::chrono::steady_clock::now();
      for (int done = 0; done < loop.iterations; ++done)
        call(static_cast<Bytes>(done) % places * size, size / sizeof(float));
      wait();
      times.push_back(to_us(std::chrono::steady_clock::now() - began) / loop.iterations);
    }
  }
  return times;
}

std::vector<std::vector<double>> means_by_size(std::vector<double> sums, const BareLoop& loop, int ranks) {
  for (double& sum : sums) sum /= ranks;
  std::vector<std::vector<double>> by_size;
  for (auto from = sums.begin(); from != sums.end(); from += loop.batches)
    by_size.emplace_back(from, from + loop.batches);
  return by_size;
}

std::vector<double> run_nccl_rank(const BareLoop& loop, const Cuda& cuda, const Nccl& nccl, Nccl::Comm comm,
                                  std::barrier<>& all) {
  constexpr auto kType = static_cast<int>(DataType::float32);
  Cuda::Stream stream = nullptr;
  Cuda::Memory from = nullptr;
  Cuda::Memory to = nullptr;
  cuda.check(cuda.create_stream(&stream, Cuda::kNonBlockingStream), "cuStreamCreate");
  for (Cuda::Memory* buffer : {&from, &to})
    cuda.check(cuda.allocate(buffer, loop.sizes.back()), "cuMemAlloc");
  all.arrive_and_wait();
  const auto call = [&](Bytes offset, std::size_t count) {
    nccl.check(loop.collective == Collective::broadcast
                   ? nccl.broadcast(from + offset, to + offset, count, kType, 0, comm, stream)
                   : nccl.all_reduce(from + offset, to + offset, count, kType, 0, comm, stream),
               "the collective");
  };
  const auto wait = [&] {
    while (cuda.query_stream(stream) == Cuda::kNotReady) std::this_thread::yield();
  };
  return time_batches(loop, call, wait, [&all] { all.arrive_and_wait(); });
}

}  // namespace

std::vector<std::vector<double>> run_on_mpi(const BareLoop& loop) {
  int provided = 0;
  int rank = 0;
  int ranks = 0;
  MPI_Init_thread(nullptr, nullptr, MPI_THREAD_SERIALIZED, &provided);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  std::vector<std::byte> from(loop.sizes.back());
  std::vector<std::byte> to(from);
  const auto call = [&](Bytes offset, std::size_t count) {
    if (loop.collective == Collective::all_reduce) {
      MPI_Allreduce(&from[offset], &to[offset], static_cast<int>(count), MPI_FLOAT, MPI_SUM, MPI_COMM_WORLD);
      return;
    }
    // Out of place, the root's own output is a part of the result.
    if (rank == 0) std::copy_n(&from[offset], count * sizeof(float), &to[offset]);
    MPI_Bcast(&to[offset], static_cast<int>(count), MPI_FLOAT, 0, MPI_COMM_WORLD);
  };
  std::vector<double> times = time_batches(
      loop, call, [] {}, [] { MPI_Barrier(MPI_COMM_WORLD); });
  MPI_Allreduce(MPI_IN_PLACE, times.data(), static_cast<int>(times.size()), MPI_DOUBLE, MPI_SUM,
                MPI_COMM_WORLD);
  MPI_Finalize();
  return means_by_size(rank == 0 ? times : std::vector<double>{}, loop, ranks);
}

std::vector<std::vector<double>> run_on_nccl_threads(const BareLoop& loop, int ranks) {
  const Cuda cuda;
  Cuda::Context context = nullptr;
  cuda.check(cuda.init(0), "cuInit");
  cuda.check(cuda.retain_context(&context, cuda.device_numbered(0)), "cuDevicePrimaryCtxRetain");
  cuda.check(cuda.set_context(context), "cuCtxSetCurrent");
  std::deque<Nccl> copies;
  Nccl::UniqueId id;
  for (int rank = 0; rank < ranks; ++rank) {
    const Nccl& nccl =
        copies.emplace_back(bench::SharedLibrary::private_copy(launch::variable("COLLSIGHT_NCCL_LIBRARY")));
    // A copy reads it once, as it makes its first communicator.
    ::setenv("NCCL_HOSTID", fmt::format("bare{}", rank).c_str(), 1);
    Nccl::Comm alone = nullptr;
    nccl.check(nccl.unique_id(&id), "ncclGetUniqueId");
    nccl.check(nccl.init_rank(&alone, 1, id, 0), "ncclCommInitRank");
    nccl.check(nccl.destroy(alone), "ncclCommDestroy");
  }
  copies.front().check(copies.front().unique_id(&id), "ncclGetUniqueId");

  std::barrier all(ranks);
  std::vector<std::vector<double>> by_rank(copies.size());
  std::vector<std::jthread> threads;
  threads.reserve(copies.size());
  for (std::size_t rank = 0; rank < copies.size(); ++rank) {
    threads.emplace_back([&, rank] {
      const Nccl& nccl = copies[rank];
      Nccl::Comm comm = nullptr;
      cuda.check(cuda.set_context(context), "cuCtxSetCurrent");
      nccl.check(nccl.init_rank(&comm, ranks, id, static_cast<int>(rank)), "ncclCommInitRank");
      by_rank[rank] = run_nccl_rank(loop, cuda, nccl, comm, all);
      all.arrive_and_wait();
      nccl.destroy(comm);
    });
  }
  threads.clear();
  std::vector<double> sums(by_rank.front().size());
  for (const std::vector<double>& own : by_rank) std::ranges::transform(sums, own, sums.begin(), std::plus{});
  return means_by_size(sums, loop, ranks);
}

}  // namespace collsight::benchmark
