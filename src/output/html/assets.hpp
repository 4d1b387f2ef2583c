// The text of the files in style/ and script/, built into the program.
#pragma once

#include <string_view>

namespace collsight::page {

std::string_view style();
std::string_view script();
std::string_view lab_script();

}  // namespace collsight::page
