// Runs independent tasks on OpenMP's threads. No result may depend on how many there are.
#ifndef MXM_THREADS_H_
#define MXM_THREADS_H_

#include <algorithm>
#include <cstdint>
#include <functional>

namespace mxm {

void set_threads(int threads);
void note_fork();

// Calls `task` with each number below `count`, and rethrows what one throws. Tasks that a task
// starts stay on its thread.
void on_threads(int64_t count, const std::function<void(int64_t)>& task);

// The same, at no cost for a single task.
template <class Task>
void each_task(int64_t count, const Task& task) {
  if (count == 1) return task(0);
  on_threads(count, std::cref(task));
}

// About the fewest entries that are worth a task.
constexpr int64_t kTaskEntries = 1 << 15;

// Calls `task` with the bounds of each `step` of the numbers below `count`.
template <class Task>
void each_range(int64_t count, int64_t step, const Task& task) {
  each_task((count + step - 1) / step,
            [&](int64_t k) { task(k * step, std::min(count, (k + 1) * step)); });
}

}  // namespace mxm

#endif  // MXM_THREADS_H_
