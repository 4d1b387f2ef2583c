// The bytes of a file or of standard input, unpacked if they are gzip or zstd, and as UTF-8 if they are
// UTF-16.
#pragma once

#include <filesystem>
#include <functional>
#include <span>
#include <string>
#include <string_view>

#include "base/units.hpp"

namespace collsight {

class Input {
 public:
  /// The limits, after unpacking. Real traces and logs unpack to 10 to 50 times their size.
  static constexpr Bytes kLargest = Bytes{64} << 30U;
  static constexpr Bytes kMostExpansion = 500;
  static constexpr Bytes kExpansionFreeUpTo = Bytes{64} << 20U;

  /// "-" is standard input.
  explicit Input(const std::filesystem::path& path);
  Input(const Input&) = delete;
  Input& operator=(const Input&) = delete;
  ~Input() = default;

  /// For messages.
  [[nodiscard]] const std::string& name() const { return name_; }

  /// The first mebibyte, without a byte-order mark. It is valid until the first `read`, which still gives it.
  [[nodiscard]] std::string_view beginning() const { return beginning_; }

  /// Gives how many bytes it put in `room`: 0 only at the end.
  std::size_t read(std::span<char> room);

  /// All that is left. More than `limit` is an error.
  std::string read_all(Bytes limit);

  /// Whether the packed data stopped before its end mark. What came before that is still read.
  [[nodiscard]] bool cut_short() const { return cut_short_; }

 private:
  void check_size(Bytes size) const;
  std::size_t pull(std::span<char> room);

  std::string name_;
  std::function<std::size_t(std::span<char>)> feed_;
  std::string beginning_;
  std::size_t given_ = 0;  ///< Of `beginning_`.
  Bytes stored_ = 0;       ///< Taken from the file.
  Bytes unpacked_ = 0;
  bool cut_short_ = false;
};

}  // namespace collsight
