// A profiler plugin that writes its callbacks to $CAPTURE_FILE. It asks for $CAPTURE_MASK, or for all.
#include <unistd.h>

#include <bit>
#include <cstdio>
#include <cstdlib>
#include <mutex>
#include <string>

#include "probes/nccl/tools/capture_format.hpp"
#include "probes/nccl/translate.hpp"

namespace collsight::test {
namespace {

using namespace nccl;

std::mutex capture_mutex;
std::uintptr_t last_comm = 0;
std::uintptr_t last_handle = 0;

std::string word(void* handle) { return std::to_string(std::bit_cast<std::uintptr_t>(handle)); }
std::string word(const char* text) { return text == nullptr || *text == '\0' ? "-" : text; }
std::string word(std::integral auto number) { return std::to_string(number); }

template <class... Values>
std::string words(const char* verb, Values... values) {
  return (std::string(verb) + ... + (' ' + word(values)));
}

/// The caller holds the mutex.
int log_line(const std::string& line) {
  static std::FILE* const file = std::fopen(std::getenv("CAPTURE_FILE"), "ae");
  static int threads = 0;
  thread_local const int thread = ++threads;
  if (file == nullptr) return 1;
  std::fprintf(file, "%d %s\n", thread, line.c_str());
  if (line.starts_with("finalize")) std::fflush(file);
  return 0;
}

int init_v5(void** context, std::uint64_t id, int* mask, const char* /*name*/, int nodes, int ranks, int rank,
            Logger /*logger*/) {
  const std::scoped_lock lock(capture_mutex);
  const char* asked = std::getenv("CAPTURE_MASK");
  *mask = asked != nullptr ? std::stoi(asked) : types_of(kNewestInterface);
  *context = std::bit_cast<void*>(++last_comm);
  return log_line(words("init", *context, id, nodes, ranks, rank));
}

int init_v4(void** context, int* mask, const char* name, std::uint64_t id, int nodes, int ranks, int rank,
            Logger logger) {
  return init_v5(context, id, mask, name, nodes, ranks, rank, logger);
}

int init_v1(void** context, int* mask) { return init_v5(context, 0, mask, nullptr, 0, 0, 0, nullptr); }

int start(void* context, void** handle, Event* given) {
  const std::scoped_lock lock(capture_mutex);
  Event event = *given;
  if (event.type == kProxyOp && event.proxy_op.pid == ::getpid()) event.proxy_op.pid = 0;
  *handle = std::bit_cast<void*>(++last_handle);
  std::string line =
      words("start", context, *handle, kEventTypes.at(std::countr_zero(event.type)).data(), event.parent);
  visit_members(event, [&](auto member) { line += ' ' + word(member); });
  return log_line(line);
}

template <class Old>
int start_old(void* context, void** handle, Old* old) {
  Event event = upgraded(*old);
  return start(context, handle, &event);
}

int state(void* handle, int state, StateArguments* arguments) {
  const std::scoped_lock lock(capture_mutex);
  std::uint64_t value = 0;
  if (state >= kProxyIdle && state <= kProxyAppended) {
    value = static_cast<std::uint64_t>(arguments->appended_ops);
  } else if (arguments != nullptr && state != kProxyOpRuns) {
    value = arguments->gpu_ns;
  }
  return log_line(words("state", handle, state, value));
}

int stop(void* handle) {
  const std::scoped_lock lock(capture_mutex);
  return log_line(words("stop", handle));
}

int finalize(void* context) {
  const std::scoped_lock lock(capture_mutex);
  return log_line(words("finalize", context));
}

}  // namespace

// Each build of this file exports one of these.
extern "C" {
// NOLINTBEGIN(readability-identifier-naming)
[[gnu::visibility("default")]] PluginV1 ncclProfiler_v1{"capture", init_v1, start_old, stop, state, finalize};
[[gnu::visibility("default")]] PluginV3 ncclProfiler_v3{"capture", init_v1, start_old, stop, state, finalize};
[[gnu::visibility("default")]] PluginV4 ncclProfiler_v4{"capture", init_v4, start_old, stop, state, finalize};
[[gnu::visibility("default")]] PluginV5 ncclProfiler_v5{"capture", init_v5, start, stop, state, finalize};
// NOLINTEND(readability-identifier-naming)
}

}  // namespace collsight::test
