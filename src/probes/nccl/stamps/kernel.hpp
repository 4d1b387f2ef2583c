// The stamp kernel, as PTX, which the driver compiles: the probe builds without CUDA. It takes the ring's
// address, and a tag that lacks only the stamp's number. ring.hpp gives the layout of a slot.
#pragma once

#include "probes/nccl/stamps/ring.hpp"

namespace collsight::stamps {

static_assert(kSlots == 131072 && sizeof(Slot) == 16);

/// `griddepcontrol.wait` returns when the kernel before has ended and its writes can be seen, so whatever
/// follows a stamp still follows that kernel. In a replay the stamp begins beside NCCL's kernel and writes
/// twice. It takes both slots at once, which keeps the atomic out of the job's way.
inline constexpr const char* kKernel = R"(
.version 7.8
.target sm_90
.address_size 64

.global .align 4 .u32 collsight_next = 131072;

.visible .entry collsight_stamp(.param .u64 ring_parameter, .param .u64 tag_parameter) {
  .reg .pred again;
  .reg .u32 number, part;
  .reg .u64 ring, tag, time, wide, slot, first, second;
  ld.param.u64 ring, [ring_parameter];
  ld.param.u64 tag, [tag_parameter];
  and.b64 wide, tag, 0x200000000;
  setp.ne.u64 again, wide, 0;
  selp.u32 part, 2, 1, again;
  @!again griddepcontrol.wait;
  mov.u64 time, %globaltimer;
  atom.global.add.u32 number, [collsight_next], part;
write:
  and.b32 part, number, 131071;
  mad.wide.u32 slot, part, 16, ring;
  bfe.u32 part, number, 17, 3;
  cvt.u64.u32 wide, part;
  bfi.b64 first, wide, time, 0, 3;
  cvt.u64.u32 wide, number;
  bfi.b64 second, wide, tag, 34, 30;
  st.volatile.global.v2.u64 [slot], {first, second};
  @!again ret;
  mov.pred again, 0;
  add.u32 number, number, 1;
  or.b64 tag, tag, 0x100000000;
  griddepcontrol.wait;
  mov.u64 time, %globaltimer;
  bra write;
}
)";

}  // namespace collsight::stamps
