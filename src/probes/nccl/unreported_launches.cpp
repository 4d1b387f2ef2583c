#include "probes/nccl/unreported_launches.hpp"

#include <dlfcn.h>
#include <link.h>

#include <algorithm>
#include <span>
#include <string_view>

#include "probes/nccl/communicator.hpp"
#include "probes/nccl/detail.hpp"
#include "probes/nccl/stamps/stamper.hpp"
#include "probes/nccl/subscription.hpp"
#include "probes/writer/warning.hpp"

namespace collsight::nccl {
namespace {

/// A program or a framework that links NCCL statically does not export it.
bool is_nccl_alone(const Dl_info& library) {
  void* handle = ::dlopen(library.dli_fname, RTLD_LAZY | RTLD_NOLOAD);
  if (handle == nullptr) return false;
  Dl_info owner{};
  const void* function = ::dlsym(handle, "ncclGetVersion");
  const bool owns =
      function != nullptr && ::dladdr(function, &owner) != 0 && owner.dli_fbase == library.dli_fbase;
  ::dlclose(handle);
  return owns;
}

struct Variables {
  std::uintptr_t from = 0;  ///< Before the search, an address among them.
  std::uintptr_t to = 0;
};

/// The writable segment that holds the address, less what the loader has made read-only.
int find_variables(dl_phdr_info* library, std::size_t /*size*/, void* data) {
  Variables& variables = *static_cast<Variables*>(data);
  Variables found;
  std::uintptr_t read_only_to = 0;
  for (const Elf64_Phdr& segment : std::span(library->dlpi_phdr, library->dlpi_phnum)) {
    const Variables span{library->dlpi_addr + segment.p_vaddr,
                         library->dlpi_addr + segment.p_vaddr + segment.p_memsz};
    if (segment.p_type == PT_GNU_RELRO) read_only_to = span.to;
    if (segment.p_type == PT_LOAD && (segment.p_flags & PF_W) != 0 && span.from <= variables.from &&
        variables.from < span.to)
      found = span;
  }
  if (found.to == 0) return 0;
  variables = {std::max(found.from, read_only_to), found.to};
  return 1;
}

/// The calling thread's last launch, before interface 5.
struct LastLaunch {
  const void* device_state = nullptr;  ///< Its communicator's, in GPU memory: the kernel's first argument.
  std::uint32_t stamped = 0;           ///< Its id, if it has stamps.
  std::uint8_t stream = 0;
};
constinit thread_local LastLaunch last_launch;

RecordedComm* communicator_with(const void* device_state) {
  if (device_state == nullptr) return nullptr;
  for (const auto& place : communicators) {
    RecordedComm* comm = place.load(std::memory_order_acquire);
    if (comm == nullptr ||
        (comm->number.load(std::memory_order_acquire) != 0 && comm->device_state == device_state))
      return comm;
  }
  return nullptr;
}

/// A kernel's name has that of its function, as in ncclDevKernel_AllReduce_Sum_f32_RING_LL.
Launches::Call call_run_by(void* kernel, const RecordedComm& comm) {
  const char* name = "";
  stamps::driver()->function_name(&name, kernel);
  std::string_view rest = name;
  rest.remove_prefix(std::min(rest.find("Kernel_"), rest.size()));
  if (rest.starts_with("Kernel_SendRecv"))
    return comm.launches.exchanges ? Launches::Call{.function = format::kAllToAllCode}
                                   : Launches::Call{.function = format::kSendRecvCode, .is_message = true};
  Launches::Call call{.function = format::kUnknownCode};
  // Reduce comes before ReduceScatter, so the last that fits is right.
  for (std::uint8_t code = 0; code < format::kSendRecvCode && !rest.empty(); ++code) {
    if (rest.substr(std::string_view("Kernel_").size()).starts_with(kFunctions[code])) call.function = code;
  }
  return call;
}

/// Writes the op of a launch whose own reports cannot be told from those of replays.
std::uint32_t write_op_of_launch(RecordedComm& comm, const Launches::Call& call, std::uint8_t stream) {
  format::OpRecord op{.id = record::next_id(),
                      .comm = comm.number,
                      .function = call.function,
                      .data_type = format::kUnknownCode,
                      .flags = call.is_message ? format::kUnnumbered : format::OpFlags{},
                      .order = comm.enqueued.collectives,
                      .peer = -1,
                      .algorithm = format::kUnknownCode,
                      .protocol = format::kUnknownCode,
                      .stream = stream};
  if (!call.is_message) ++comm.enqueued.collectives;
  if (call.function < kFunctions.size()) op.seq = comm.next_seq[call.function]++;
  record::append(op);
  return op.id;
}

/// Stands in for the call that old NCCL does not report. Null if the communicator is not known yet.
RecordedComm* note_old_launch(void* stream, void* kernel, const void* device_state) {
  last_launch = {device_state, 0, stream_number(stream)};
  const bool captured = stamps::capture_of(stream).has_value();
  RecordedComm* comm = communicator_with(device_state);
  if (comm == nullptr) {
    if (captured) ++detail.unseen_captures;
    return nullptr;
  }
  // Ranks that use the network report replays like any other op, and the other ranks do not.
  if (captured && !comm->subscription->has_channels()) comm->ignores_reports = true;
  Launches::Call call{};
  if (comm->ignores_reports) call = call_run_by(kernel, *comm);
  if (comm->ignores_reports && !captured) call.id = write_op_of_launch(*comm, call, last_launch.stream);
  begin_group();
  note_call(*comm, call, stream, captured);
  return comm;
}

/// Whose launch this is, from interface 5 on. Null if that is unclear.
RecordedComm* communicator_launching(void* stream) {
  if (const ThisThread& thread = this_thread; thread.comms_in_group == 1) return thread.last_called;
  // The group has several, or a thread of NCCL's launches for a non-blocking one.
  RecordedComm* found = nullptr;
  for (const auto& place : communicators) {
    RecordedComm* comm = place.load(std::memory_order_acquire);
    if (comm == nullptr) break;
    if (comm->number.load(std::memory_order_acquire) == 0 ||
        comm->unlaunched_on.load(kRelaxed) != stream_key(stream))
      continue;
    if (found != nullptr) return nullptr;
    found = comm;
  }
  // Every thread has the default streams, so a call on one may be another thread's, and still under way.
  constexpr std::uintptr_t kLastDefaultStream = 3;
  return stream_key(stream) > kLastDefaultStream ? found : nullptr;
}

template <bool kReportsCalls>
int launch_through_probe(const stamps::LaunchConfig* config, void* kernel, void** parameters, void** extra) {
  // CUDA's runtime, which NCCL holds too, passes `parameters`. NCCL passes a buffer, the second word of
  // `extra`.
  RecordedComm* comm = nullptr;
  if (parameters == nullptr && extra != nullptr && this_thread.launch.comm == nullptr) {
    comm = kReportsCalls ? communicator_launching(config->stream)
                         : note_old_launch(config->stream, kernel, *static_cast<void**>(extra[1]));
  }
  const bool began = comm != nullptr && begin_launch(*comm, config->stream);
  const int result = stamps::driver()->launch(config, kernel, parameters, extra);
  if (!began) return result;
  end_launch();
  if (comm->launches.stamped && !comm->launches.captured) last_launch.stamped = comm->launches.id;
  return result;
}

}  // namespace

// It reads variables that NCCL's other threads may be writing, and the padding between them.
[[gnu::no_sanitize("address", "thread")]] bool UnreportedLaunches::find(const void* address, int version) {
  Dl_info library{};
  if (::dladdr(address, &library) == 0 || !is_nccl_alone(library)) return false;
  stand_in_ = version >= 5 ? launch_through_probe<true> : launch_through_probe<false>;
  Variables variables{reinterpret_cast<std::uintptr_t>(address)};
  ::dl_iterate_phdr(find_variables, &variables);
  constexpr std::uintptr_t kSize = sizeof(stamps::LaunchKernel*);
  for (std::uintptr_t at = (variables.from + kSize - 1) / kSize * kSize; at + kSize <= variables.to;
       at += kSize) {
    // NOLINTNEXTLINE(performance-no-int-to-ptr): the loader gives addresses as numbers.
    auto** pointer = reinterpret_cast<stamps::LaunchKernel**>(at);
    if (*pointer == stamps::driver()->launch || *pointer == stand_in_) pointers_.push_back(pointer);
  }
  return !pointers_.empty();
}

void UnreportedLaunches::redirect() const noexcept {
  for (stamps::LaunchKernel** pointer : pointers_) std::atomic_ref(*pointer).store(stand_in_);
}

void tie_to_last_launch(RecordedComm& comm, format::OpRecord& op) noexcept {
  if (last_launch.device_state == nullptr) return;
  comm.device_state = last_launch.device_state;
  op.stream = last_launch.stream;
  if (last_launch.stamped != 0) record::append(format::LaunchedOp{op.id, last_launch.stamped});
}

}  // namespace collsight::nccl
