// What all of collsight's pages have around their content.
#pragma once

#include <string>
#include <string_view>

#include "output/json/json.hpp"

namespace collsight::page {

/// The text of the files in style/ and script/, built into the program.
std::string_view style();
std::string_view script();
std::string_view lab_script();

/// `content` is HTML, and shows without `script`, which finds `data` in the element of that id.
std::string framed(std::string_view title, std::string_view content, const Json& data,
                   std::string_view script);

}  // namespace collsight::page
