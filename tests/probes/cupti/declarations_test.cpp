// The probe's own declarations against NVIDIA's headers, which keep the record types of earlier releases too.
#define NVTX_NO_IMPL
#include <cupti_activity.h>
#include <gtest/gtest.h>
#include <nvtx3/nvToolsExt.h>

#include "probes/cupti/api.hpp"
#include "probes/cupti/nvtx.hpp"

#define EXPECT_SAME_MEMBER(Ours, ours, Theirs, theirs)       \
  EXPECT_EQ(offsetof(Ours, ours), offsetof(Theirs, theirs)); \
  EXPECT_EQ(sizeof(Ours::ours), sizeof(Theirs::theirs))
#define EXPECT_SAME_NUMBER(ours, theirs) EXPECT_EQ(static_cast<int>(ours), static_cast<int>(theirs))

namespace collsight::cupti {
namespace {

template <class Ours, class Theirs>
void expect_same_times_and_place() {
  EXPECT_SAME_MEMBER(Ours, kind, Theirs, kind);
  EXPECT_SAME_MEMBER(Ours, start, Theirs, start);
  EXPECT_SAME_MEMBER(Ours, end, Theirs, end);
  EXPECT_SAME_MEMBER(Ours, device, Theirs, deviceId);
  EXPECT_SAME_MEMBER(Ours, stream, Theirs, streamId);
}

template <class Theirs>
void expect_kernel() {
  expect_same_times_and_place<KernelRecord, Theirs>();
  EXPECT_SAME_MEMBER(KernelRecord, name, Theirs, name);
  EXPECT_SAME_MEMBER(KernelRecord, queued, Theirs, queued);
}

template <class Theirs>
void expect_memory() {
  expect_same_times_and_place<MemoryRecord, Theirs>();
  EXPECT_SAME_MEMBER(MemoryRecord, bytes, Theirs, bytes);
}

TEST(Declarations, RecordsBeginAsCuptisDo) {
  expect_kernel<CUpti_ActivityKernel4>();
  expect_memory<CUpti_ActivityMemcpy>();
  expect_memory<CUpti_ActivityMemcpyPtoP>();
  expect_memory<CUpti_ActivityMemset>();
#if CUDA_VERSION >= 12000
  expect_kernel<CUpti_ActivityKernel5>();
  expect_kernel<CUpti_ActivityKernel6>();
  expect_kernel<CUpti_ActivityKernel7>();
  expect_kernel<CUpti_ActivityKernel8>();
  expect_kernel<CUpti_ActivityKernel9>();
  expect_memory<CUpti_ActivityMemcpy5>();
  expect_memory<CUpti_ActivityMemcpyPtoP4>();
  expect_memory<CUpti_ActivityMemset4>();
#endif
#if CUDA_VERSION >= 13000
  expect_kernel<CUpti_ActivityKernel10>();
  expect_memory<CUpti_ActivityMemcpy6>();
#endif
}

TEST(Declarations, NumbersAreCuptis) {
  EXPECT_SAME_NUMBER(ActivityKind::concurrent_kernel, CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL);
  EXPECT_SAME_NUMBER(ActivityKind::copy, CUPTI_ACTIVITY_KIND_MEMCPY);
  EXPECT_SAME_NUMBER(ActivityKind::peer_copy, CUPTI_ACTIVITY_KIND_MEMCPY2);
  EXPECT_SAME_NUMBER(ActivityKind::memset, CUPTI_ACTIVITY_KIND_MEMSET);
  EXPECT_SAME_NUMBER(CuptiResult::has_subscriber, CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED);
  EXPECT_SAME_NUMBER(Flush::forced, CUPTI_ACTIVITY_FLAG_FLUSH_FORCED);
}

TEST(Declarations, NvtxIsAsItsHeadersSay) {
  EXPECT_SAME_MEMBER(nvtx::Attributes, message_type, nvtxEventAttributes_t, messageType);
  EXPECT_SAME_MEMBER(nvtx::Attributes, message, nvtxEventAttributes_t, message);
  EXPECT_SAME_MEMBER(nvtx::Callbacks, slots_of, NvtxExportTableCallbacks, GetModuleFunctionTable);
  EXPECT_SAME_NUMBER(nvtx::kCallbacksTable, NVTX_ETID_CALLBACKS);
  EXPECT_SAME_NUMBER(nvtx::MessageType::ascii, NVTX_MESSAGE_TYPE_ASCII);
  EXPECT_SAME_NUMBER(nvtx::MessageType::wide, NVTX_MESSAGE_TYPE_UNICODE);
  EXPECT_SAME_NUMBER(nvtx::MessageType::registered, NVTX_MESSAGE_TYPE_REGISTERED);
  EXPECT_SAME_NUMBER(nvtx::Module::core, NVTX_CB_MODULE_CORE);
  EXPECT_SAME_NUMBER(nvtx::Module::domains, NVTX_CB_MODULE_CORE2);
  EXPECT_SAME_NUMBER(nvtx::kStartEx, NVTX_CBID_CORE_RangeStartEx);
  EXPECT_SAME_NUMBER(nvtx::kStartA, NVTX_CBID_CORE_RangeStartA);
  EXPECT_SAME_NUMBER(nvtx::kStartW, NVTX_CBID_CORE_RangeStartW);
  EXPECT_SAME_NUMBER(nvtx::kEnd, NVTX_CBID_CORE_RangeEnd);
  EXPECT_SAME_NUMBER(nvtx::kPushEx, NVTX_CBID_CORE_RangePushEx);
  EXPECT_SAME_NUMBER(nvtx::kPushA, NVTX_CBID_CORE_RangePushA);
  EXPECT_SAME_NUMBER(nvtx::kPushW, NVTX_CBID_CORE_RangePushW);
  EXPECT_SAME_NUMBER(nvtx::kPop, NVTX_CBID_CORE_RangePop);
  EXPECT_SAME_NUMBER(nvtx::kDomainStart, NVTX_CBID_CORE2_DomainRangeStartEx);
  EXPECT_SAME_NUMBER(nvtx::kDomainEnd, NVTX_CBID_CORE2_DomainRangeEnd);
  EXPECT_SAME_NUMBER(nvtx::kDomainPush, NVTX_CBID_CORE2_DomainRangePushEx);
  EXPECT_SAME_NUMBER(nvtx::kDomainPop, NVTX_CBID_CORE2_DomainRangePop);
  EXPECT_SAME_NUMBER(nvtx::kRegisterA, NVTX_CBID_CORE2_DomainRegisterStringA);
  EXPECT_SAME_NUMBER(nvtx::kRegisterW, NVTX_CBID_CORE2_DomainRegisterStringW);
  EXPECT_SAME_NUMBER(nvtx::kCreateA, NVTX_CBID_CORE2_DomainCreateA);
  EXPECT_SAME_NUMBER(nvtx::kCreateW, NVTX_CBID_CORE2_DomainCreateW);
}

}  // namespace
}  // namespace collsight::cupti
