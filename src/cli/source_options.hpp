// The options of the commands that read a PATH.
#pragma once

#include "cli/command.hpp"
#include "import/source.hpp"

namespace collsight::cli {

/// Adds the argument PATH, which may be several, and --run, which it gives.
Option declare_paths(Options& options, Source& source);

/// Adds --op and --ranks, for logs that do not say.
void declare_import_choices(Options& options, ImportChoices& choices);

/// Adds --op.
Option declare_collective(Options& options, std::optional<Collective>& target, const std::string& help);

Option declare_hang_after(Options& options, std::optional<Nanos>& hang_after);

/// What the importers assumed or left out, to stderr.
void print_notes(const Source& source);

}  // namespace collsight::cli
