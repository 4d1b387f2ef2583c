#include "worker/backends/nccl/nccl_api.hpp"

#include "base/text.hpp"

namespace collsight::bench {

Nccl::Nccl(SharedLibrary loaded) : library(loaded) {
  library.bind("ncclGetVersion", get_version);
  library.bind("ncclGetErrorString", error_string);
  library.bind("ncclGetLastError", last_error);
  library.bind("ncclGetUniqueId", unique_id);
  library.bind("ncclCommInitRank", init_rank);
  library.bind("ncclCommSplit", split);
  library.bind("ncclCommUserRank", rank_in);
  library.bind("ncclCommCount", ranks_in);
  library.bind("ncclCommGetAsyncError", async_error);
  library.bind("ncclCommDestroy", destroy);
  library.bind("ncclCommAbort", abort);
  library.bind("ncclGroupStart", group_start);
  library.bind("ncclGroupEnd", group_end);
  library.bind("ncclAllReduce", all_reduce);
  library.bind("ncclReduceScatter", reduce_scatter);
  library.bind("ncclAllGather", all_gather);
  library.bind("ncclReduce", reduce);
  library.bind("ncclBroadcast", broadcast);
  library.bind("ncclSend", send);
  library.bind("ncclRecv", recv);
  library.bind("ncclRedOpCreatePreMulSum", create_premultiplied_sum);
  library.bind_if_present("ncclMemAlloc", allocate);
  library.bind_if_present("ncclMemFree", release);
  library.bind_if_present("ncclCommRegister", register_buffer);
  library.bind_if_present("ncclCommDeregister", deregister_buffer);
  library.bind_if_present("ncclCommWindowRegister", register_window);
  library.bind_if_present("ncclCommWindowDeregister", deregister_window);
  library.bind_if_present("ncclAlltoAll", all_to_all);
  library.bind_if_present("ncclGather", gather);
  library.bind_if_present("ncclScatter", scatter);
}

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
