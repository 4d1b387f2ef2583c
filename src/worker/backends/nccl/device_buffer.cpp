#include "worker/backends/nccl/device_buffer.hpp"

#include <utility>

namespace collsight::bench {

DeviceBuffer::DeviceBuffer(const Cuda& cuda, const Nccl& nccl, Bytes size, Memory memory)
    : nccl_(nccl), size_(size), memory_(memory) {
  if (memory == Memory::plain || nccl.allocate == nullptr) {
    cuda.check(cuda.allocate(&start_, size), "cuMemAlloc of " + show_bytes(size));
    release_ = cuda.release;
  } else {
    nccl.check(nccl.allocate(&start_, size), "ncclMemAlloc of " + show_bytes(size));
    release_ = nccl.release;
  }
}

DeviceBuffer::~DeviceBuffer() { release_(start_); }

void DeviceBuffer::register_with(Nccl::Comm comm) {
  if (memory_ == Memory::registered) {
    if (nccl_.register_buffer == nullptr) throw Error("NCCL {} cannot register buffers", nccl_.version());
    nccl_.check(nccl_.register_buffer(comm, start_, size_, &registration_), "ncclCommRegister");
  } else if (memory_ == Memory::symmetric) {
    if (nccl_.register_window == nullptr) throw Error("NCCL {} cannot register windows", nccl_.version());
    nccl_.check(nccl_.register_window(comm, start_, size_, &registration_, Nccl::kSymmetricWindow),
                "ncclCommWindowRegister");
  }
}

void DeviceBuffer::deregister(Nccl::Comm comm) {
  // NCCL gives none where it cannot make use of one.
  if (registration_ == nullptr) return;
  (memory_ == Memory::symmetric ? nccl_.deregister_window : nccl_.deregister_buffer)(
      comm, std::exchange(registration_, nullptr));
}

Cuda::Memory DeviceBuffer::at(Bytes offset, Bytes length) const {
  if (offset + length > size_) throw Error("{} bytes at {} do not fit the buffers", length, offset);
  return start_ + offset;
}

}  // namespace collsight::bench
