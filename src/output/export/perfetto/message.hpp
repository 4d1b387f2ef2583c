// Appends the fields of a protocol buffer to a string.
#pragma once

#include <bit>
#include <concepts>
#include <cstdint>
#include <string>
#include <string_view>

namespace collsight::perfetto {

class ProtoMessage {
 public:
  explicit ProtoMessage(std::string& bytes) : bytes_(bytes) {}

  /// A field of `parent`, which must be left alone until this ends.
  ProtoMessage(ProtoMessage& parent, std::uint32_t field) : bytes_(parent.bytes_) {
    add_key(field, kSized);
    bytes_ += '\0';
    begin_ = bytes_.size();
  }
  ProtoMessage(const ProtoMessage&) = delete;
  ProtoMessage& operator=(const ProtoMessage&) = delete;

  ~ProtoMessage() {
    if (begin_ == 0) return;
    std::string length;
    ProtoMessage(length).add_varint(bytes_.size() - begin_);
    bytes_.replace(begin_ - 1, 1, length);
  }

  void add_whole(std::uint32_t field, std::integral auto value) {
    add_key(field, kVarint);
    add_varint(static_cast<std::uint64_t>(value));
  }

  void add_fixed64(std::uint32_t field, std::uint64_t value) {
    add_key(field, kEightBytes);
    for (unsigned shift = 0; shift < 64; shift += 8) bytes_ += static_cast<char>(value >> shift);
  }
  void add_double(std::uint32_t field, double value) {
    add_fixed64(field, std::bit_cast<std::uint64_t>(value));
  }

  /// A string, or a message that is already encoded.
  void add_bytes(std::uint32_t field, std::string_view value) {
    add_key(field, kSized);
    add_varint(value.size());
    bytes_ += value;
  }

 private:
  enum WireType : std::uint8_t { kVarint = 0, kEightBytes = 1, kSized = 2 };

  void add_key(std::uint32_t field, WireType type) { add_varint(field << 3U | type); }

  void add_varint(std::uint64_t value) {
    for (; value >= 0x80; value >>= 7U) bytes_ += static_cast<char>(value | 0x80U);
    bytes_ += static_cast<char>(value);
  }

  std::string& bytes_;
  std::size_t begin_ = 0;  ///< Of a nested message's fields, after one byte for its length.
};

}  // namespace collsight::perfetto
