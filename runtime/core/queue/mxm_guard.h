// Protects labels and weights until a queued update has read them.
//
// Some of MXNet's iterators refill their buffers behind the engine's back, as soon as the caller
// asks for the next batch. So an input that has to wait for the predictions is copied. One too
// large for that is sampled instead, and the batch is refused if the sample has changed.
#ifndef MXM_GUARD_H_
#define MXM_GUARD_H_

#include "mxm_mxnet.h"

#include <algorithm>
#include <cstring>
#include <mutex>

namespace mxm {

class Guard {
 public:
  static constexpr int64_t kAlwaysCopied = 1 << 20;

  void watch(Array& array) { array_ = &array; }

  // Makes the array outlive the caller's call: retains an NDArray, and copies host memory.
  void hold() {
    if (array_->ndarray) handle = mxnet::retain(array_->ndarray);
    else if (array_->present) copy();
  }

  // These two are for functions that the engine runs with the array as an input.
  void locate() {
    if (!array_->ndarray || array_->data) return;
    array_->data = mxnet::elements(handle ? handle.get() : array_->ndarray, reordered_);
  }

  void secure(int64_t pred_bytes) {
    const std::lock_guard<std::mutex> lock(mutex_);
    if (!handle || array_->data) return;
    locate();
    if (reordered_) return;
    if (array_->bytes() <= std::max(kAlwaysCopied, pred_bytes / 128)) return copy();
    sampled_ = true;
    sample_ = sample();
  }

  bool intact() const { return !sampled_ || sample() == sample_; }

  void release() {
    const std::lock_guard<std::mutex> lock(mutex_);
    handle.reset();
    reordered_.reset();
  }

  mxnet::Handle handle;
  bool witnessed = false;

 private:
  void copy() {
    copy_.reset(new char[array_->bytes()]);
    array_->data = std::memcpy(copy_.get(), array_->data, array_->bytes());
  }

  // A hash of 32 cache lines, from the first to the last.
  uint64_t sample() const {
    constexpr int64_t kLines = 32, kLine = 64;
    uint64_t hash = 0, words[kLine / 8];
    for (int64_t line = 0; line < kLines; ++line) {
      const int64_t at = (array_->bytes() - kLine) * line / (kLines - 1);
      std::memcpy(words, static_cast<const char*>(array_->data) + at, kLine);
      for (const uint64_t word : words) hash = ((hash ^ word) * 0x9e3779b97f4a7c15) ^ (hash >> 29);
    }
    return hash;
  }

  Array* array_ = nullptr;
  std::mutex mutex_;
  mxnet::Handle reordered_;
  std::unique_ptr<char[]> copy_;
  bool sampled_ = false;
  uint64_t sample_ = 0;
};

}  // namespace mxm

#endif  // MXM_GUARD_H_
