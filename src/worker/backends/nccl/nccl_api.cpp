#include "worker/backends/nccl/nccl_api.hpp"

#include "base/text.hpp"

namespace collsight::bench {

void Nccl::check(Result result, std::string_view call) const {
  if (result == 0) return;
  // The general text ends in advice to set NCCL_DEBUG, which is already done.
  const std::string_view general = trimmed(collsight::split(error_string(result), '(').front());
  const std::string_view particular = trimmed(last_error(nullptr));
  throw Error("{}: {}{}{}", call, general, particular.empty() ? "" : ": ", particular);
}

std::string Nccl::version() const {
  int number = 0;
  check(get_version(&number), "ncclGetVersion");
  return fmt::format("{}.{}.{}", number / 10000, number / 100 % 100, number % 100);
}

}  // namespace collsight::bench
