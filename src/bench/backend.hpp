// All that a benchmark needs of a collective library.
#pragma once

#include <cstddef>
#include <functional>
#include <map>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "model/collective.hpp"

namespace collsight::bench {

/// One collective from the input buffer to the output buffer. Reductions are sums.
struct Call {
  Collective collective = Collective::all_reduce;
  std::uint64_t count = 0;  ///< NCCL's: per rank for all-gather, reduce-scatter and all-to-all.
  DataType type = DataType::float32;
};

/// The call for nccl-tests' `size`, rounded down to whole elements. Its count is 0 if the size is too small.
Call call_of_size(Collective collective, Bytes size, int ranks);

enum class Buffer : std::uint8_t { input, output };

/// One rank's end of a communicator. Only the thread that made it may use it, but for `abort`.
class Backend {
 public:
  virtual ~Backend() = default;

  [[nodiscard]] virtual int rank() const = 0;
  [[nodiscard]] virtual int ranks() const = 0;
  /// For the measurements' setup: the library and its version, the device.
  [[nodiscard]] virtual std::map<std::string, std::string> describe() const = 0;

  /// Gives both buffers room for `size`, and loses what they held. All ranks call it together, while idle.
  virtual void reserve(Bytes size) = 0;
  virtual void write(Buffer buffer, Bytes offset, std::span<const std::byte> bytes) = 0;
  virtual void read(Buffer buffer, Bytes offset, std::span<std::byte> bytes) = 0;

  /// Starts a collective after those before it. It may or may not have ended when this returns.
  virtual void enqueue(const Call& call) = 0;
  /// Until all that was enqueued has ended.
  virtual void wait() = 0;
  /// Waits, and gives how long each collective since the last `take_times` took on this rank.
  virtual std::vector<Nanos> take_times() = 0;

  /// A barrier that the recording does not show. After work that takes some ranks longer than others, it
  /// keeps them from looking late at the next collective.
  virtual void align() = 0;
  /// Every rank's `values`, in order of rank. All give as many. The recording may show it as an all-gather.
  virtual std::vector<double> gather(std::span<const double> values) = 0;

  /// Gives the communicator up, from any thread and without waiting: a call that is stuck in it throws, as
  /// all later ones do. Abort every rank that shares a GPU before destroying any. MPI cannot leave a
  /// collective, so there it ends the process, with status 0 and the recording closed.
  virtual void abort() = 0;
};

/// The ranks that one worker process holds.
class World {
 public:
  virtual ~World() = default;

  [[nodiscard]] virtual int ranks() const = 0;
  [[nodiscard]] virtual std::vector<int> own_ranks() const = 0;

  /// A new communicator of all ranks, which all call this together, each within `on_each_rank`. It reads
  /// COLLSIGHT_DIR anew if no other communicator is open in the process. NCCL gives the same id to all
  /// communicators that meet by NCCL_COMM_ID, so a recording cannot tell two of those apart.
  virtual std::unique_ptr<Backend> connect(int rank) = 0;
};

/// Runs `work(rank)` for each of the process's ranks at once, and then throws the first error, if any. Each
/// has a thread named for its rank, which the socket probe knows as that rank's.
void on_each_rank(const World& world, const std::function<void(int)>& work);

/// "rank-3". The threads that a rank's thread creates inherit it.
std::string rank_thread_name(int rank);

}  // namespace collsight::bench
