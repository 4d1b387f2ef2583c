// The bytes of a file or of standard input, decompressed, and as UTF-8 if they are UTF-16.
#pragma once

#include "base/unpacker.hpp"

namespace collsight {

class Input {
 public:
  /// "-" is standard input.
  explicit Input(const std::filesystem::path& path);

  /// For messages.
  [[nodiscard]] const std::string& name() const { return name_; }

  /// The first mebibyte, without a byte-order mark. It is valid until the first `read`, which still gives it.
  [[nodiscard]] std::string_view beginning() const { return held_; }

  /// Gives how many bytes it put in `room`: 0 only at the end.
  std::size_t read(std::span<char> room);

  /// All that is left. More than `limit` is an error.
  std::string read_all(Bytes limit);

  [[nodiscard]] bool cut_short() const { return unpacker_.cut_short(); }

 private:
  std::string name_;
  Unpacker unpacker_;
  Feed text_;
  std::string held_;
  std::size_t given_ = 0;  ///< Of `held_`.
};

}  // namespace collsight
