// A stand-in for NCCL 2.27, which has no all-to-all of its own. Ranks swap data through a file in
// STAND_IN_FOLDER, and each call blocks. Like NCCL, each loaded copy reads NCCL_HOSTID once, and a single GPU
// takes only ranks whose host ids differ. It calls no profiler.
// With STAND_IN_SPOIL=R, rank R's contribution to all-gathers of float32 is wrong.
#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdlib>
#include <cstring>
#include <random>
#include <string>
#include <thread>
#include <utility>
#include <vector>

struct UniqueId {
  std::array<char, 128> text;
};

namespace {

constexpr int kMostRanks = 8;
constexpr std::size_t kSlotBytes = std::size_t{1} << 20U;
constexpr int kFloat32 = 7;
constexpr int kSystemError = 2;
constexpr int kInvalidUsage = 5;

struct Table {
  std::atomic<std::uint64_t> arrivals;
  std::array<std::array<std::byte, kSlotBytes>, kMostRanks> slots;
};

struct Comm {
  Table* table = nullptr;
  std::size_t rank = 0;
  std::size_t ranks = 0;
  std::uint64_t meetings = 0;
  std::atomic<bool> aborted{false};
};

struct Message {
  std::byte* buffer;
  std::size_t bytes;
  std::size_t peer;
  bool sends;
  Comm* comm;
};

thread_local std::vector<Message> grouped;
const char* complaint = "";

std::string setting(const char* name) {
  const char* value = std::getenv(name);
  return value == nullptr ? "" : value;
}

std::size_t bytes_of(std::size_t count, int type) { return count * (type == kFloat32 ? 4 : 8); }

bool meet(Comm& comm) {
  const std::uint64_t goal = ++comm.meetings * comm.ranks;
  ++comm.table->arrivals;
  while (comm.table->arrivals < goal && !comm.aborted)
    std::this_thread::sleep_for(std::chrono::microseconds{20});
  return !comm.aborted;
}

/// Calls `take(rank, slot)` for each rank once all have filled their slots.
template <class Take>
int swap(Comm& comm, const void* own, std::size_t bytes, Take take) {
  if (bytes > kSlotBytes) return kInvalidUsage;
  if (bytes > 0) std::memcpy(comm.table->slots.at(comm.rank).data(), own, bytes);
  if (!meet(comm)) return kSystemError;
  for (std::size_t rank = 0; rank < comm.ranks; ++rank) take(rank, comm.table->slots.at(rank).data());
  return meet(comm) ? 0 : kSystemError;
}

int sum(Comm& comm, const float* from, std::size_t given, float* to, std::size_t first, std::size_t count) {
  return swap(comm, from, given * sizeof(float), [&](std::size_t rank, const std::byte* slot) {
    const float* values = reinterpret_cast<const float*>(slot) + first;
    for (std::size_t at = 0; at < count; ++at) to[at] = (rank == 0 ? 0 : to[at]) + values[at];
  });
}

}  // namespace

#pragma GCC visibility push(default)
extern "C" {

int ncclGetVersion(int* version) {
  *version = 22703;
  return 0;
}
const char* ncclGetErrorString(int error) {
  return error == kInvalidUsage ? "invalid usage (run with NCCL_DEBUG=WARN for details)" : "system error";
}
const char* ncclGetLastError(void* /*comm*/) { return complaint; }

int ncclGetUniqueId(UniqueId* id) {
  const std::string chosen = setting("NCCL_COMM_ID");
  const std::string text = chosen.empty() ? std::to_string(std::random_device{}()) : chosen;
  *id = {};
  text.copy(id->text.data(), id->text.size() - 1);
  return 0;
}

int ncclCommDestroy(void* handle) {
  const auto* comm = static_cast<Comm*>(handle);
  ::munmap(comm->table, sizeof(Table));
  delete comm;
  return 0;
}

int ncclCommInitRank(void** handle, int ranks, UniqueId id, int rank) {
  static const std::string host = setting("NCCL_HOSTID");
  const std::string file = setting("STAND_IN_FOLDER") + "/" + id.text.data();
  const int fd = ::open(file.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0600);
  complaint = "no way to the other ranks";
  if (fd < 0 || ::ftruncate(fd, sizeof(Table)) != 0) return kSystemError;
  auto* comm =
      new Comm{static_cast<Table*>(::mmap(nullptr, sizeof(Table), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0)),
               static_cast<std::size_t>(rank), static_cast<std::size_t>(ranks)};
  ::close(fd);
  *handle = comm;
  int same_host = 0;
  swap(*comm, host.c_str(), host.size() + 1, [&](std::size_t other, const std::byte* slot) {
    same_host += host == reinterpret_cast<const char*>(slot) ? 1 : 0;
    if (other == 0 && rank == 0) ::unlink(file.c_str());
  });
  const bool duplicate = same_host > 1 && setting("STAND_IN_GPUS") == "1";
  complaint = duplicate ? "Duplicate GPU detected" : "";
  return duplicate ? kInvalidUsage : 0;
}

int ncclCommSplit(void* comm, int color, int /*key*/, void** part, void* /*config*/) {
  *part = nullptr;
  return color == -1 && meet(*static_cast<Comm*>(comm)) ? 0 : kInvalidUsage;
}
int ncclCommGetAsyncError(void* /*comm*/, int* error) {
  *error = 0;
  return 0;
}
int ncclCommAbort(void* comm) {
  // Its owner may still be inside a call, so it is kept.
  static auto& kept = *new std::array<std::atomic<void*>, 64>;
  static std::atomic<std::size_t> count{0};
  kept.at(count++) = comm;
  static_cast<Comm*>(comm)->aborted = true;
  return 0;
}

int ncclAllReduce(const float* from, float* to, std::size_t count, int /*type*/, int /*op*/, void* comm,
                  void* /*stream*/) {
  return sum(*static_cast<Comm*>(comm), from, count, to, 0, count);
}
int ncclReduceScatter(const float* from, float* to, std::size_t count, int /*type*/, int /*op*/, void* handle,
                      void* /*stream*/) {
  Comm& comm = *static_cast<Comm*>(handle);
  return sum(comm, from, count * comm.ranks, to, count * comm.rank, count);
}
int ncclAllGather(const void* from, std::byte* to, std::size_t count, int type, void* comm,
                  void* /*stream*/) {
  const std::size_t bytes = bytes_of(count, type);
  return swap(*static_cast<Comm*>(comm), from, bytes, [&](std::size_t rank, const std::byte* slot) {
    std::memcpy(to + rank * bytes, slot, bytes);
    if (type == kFloat32 && setting("STAND_IN_SPOIL") == std::to_string(rank))
      to[rank * bytes] ^= std::byte{1};
  });
}

int ncclGroupStart() { return 0; }
int ncclSend(std::byte* from, std::size_t count, int type, int peer, void* comm, void* /*stream*/) {
  grouped.push_back(
      {from, bytes_of(count, type), static_cast<std::size_t>(peer), true, static_cast<Comm*>(comm)});
  return 0;
}
int ncclRecv(std::byte* to, std::size_t count, int type, int peer, void* comm, void* /*stream*/) {
  grouped.push_back(
      {to, bytes_of(count, type), static_cast<std::size_t>(peer), false, static_cast<Comm*>(comm)});
  return 0;
}
int ncclGroupEnd() {
  const std::vector<Message> messages = std::exchange(grouped, {});
  Comm& comm = *messages.front().comm;
  const std::size_t bytes = messages.front().bytes;
  std::vector<std::byte> outgoing(bytes * comm.ranks);
  for (const Message& message : messages) {
    if (message.sends) std::memcpy(&outgoing[message.peer * bytes], message.buffer, bytes);
  }
  return swap(comm, outgoing.data(), outgoing.size(), [&](std::size_t rank, const std::byte* slot) {
    for (const Message& message : messages) {
      if (!message.sends && message.peer == rank)
        std::memcpy(message.buffer, slot + comm.rank * bytes, bytes);
    }
  });
}
}
#pragma GCC visibility pop
