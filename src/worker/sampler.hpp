// One rank's calls and clocks: it launches iterations as a method says, and gives its own times for them.
#pragma once

#include "worker/method.hpp"
#include "worker/worker.hpp"

namespace collsight::bench {

/// Every rank of the job makes the same calls of it at once. All times are in µs, and of one call.
class CallTimer {
 public:
  /// `group` is the communicator to measure, and null on a rank that only waits: its times are 0.
  CallTimer(const Method& method, ConnectedRank& rank, Backend* group)
      : method_(method), rank_(rank), group_(group) {}

  /// Sets the call that the others make. Each buffer has `room` for it to move through.
  void choose(const Call& call, Bytes room);

  /// Makes the call once where it says, through a graph if the method has them.
  void call_for_check();
  /// Makes `count` calls and waits for them; gives the host's time for each.
  double warm_up(int count);

  struct Batches {
    std::vector<double> until_ended;
    std::vector<double> until_returned;
  };
  Batches batches(int count, int iterations);

  /// By `events` or `kernel`.
  std::vector<double> single_iterations(int count, Timing timing);

  /// The median by which the host's time for a synchronised call exceeds the device's.
  double dispatch(int count, Timing timing);

 private:
  void barrier();
  /// If `marked`, between two marks.
  void launch(int iteration, bool marked = false);
  void wait();
  /// Gives the host's time in a barrier that is not to count.
  Nanos iterate(int iteration, bool marked);
  std::function<void()> captured(const std::function<void()>& launches);
  std::vector<double> device_times(std::size_t count, Timing timing);

  const Method& method_;
  ConnectedRank& rank_;
  Backend* group_;
  Call call_;
  Bytes stride_ = 0;
  Bytes places_ = 1;
  int next_iteration_ = 0;
  std::vector<Call> grouped_;
  std::function<void()> replay_;
};

}  // namespace collsight::bench
