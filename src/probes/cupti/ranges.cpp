// Records NVTX ranges. They come straight from NVTX, so they need neither CUPTI nor a GPU.
#include <pthread.h>

#include <algorithm>
#include <map>
#include <mutex>
#include <set>
#include <string>
#include <vector>

#include "probes/cupti/names.hpp"
#include "probes/cupti/nvtx.hpp"
#include "probes/writer/writer.hpp"

namespace collsight::cupti {
namespace {

/// Names such as "step 1234" never repeat, and each costs room in every segment until it is forgotten.
constexpr std::size_t kRangeNameBytes = std::size_t{128} << 10U;
/// Bounds for a program that forgets to end its ranges, or registers new texts for ever.
constexpr std::size_t kMostOpenRanges = 4096;
constexpr std::size_t kMostHandles = 65536;
constexpr std::size_t kLongestText = 1024;

/// NVTX's handle for a domain or a registered string. Null is the default domain.
using DomainHandle = const std::string*;

struct OpenRange {
  DomainHandle domain = nullptr;
  std::string name;
  std::int64_t start_ns = 0;
  std::uint32_t thread = 0;
};

struct RangeTable {
  std::mutex mutex;
  Names names{kRangeNameBytes};
  std::set<std::string> handles;
  std::map<std::uint64_t, OpenRange> started;
  std::uint64_t last_id = 0;
};

struct ThreadRanges {
  std::uint32_t thread = record::thread_id();
  std::vector<OpenRange> pushed;
  std::size_t unkept = 0;  ///< Pushes beyond the bound, whose pops are still to come.
};

/// Never destroyed. A forked child, which has no recording, keeps the old handles alive and gets a free lock.
RangeTable& range_table() {
  static RangeTable* current = [] {
    ::pthread_atfork(nullptr, nullptr, [] { current = new RangeTable; });
    return new RangeTable;
  }();
  return *current;
}

/// Owned through a key, since a `thread_local` would be gone before the ranges in other destructors.
ThreadRanges& thread_ranges() {
  static const pthread_key_t kKey = [] {
    pthread_key_t key{};
    if (::pthread_key_create(&key, [](void* ranges) { delete static_cast<ThreadRanges*>(ranges); }) != 0)
      throw std::bad_alloc();
    return key;
  }();
  if (void* known = ::pthread_getspecific(kKey)) return *static_cast<ThreadRanges*>(known);
  auto* made = new ThreadRanges;
  ::pthread_setspecific(kKey, made);
  return *made;
}

template <class Letter>
std::string text_of(const Letter* letters) {
  std::string text;
  for (; letters != nullptr && *letters != 0 && text.size() < kLongestText; ++letters) {
    const bool is_narrow = sizeof(Letter) == 1 || static_cast<std::uint32_t>(*letters) < 0x80;
    text += is_narrow ? static_cast<char>(*letters) : '?';
  }
  return text;
}

std::string text_of(const nvtx::Attributes* attributes) {
  if (attributes == nullptr || attributes->message == nullptr) return {};
  if (attributes->message_type == nvtx::MessageType::ascii)
    return text_of(static_cast<const char*>(attributes->message));
  if (attributes->message_type == nvtx::MessageType::wide)
    return text_of(static_cast<const wchar_t*>(attributes->message));
  return attributes->message_type == nvtx::MessageType::registered
             ? *static_cast<DomainHandle>(attributes->message)
             : "";
}

/// Nothing may be thrown into NVTX's caller.
template <class Work>
auto or_dropped(Work work) noexcept -> decltype(work()) try {
  return work();
} catch (const std::exception&) {
  record::count_dropped(1);
  return decltype(work())();
}

template <class MessageType>
OpenRange begin_range(DomainHandle domain, const MessageType* message) {
  return {domain, domain != nullptr ? *domain + ':' + text_of(message) : text_of(message),
          record::monotonic_ns(), thread_ranges().thread};
}

void record_range(const OpenRange& range) {
  const std::int64_t end_ns = record::monotonic_ns();
  std::unique_lock lock(range_table().mutex);
  const std::uint32_t name = range_table().names.id_of(range.name);
  lock.unlock();
  record::append(format::GpuActivityRecord{.start_ns = range.start_ns,
                                           .end_ns = end_ns,
                                           .name = name,
                                           .stream = range.thread,
                                           .activity = static_cast<std::uint8_t>(format::Activity::range)});
}

int depth_in(const ThreadRanges& ranges, DomainHandle domain) {
  return static_cast<int>(std::count_if(ranges.pushed.begin(), ranges.pushed.end(),
                                        [domain](const OpenRange& range) { return range.domain == domain; }));
}

template <class MessageType>
int push_range(DomainHandle domain, const MessageType* message) noexcept {
  return or_dropped([=] {
    ThreadRanges& ranges = thread_ranges();
    const int depth = depth_in(ranges, domain);
    if (ranges.pushed.size() < kMostOpenRanges) {
      ranges.pushed.push_back(begin_range(domain, message));
    } else {
      ++ranges.unkept;
      record::count_dropped(1);
    }
    return depth;
  });
}

int pop_range(DomainHandle domain) noexcept {
  return or_dropped([=] {
    ThreadRanges& ranges = thread_ranges();
    if (ranges.unkept > 0) {
      --ranges.unkept;
      return depth_in(ranges, domain);
    }
    const auto top = std::find_if(ranges.pushed.rbegin(), ranges.pushed.rend(),
                                  [domain](const OpenRange& range) { return range.domain == domain; });
    if (top == ranges.pushed.rend()) return -1;
    record_range(*top);
    ranges.pushed.erase(std::next(top).base());
    return depth_in(ranges, domain);
  });
}

template <class MessageType>
std::uint64_t start_range(DomainHandle domain, const MessageType* message) noexcept {
  return or_dropped([=] {
    RangeTable& table = range_table();
    const std::scoped_lock lock(table.mutex);
    if (table.started.size() == kMostOpenRanges) {
      table.started.erase(table.started.begin());
      record::count_dropped(1);
    }
    table.started.emplace(++table.last_id, begin_range(domain, message));
    return table.last_id;
  });
}

void end_range(DomainHandle /*domain*/, std::uint64_t id) noexcept {
  or_dropped([=] {
    std::unique_lock lock(range_table().mutex);
    const auto ended = range_table().started.extract(id);
    lock.unlock();
    if (ended) record_range(ended.mapped());
  });
}

template <class Letter>
DomainHandle make_handle(const Letter* text) noexcept {
  return or_dropped([=]() -> DomainHandle {
    RangeTable& table = range_table();
    const std::scoped_lock lock(table.mutex);
    if (table.handles.size() < kMostHandles) return &*table.handles.insert(text_of(text)).first;
    const auto known = table.handles.find(text_of(text));
    return known != table.handles.end() ? &*known : nullptr;
  });
}

template <auto Work, class... Arguments>
auto in_default_domain(Arguments... arguments) noexcept {
  return Work(nullptr, arguments...);
}

}  // namespace

bool nvtx::attach(TableGetter* table) {
  const auto* callbacks = static_cast<const Callbacks*>(table(kCallbacksTable));
  Function** slots = nullptr;
  unsigned last = 0;
  if (callbacks == nullptr || callbacks->slots_of(Module::core, &slots, &last) == 0) return false;
  const auto fill = [&](unsigned slot, auto* function) {
    if (slot <= last && slots[slot] != nullptr) *slots[slot] = reinterpret_cast<Function>(function);
  };
  fill(kStartEx, &in_default_domain<start_range<Attributes>, const Attributes*>);
  fill(kStartA, &in_default_domain<start_range<char>, const char*>);
  fill(kStartW, &in_default_domain<start_range<wchar_t>, const wchar_t*>);
  fill(kPushEx, &in_default_domain<push_range<Attributes>, const Attributes*>);
  fill(kPushA, &in_default_domain<push_range<char>, const char*>);
  fill(kPushW, &in_default_domain<push_range<wchar_t>, const wchar_t*>);
  fill(kEnd, &in_default_domain<end_range, std::uint64_t>);
  fill(kPop, &in_default_domain<pop_range>);

  if (callbacks->slots_of(Module::domains, &slots, &last) == 0) return true;
  fill(kDomainStart, start_range<Attributes>);
  fill(kDomainEnd, end_range);
  fill(kDomainPush, push_range<Attributes>);
  fill(kDomainPop, pop_range);
  fill(
      kRegisterA, +[](DomainHandle, const char* text) { return make_handle(text); });
  fill(
      kRegisterW, +[](DomainHandle, const wchar_t* text) { return make_handle(text); });
  fill(kCreateA, make_handle<char>);
  fill(kCreateW, make_handle<wchar_t>);
  return true;
}

}  // namespace collsight::cupti
