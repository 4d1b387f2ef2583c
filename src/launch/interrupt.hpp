// Ctrl-C and its kin, turned into a request that a run can honour in good order.
#pragma once

namespace collsight::launch {

/// From now on SIGINT, SIGTERM, SIGHUP and SIGPIPE only set `interruption`.
void catch_interruptions();

/// The first signal caught, or 0.
int interruption();

/// Ends the process by the signal that it caught, if any, so that a calling shell stops too.
void honour_interruption();

}  // namespace collsight::launch
