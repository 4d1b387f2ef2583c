// The stand-in for NCCL, whose all-reduce takes only the first elements: trials move megabytes, and never
// look at them.
#define ncclAllReduce plain_all_reduce
#include "workflows/check/stand_ins/nccl.cpp"  // NOLINT(bugprone-suspicious-include)
#undef ncclAllReduce

extern "C" [[gnu::visibility("default")]] int ncclAllReduce(const void* from, void* to, std::size_t count,
                                                            int type, int op, void* comm, Stream stream) {
  return plain_all_reduce(from, to, std::min<std::size_t>(count, 64), type, op, comm, stream);
}
