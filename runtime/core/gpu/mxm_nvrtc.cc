#include "mxm_nvrtc.h"

#include <dlfcn.h>
#include <glob.h>

#include <algorithm>
#include <cstdlib>
#include <fstream>
#include <memory>
#include <mutex>

#include "mxm_cache.h"
#include "mxm_error.h"
#include "mxm_program.h"

namespace mxm::gpu {
namespace {

std::mutex suggesting;
std::vector<std::string> suggested;

struct Nvrtc {
  void* library;

  template <class Result = int, class... Argument>
  Result attempt(const std::string& name, Argument... arguments) const {
    const auto function = reinterpret_cast<Result (*)(Argument...)>(dlsym(library, name.c_str()));
    if (!function) fail(MXM_FAILED, "NVRTC is too old to have ", name);
    return function(arguments...);
  }

  template <class... Argument>
  void call(const std::string& name, Argument... arguments) const {
    if (const int status = attempt(name, arguments...)) {
      fail(MXM_FAILED, name, ": ", attempt<const char*>("nvrtcGetErrorString", status));
    }
  }

  std::pair<int, int> version() const {
    std::pair<int, int> both;
    call("nvrtcVersion", &both.first, &both.second);
    return both;
  }
  int major() const { return version().first; }

  std::string fetch(void* program, const std::string& what) const {
    size_t size = 0;
    call("nvrtcGet" + what + "Size", program, &size);
    std::string bytes(size, '\0');
    call("nvrtcGet" + what, program, bytes.data());
    return bytes;
  }
};

// The copy that the process already uses, then those of wheels, conda and a toolkit.
std::vector<std::string> candidates() {
  std::vector<std::string> paths;
  std::ifstream maps("/proc/self/maps");
  for (std::string line; std::getline(maps, line);) {
    if (line.find("/libnvrtc") == line.npos || line.find("-builtins") != line.npos) continue;
    paths.push_back(line.substr(line.find('/')));
  }
  const std::lock_guard<std::mutex> lock(suggesting);
  paths.insert(paths.end(), suggested.begin(), suggested.end());
  paths.insert(paths.end(), {"libnvrtc.so.13", "libnvrtc.so.12", "libnvrtc.so.11.2"});
  for (const char* variable : {"CUDA_PATH", "CUDA_HOME"}) {
    if (const char* root = std::getenv(variable))
      paths.push_back(text(root) + "/lib64/libnvrtc.so");
  }
  paths.emplace_back("/usr/local/cuda/lib64/libnvrtc.so");
  return paths;
}

// NVRTC opens its built-ins by name, and a wheel's folder is not on the search path.
void open_builtins(const std::string& path) {
  if (path.find('/') == path.npos) return;
  const std::string pattern = path.substr(0, path.rfind('/')) + "/libnvrtc-builtins.so.*";
  glob_t found{};
  glob(pattern.c_str(), 0, nullptr, &found);
  for (size_t i = 0; i < found.gl_pathc; ++i) dlopen(found.gl_pathv[i], RTLD_LAZY);
  globfree(&found);
}

Nvrtc find(int newest) {
  const char* given = std::getenv("MXMETRICS_NVRTC");
  const bool is_given = given && *given;
  for (const std::string& path : is_given ? std::vector<std::string>{given} : candidates()) {
    const Nvrtc nvrtc{dlopen(path.c_str(), RTLD_LAZY)};
    if (is_given && !nvrtc.library) fail(MXM_FAILED, "MXMETRICS_NVRTC: ", dlerror());
    // That function came with 11.2.
    const bool is_recent = nvrtc.library && dlsym(nvrtc.library, "nvrtcGetSupportedArchs");
    if (!is_given && !(is_recent && nvrtc.major() <= newest)) continue;
    open_builtins(path);
    return nvrtc;
  }
  fail(MXM_FAILED, "found no NVRTC from 11.2 to ", newest, "; run pip install ",
       "nvidia-cuda-nvrtc-cu12, or set MXMETRICS_NVRTC to the path of libnvrtc.so");
}

// The newest architecture that NVRTC knows, up to the card's.
int architecture_for(const Nvrtc& nvrtc, int capability) {
  int count = 0, best = 0;
  nvrtc.call("nvrtcGetNumSupportedArchs", &count);
  std::vector<int> known(count);
  nvrtc.call("nvrtcGetSupportedArchs", known.data());
  for (const int each : known) best = each <= capability ? std::max(best, each) : best;
  if (!best) fail(MXM_FAILED, "NVRTC ", nvrtc.major(), " no longer builds for sm_", capability);
  return best;
}

std::string build(const Nvrtc& nvrtc, const std::string& source, const std::string& target,
                  const char* product) {
  std::vector<const char*> options(kOptions.begin(), kOptions.end());
  options.push_back(target.c_str());

  void* program = nullptr;
  nvrtc.call("nvrtcCreateProgram", &program, source.c_str(), "mxm.cu", 0, nullptr, nullptr);
  const auto destroy = [&](void* made) { nvrtc.attempt("nvrtcDestroyProgram", &made); };
  const std::unique_ptr<void, decltype(destroy)> owner(program, destroy);
  const KeptLocale locale;
  if (nvrtc.attempt("nvrtcCompileProgram", program, int(options.size()), options.data())) {
    fail(MXM_FAILED, "it does not compile:\n", nvrtc.fetch(program, "ProgramLog").c_str());
  }
  return nvrtc.fetch(program, product);
}

}  // namespace

std::string compile(const std::string& source, int capability, int newest) {
  const Nvrtc nvrtc = find(newest);
  const int architecture = architecture_for(nvrtc, capability);
  const bool is_known = architecture == capability;
  const std::string target =
      text("--gpu-architecture=") + (is_known ? "sm_" : "compute_") + text(architecture);
  std::string key = text(nvrtc.major()) + "." + text(nvrtc.version().second) + target;
  for (const char* option : kOptions) key += option;
  return cached(key + source,
                [&] { return build(nvrtc, source, target, is_known ? "CUBIN" : "PTX"); });
}

void suggest_nvrtc(const Value& paths) {
  const std::lock_guard<std::mutex> lock(suggesting);
  for (const Value& path : paths.items) suggested.push_back(path.text);
}

}  // namespace mxm::gpu
