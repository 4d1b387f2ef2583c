// NVTX's interface to tools, as far as the probe uses it. It has only grown since NVTX 2.
#pragma once

#include <cstddef>
#include <cstdint>

namespace collsight::cupti::nvtx {

using TableGetter = const void*(std::uint32_t id);
constexpr std::uint32_t kCallbacksTable = 1;

enum class Module : std::uint32_t { core = 1, domains = 5 };
using Function = void (*)();

struct Callbacks {
  std::size_t bytes;
  /// Gives a module's slots, by the numbers below.
  int (*slots_of)(Module module, Function*** slots, unsigned* last);
};

enum CoreSlot : std::uint8_t {
  kStartEx = 4,
  kStartA = 5,
  kStartW = 6,
  kEnd = 7,
  kPushEx = 8,
  kPushA = 9,
  kPushW = 10,
  kPop = 11
};
enum DomainSlot : std::uint8_t {
  kDomainStart = 2,
  kDomainEnd = 3,
  kDomainPush = 4,
  kDomainPop = 5,
  kRegisterA = 10,
  kRegisterW = 11,
  kCreateA = 12,
  kCreateW = 13
};

enum class MessageType : std::int32_t { none = 0, ascii = 1, wide = 2, registered = 3 };

struct Attributes {
  std::uint16_t version;
  std::uint16_t bytes;
  std::uint32_t category;
  std::int32_t colour_type;
  std::uint32_t colour;
  std::int32_t payload_type;
  std::int32_t reserved;
  std::uint64_t payload;
  MessageType message_type;
  const void* message;
};

/// Fills the slots of one copy of NVTX; each library that uses it has its own. False if it is too old.
bool attach(TableGetter* table);

}  // namespace collsight::cupti::nvtx
