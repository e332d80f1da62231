#include "mxm_update.h"

#include <algorithm>

#include "mxm_geometry.h"
#include "mxm_gpu.h"
#include "mxm_job.h"
#include "mxm_report.h"

namespace mxm {
namespace {

// A batch, and all the metrics that are to score it.
struct Request {
  Batch batch;
  std::vector<Claim> claims;
};

void describe(const mxm_input& input, Array& out) {
  out.name = input.name;
  if (input.ndarray) {
    mxnet::describe(input.ndarray, out);
  } else {
    if (input.ndim < 0 || input.ndim > MXM_MAX_DIMS) refuse_dimensions(out.name, input.ndim);
    out.present = true;
    out.data = input.data;
    out.dtype = input.dtype;
    if (input.on_gpu) out.device = {kGpu, input.gpu}, out.stream = input.stream;
    out.shape.ndim = input.ndim;
    std::copy_n(input.shape, input.ndim, out.shape.dims);
  }
  if (!element_size(out.dtype)) {
    refuse(out.name, " has a type that is not supported (flag ", out.dtype, ")");
  }
  for (int i = 0; i < out.shape.ndim; ++i) {
    if (out.shape.dims[i] < 0) refuse("the shape of ", out.name, " is not known yet");
  }
}

bool same_array(const Array& a, const Array& b) {
  return a.name == b.name && a.ndarray == b.ndarray && a.data == b.data && a.dtype == b.dtype &&
         std::equal(a.shape.dims, a.shape.dims + a.shape.ndim, b.shape.dims,
                    b.shape.dims + b.shape.ndim);
}

// The context policy.
Device device_for(const Definition& definition, const Batch& batch) {
  const Options& options = definition.options;
  if (options.compute == Compute::kOnDevice) return options.device;
  const bool on_label = options.compute == Compute::kOnLabel && definition.kernel->has_label;
  const Array& input = batch[on_label ? "label" : "pred"];
  // That another library has a GPU does not mean that MXNet's operators can run there.
  return definition.staged && !input.ndarray ? kHost : input.device;
}

// Metrics that are given the same arrays share a request, and so a pass over them.
void add_request(const mxm_batch& given, const mxm_input* inputs, std::vector<Request>& requests) {
  Batch batch;
  if (given.pad != 0) batch.pad = whole("pad", given.pad, 0);
  if (given.input_count > kMostInputs) refuse("a batch has at most ", kMostInputs, " inputs");
  batch.inputs = std::vector<Array>(given.input_count);
  int64_t bytes = 0;
  for (Array& array : batch.inputs) {
    describe(*inputs++, array);
    bytes += array.bytes();
  }
  auto request = std::find_if(requests.begin(), requests.end(), [&](const Request& other) {
    return other.batch.pad == batch.pad &&
           std::equal(batch.inputs.begin(), batch.inputs.end(), other.batch.inputs.begin(),
                      other.batch.inputs.end(), same_array);
  });
  if (request == requests.end()) request = requests.insert(request, {std::move(batch), {}});
  request->claims.reserve(request->claims.size() + given.metric->singles.size());
  for (const auto& single : given.metric->singles) {
    const Geometry geometry = resolve(single->definition, request->batch);
    const Device device = device_for(single->definition, request->batch);
    request->claims.push_back({single, {device, 0, 0, bytes, geometry, nullptr}});
  }
}

// Gives each ticket its plan, or refuses. False if there is no room yet. It changes no metric.
bool accept(std::vector<Request>& requests, Lock& lock) {
  for (Request& request : requests) {
    for (auto& [accumulator, ticket] : request.claims) {
      if (accumulator->make_room(lock, ticket.device, ticket.geometry.sizes)) continue;
      lock.unlock();
      gpu::collect(*accumulator);
      return false;
    }
  }
  for (auto request = requests.begin(); request != requests.end(); ++request) {
    for (Claim& claim : request->claims) {
      const Sizes& sizes = claim.ticket.geometry.sizes;
      claim.ticket.plan = claim.accumulator->plan_for(claim.ticket.geometry);
      // The batches of one call must also fit one another.
      for (auto earlier = requests.begin(); earlier <= request; ++earlier) {
        for (const auto& [accumulator, ticket] : earlier->claims) {
          if (accumulator != claim.accumulator || !ticket.plan || !ticket.geometry.samples)
            continue;
          if (!ticket.plan->fits(sizes)) refuse_sizes(accumulator->definition, sizes, *ticket.plan);
          claim.ticket.plan = ticket.plan;
        }
      }
    }
  }
  return true;
}

// A place in its queue for every claim that has samples or, without the memory, for none.
void reserve(const std::vector<Request>& requests) {
  const auto each = [&](auto visit) {
    for (const Request& request : requests) {
      for (const auto& [accumulator, ticket] : request.claims) {
        if (ticket.geometry.scored) visit(*accumulator, ticket.device);
      }
    }
  };
  int64_t reserved = 0;
  try {
    each([&](Accumulator& accumulator, Device device) {
      accumulator.reserve(device);
      ++reserved;
    });
  } catch (...) {
    each([&](Accumulator& accumulator, Device device) {
      if (reserved-- > 0) accumulator.cancel(device);
    });
    throw;
  }
}

}  // namespace

mxm_status update(const mxm_batch* batches, int64_t count, const mxm_input* inputs) {
  // Its memory serves call after call. It is taken, as MXNet may call the language back meanwhile.
  thread_local std::vector<Request> spare;
  std::vector<Request> requests = std::move(spare);
  for (int64_t i = 0; i < count; inputs += batches[i++].input_count) {
    add_request(batches[i], inputs, requests);
  }
  bool wait = false;
  {
    Lock lock = lock_accumulators();
    for (const Request& request : requests) {
      for (const Claim& claim : request.claims) {
        if (const Report* news = claim.accumulator->news())
          announce(*claim.accumulator, *news, lock);
      }
    }
    if (!accept(requests, lock)) return MXM_BUSY;
    reserve(requests);
    for (Request& request : requests) {
      for (auto& [accumulator, ticket] : request.claims) wait |= accumulator->begin(ticket);
    }
  }
  for (auto& [batch, claims] : requests) {
    const auto is_empty = [](const Claim& claim) { return claim.ticket.geometry.scored == 0; };
    claims.erase(std::remove_if(claims.begin(), claims.end(), is_empty), claims.end());
    if (claims.empty()) continue;
    (gpu::is_involved(batch, claims) ? gpu::start : start_job)(std::move(batch), std::move(claims));
  }
  requests.clear();
  spare = std::move(requests);
  return wait ? MXM_WAIT : MXM_OK;
}

Value check(const mxm_batch& batch, const mxm_input* inputs) {
  std::vector<Request> requests;
  add_request(batch, inputs, requests);
  if (Lock lock = lock_accumulators(); !accept(requests, lock)) return {};
  Value found = Value::list();
  for (const Claim& claim : requests[0].claims) {
    const Geometry& g = claim.ticket.geometry;
    found.items.push_back(Value::map({{"samples", g.samples},
                                      {"classes", g.classes},
                                      {"inner", g.inner},
                                      {"indices", g.form == kPredIndices}}));
  }
  return found;
}

}  // namespace mxm
