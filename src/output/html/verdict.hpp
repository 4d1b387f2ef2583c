// The top of the page, as plain HTML: a viewer that runs no script still shows the answer.
#pragma once

#include <string>
#include <string_view>

#include "output/html/report.hpp"

namespace collsight::page {

std::string verdict_html(const Report& report);

std::string list_html(const std::vector<std::string>& items, std::string_view style);

/// `text` as the content of an element.
std::string escaped(std::string_view text);

}  // namespace collsight::page
