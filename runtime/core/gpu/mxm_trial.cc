#include "mxm_trial.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <typeindex>

#include "mxm_error.h"

namespace mxm::gpu {
namespace {

// Enough for several blocks, unless the rows are long.
constexpr int64_t kValues = 2100, kSteps = 3;

template <class Element>
void append(std::vector<char>& bytes, Element element) {
  bytes.resize(bytes.size() + sizeof element);
  std::memcpy(&bytes[bytes.size() - sizeof element], &element, sizeof element);
}

// The 16-bit types are cut short, and both sides then read the same number.
void append_as(int dtype, std::vector<char>& bytes, double x) {
  const auto single = float(x);
  uint32_t bits = 0;
  std::memcpy(&bits, &single, sizeof bits);
  const uint32_t half = std::clamp<int32_t>(int32_t(bits >> 13 & 0x3ffff) - (112 << 10), 0, 0x7bff);
  if (dtype == MXM_FLOAT64) return append(bytes, x);
  if (dtype == MXM_FLOAT32) return append(bytes, single);
  if (dtype == MXM_BFLOAT16) return append(bytes, uint16_t(bits >> 16));
  if (dtype == MXM_FLOAT16) return append(bytes, uint16_t(half | (bits >> 16 & 0x8000)));
  const auto whole = dtype == MXM_BOOL ? int64_t{x != 0} : int64_t(std::clamp(x, -1e18, 1e18));
  if (element_size(dtype) == 8) return append(bytes, whole);
  if (element_size(dtype) == 4) return append(bytes, int32_t(whole));
  if (element_size(dtype) == 2) return append(bytes, int16_t(whole));
  append(bytes, int8_t(whole));
}

// `count` elements in the domain, which are the same for the same `seed`.
std::vector<char> draw(const Domain& domain, int dtype, int64_t count, uint64_t seed) {
  const double low = domain.low > -kInf ? domain.low : std::min(0.0, domain.high - 2);
  const double high = domain.high < kInf ? domain.high : low + 2;
  const double first = domain.low_open ? std::floor(low) + 1 : std::ceil(low);
  const bool is_real = !domain.whole && (dtype <= MXM_FLOAT16 || dtype == MXM_BFLOAT16);
  std::vector<char> bytes;
  while (count-- > 0) {
    seed = seed * 6364136223846793005 + 1442695040888963407;
    const double share = double(seed >> 11) * 0x1p-53;
    append_as(dtype, bytes,
              is_real ? low + (high - low) * (0.1 + 0.8 * share)
                      : first + std::floor(share * (std::floor(high) - first + 1)));
  }
  return bytes;
}

// What all the metrics accept.
Domain common(const std::vector<Claim>& claims, Domain Kernel::* input) {
  Domain all{-kInf, kInf, false, false, ""};
  for (const Claim& claim : claims) {
    const Domain& own = claim.accumulator->definition.kernel->*input;
    all = {std::max(all.low, own.low), std::min(all.high, own.high), all.low_open || own.low_open,
           all.whole || own.whole, ""};
  }
  return all;
}

// The state's cells, then one number for all that it keeps.
std::vector<double> numbers_of(const StatePlan& plan, const Partial& result) {
  std::vector<double> cells = plan.blank();
  if (!result.cells.empty()) plan.merge(cells.data(), result);
  double& kept = cells.emplace_back();
  for (const auto& part : result.kept) {
    for (const Numbers& slot : part->slots) {
      for (int64_t i = 0; i < slot.size(); ++i)
        kept += std::isfinite(slot[i]) ? std::fabs(slot[i]) : 1;
    }
  }
  return cells;
}

// It is to catch a wrong build, so it leaves room for rounding.
bool agree(const StatePlan& plan, const Partial& gpu, const Partial& cpu, Tried tried) {
  if (gpu.fault.kind || cpu.fault.kind) return gpu.fault.kind && cpu.fault.kind;
  const std::vector<double> got = numbers_of(plan, gpu), expected = numbers_of(plan, cpu);
  // After a NaN, the slots mean nothing.
  const auto end = expected[kNans] > 0 ? expected.begin() + kHeaderSize : expected.end();
  double largest = 1;
  for (const double x : expected)
    largest = std::isinf(x) ? largest : std::fmax(largest, std::fabs(x));
  return std::equal(expected.begin(), end, got.begin(), [&](double a, double b) {
    if (tried == Tried::kOnOurSamples && std::isfinite(a))
      return std::fabs(a - b) <= 1e-9 + 1e-6 * std::fabs(a);
    // Whether an infinite input leaves infinity or NaN depends on the order of the sums.
    if (!std::isfinite(a) || !std::isfinite(b)) return !std::isfinite(a) && !std::isfinite(b);
    return std::fabs(a - b) <= 1e-9 * largest + 1e-5 * std::fabs(a);
  });
}

}  // namespace

void compare(const Claim& claim, const Partial& gpu, const std::shared_ptr<Failure>& failure,
             const Partial& cpu, Tried tried) {
  if (failure) fail(MXM_FAILED, failure->message);
  if (agree(*claim.ticket.plan, gpu, cpu, tried)) return;
  fail(MXM_FAILED, "the kernel of ", claim.accumulator->definition.info->name,
       " disagrees with the CPU");
}

void rehearse(Launch launch, void* function) {
  const Layout layout = launch.claims[0].accumulator->definition.kernel->layout;
  Geometry g = launch.claims[0].ticket.geometry;
  const int64_t width = g.form == kPredRows ? g.classes : 1;
  g.steps = layout == Layout::kSequences ? kSteps : 1;
  g.samples = g.scored = std::max<int64_t>(kValues / width, 3) * g.steps;
  g.weight_repeat = g.weight_repeat ? g.steps : 0;
  g.inner = g.update = 1, g.one_hot_width = 0;
  for (Claim& claim : launch.claims) claim.ticket.geometry = g;

  // Every type holds the indices up to 100.
  const Domain indices{0, double(std::min<int64_t>(g.classes ? g.classes : 5, 100) - 1), false,
                       true, ""};
  const bool indexed = layout == Layout::kClasses || layout == Layout::kSequences;
  const Domain domains[] = {indexed ? indices : common(launch.claims, &Kernel::label),
                            g.form == kPredIndices ? indices : common(launch.claims, &Kernel::pred),
                            {0, 2, false, false, ""}};
  const int64_t counts[] = {g.samples * (layout == Layout::kRows ? width : 1),
                            g.samples * (has_two_columns(g.form) ? 2 : width), g.samples / g.steps};
  Batch batch;
  std::array<std::vector<char>, kInputs.size()> bytes;
  std::vector<Memory> inputs(kInputs.size());
  for (size_t i = 0; i < kInputs.size(); ++i) {
    if (launch.program.types[i] == kAbsent) continue;
    Array& array = batch.inputs.emplace_back();
    array.name = kInputs[i], array.present = true, array.dtype = launch.program.types[i];
    bytes[i] = draw(domains[i], array.dtype, counts[i], i);
    array.data = bytes[i].data(), array.shape = {1, {counts[i]}};
    inputs[i] = launch.queue->place(array);
  }

  std::deque<DeviceState> owned;
  std::vector<DeviceState*> states(launch.claims.size());
  for (size_t i = 0; i < states.size(); ++i) {
    states[i] =
        &owned.emplace_back(launch.queue, *launch.program.kernels[i], launch.claims[i].ticket);
  }
  launch.run(function, inputs, states);
  const std::vector<Partial*>& expected = score(batch, launch.claims, false);
  for (size_t i = 0; i < states.size(); ++i) {
    DeviceState::Contents found = states[i]->read();
    Partial got;
    got.cells = std::move(found.cells), got.fault = found.report.fault;
    compare(launch.claims[i], got, found.report.failure, *expected[i], Tried::kOnOurSamples);
  }
}

Trial& Trial::of(const Queue& queue, int gpu, const Program& program) {
  static std::mutex mutex;
  static auto& known = *new std::map<std::pair<std::type_index, int>, std::map<Program, Trial>>;
  const std::lock_guard<std::mutex> lock(mutex);
  return known[{typeid(queue), gpu}][program];
}

void* Trial::run(Queue& queue, const Program& program, const Check& check) {
  const std::lock_guard<std::mutex> lock(mutex_);
  if (!why_not_.empty()) throw Unusable{why_not_};
  try {
    or_unusable([&] {
      if (!function_) function_ = queue.load(program);
      if (!passed_ && check(function_)) passed_ = function_;
    });
  } catch (const Unusable& unusable) {
    why_not_ = unusable.why;
    throw;
  }
  return function_;
}

}  // namespace mxm::gpu
