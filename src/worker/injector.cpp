#include "worker/injector.hpp"

#include <unistd.h>

#include <algorithm>
#include <csignal>

#include "base/error.hpp"
#include "worker/socket_probe.hpp"

namespace collsight::bench {
namespace {

void slow_down(const Fault& link) {
  std::string spec =
      fmt::format("us={},calls=send,rank={}", link.delay / std::chrono::microseconds{1}, link.rank);
  if (link.peer) spec += fmt::format(",peer={}", *link.peer);
  if (!set_socket_delay(spec))
    throw Error("slow-link: the socket probe is not loaded, or refused \"{}\"", spec);
}

}  // namespace

void Injector::start(const Fault& fault) {
  // The socket probe in a link's far end must say which connections are that rank's.
  if (fault.rank != backend_.rank() && fault.peer != backend_.rank()) return;
  if (fault.kind == FaultKind::slow_link) slow_down(fault);
  if (fault.kind == FaultKind::starved_proxy) starvation_.emplace(fault.rank);
  started_.push_back(fault);
}

void Injector::stop() {
  if (has_started(FaultKind::slow_link)) set_socket_delay("");
  starvation_.reset();
  started_.clear();
}

void Injector::before_collective(Backend* in_use) {
  for (const Fault& fault : started_) {
    if (fault.kind == FaultKind::late_rank) {
      // Otherwise the sleep would overlap the collectives that are still queued, and delay nothing.
      (in_use == nullptr ? backend_ : *in_use).wait();
      std::this_thread::sleep_for(fault.delay);
    }
    if (fault.kind == FaultKind::dead_rank) {
      if (shares_process_) throw Error("ended by --inject {}", show_fault(fault));
      ::kill(::getpid(), SIGKILL);
    }
    while (fault.kind == FaultKind::hang) ::pause();
  }
}

bool Injector::has_started(FaultKind kind) const {
  return std::ranges::count(started_, kind, &Fault::kind) > 0;
}

}  // namespace collsight::bench
