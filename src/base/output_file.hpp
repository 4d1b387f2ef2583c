// What keeps an output from destroying a user's file. A command asks before its work, and after long work
// again. It then writes through a `Draft`, so that a failure leaves the old file whole.
#pragma once

#include <filesystem>
#include <span>
#include <string_view>

#include "base/files.hpp"

namespace collsight {

/// A kind of output, and the signs of a file that collsight, of any version, wrote as that.
struct FileKind {
  std::string_view name;     ///< For messages: "a report".
  std::string_view endings;  ///< Those that name its format, the usual one first: ".html .htm".
  std::string_view begins;
  std::string_view holds;
  bool (*passes)(std::string_view beginning) = nullptr;  ///< Where those two are not enough.
};

bool is_of_kind(const std::filesystem::path& file, const FileKind& kind);

/// Refuses a name such as x.xlsx, whose ending promises a format that is not among `endings`.
void require_ending(const std::filesystem::path& output, std::string_view endings);

/// Refuses a folder, and a place or a file that this user may not write.
void require_writable(const std::filesystem::path& output);

/// Both of those. It also refuses a file that is there, unless it is empty or of this kind.
void require_replaceable(const std::filesystem::path& output, const FileKind& kind);

/// Refuses an output that is `input` by any name. A folder stands for all the files in it, and "-" for stdin.
void require_not_input(std::span<const std::filesystem::path> outputs, const std::filesystem::path& input);

/// `wanted`, or if that is taken the first free one of `wanted`.0, `wanted`.1 and so on.
std::filesystem::path unused_name(const std::filesystem::path& wanted);

/// `option` is the one that chooses another folder. The lock keeps other runs out while it is open.
void make_folder(const std::filesystem::path& folder, std::string_view option);
Descriptor lock_folder(const std::filesystem::path& folder, std::string_view option);

}  // namespace collsight
