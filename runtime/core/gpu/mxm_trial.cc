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

bool agree(const DeviceState::Contents& got, const Partial& cpu, const StatePlan& plan) {
  if (got.report.fault.kind || cpu.fault.kind) return got.report.fault.kind && cpu.fault.kind;
  std::vector<double> expected = plan.blank();
  plan.merge(expected.data(), cpu);
  if (got.cells.empty()) return expected[kSamples] == 0;
  return std::equal(expected.begin(), expected.end(), got.cells.begin(), [](double a, double b) {
    return a == b || (a != a && b != b) || std::fabs(a - b) <= 1e-9 + 1e-6 * std::fabs(a);
  });
}

// The same metrics, types and classes as the real launch, with samples of our own.
void check(Launch launch, void* function) {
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
  std::array<Memory, kInputs.size()> inputs;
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
    const auto& [accumulator, ticket] = launch.claims[i];
    if (agree(states[i]->read(), *expected[i], *ticket.plan)) continue;
    fail(MXM_FAILED, "the kernel of ", accumulator->definition.info->name,
         " disagrees with the CPU");
  }
}

}  // namespace

const Tried& tried(const Launch& launch) {
  using Key = std::tuple<std::type_index, int, Program>;
  static std::mutex mutex;
  static auto& known = *new std::map<Key, Tried>;
  Queue& queue = *launch.queue;
  Key key{typeid(queue), launch.claims[0].ticket.device.id, launch.program};
  const std::lock_guard<std::mutex> lock(mutex);
  if (const auto found = known.find(key); found != known.end()) return found->second;
  Tried outcome;
  try {
    void* const function = queue.load(launch.program);
    check(launch, function);
    outcome.function = function;
  } catch (Error& error) {
    outcome.why_not = std::move(error.message);
  }
  return known[std::move(key)] = std::move(outcome);
}

}  // namespace mxm::gpu
