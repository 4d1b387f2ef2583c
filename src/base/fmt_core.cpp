// Debian ships fmt as a shared library only, which would tie the programs to one distribution. This file
// compiles what <fmt/core.h> needs for fmt::format and fmt::print, once, for all the others.
#define FMT_HEADER_ONLY
#include <fmt/format.h>

#include <cstdio>
#include <string>

namespace {

[[gnu::used]] std::string (*const kFormat)(fmt::string_view, fmt::format_args) = fmt::vformat;
[[gnu::used]] void (*const kPrint)(fmt::string_view, fmt::format_args) = fmt::vprint;
[[gnu::used]] void (*const kPrintTo)(std::FILE*, fmt::string_view, fmt::format_args) = fmt::vprint;
[[gnu::used]] void (*const kFail)(const char*, int, const char*) = fmt::detail::assert_fail;

}  // namespace
