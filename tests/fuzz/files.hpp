// Turns a target's input into files, and holds readers and writers to their promises.
#pragma once

#include <filesystem>
#include <functional>
#include <string_view>
#include <vector>

namespace collsight::fuzz {

/// An input stands for several files, such as one for each rank, with a line "--8<--" between them.
std::vector<std::string_view> parts_of(std::string_view input);

/// Gives `path`.
std::filesystem::path saved(std::filesystem::path path, std::string_view content);

void require(bool holds, std::string_view promise);

/// False if `work` throws an `Error`, whose message must then hold `place`, if there is one, and no stray
/// line.
bool accepts(const std::function<void()>& work, const std::filesystem::path& place = {});

/// Valid UTF-8, with no control character but the ends of lines.
void require_plain(std::string_view text);

}  // namespace collsight::fuzz
