#include "mxm_cache.h"

#include <sys/stat.h>

#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <sstream>

#include "mxm_encoding.h"
#include "mxm_error.h"
#include "mxm_saved.h"

namespace mxm::gpu {
namespace {

// Empty if there is no home.
std::string root() {
  const auto setting = [](const char* name) {
    return text(std::getenv(name) ? std::getenv(name) : "");
  };
  std::string folder = setting("MXMETRICS_CACHE");
  const std::string base = setting("XDG_CACHE_HOME"), home = setting("HOME");
  if (folder.empty()) folder = (base.empty() ? "~/.cache" : base) + "/mxmetrics";
  if (folder.rfind("~/", 0) != 0) return folder;
  return home.empty() ? "" : home + folder.substr(1);
}

}  // namespace

// A file is a line with the checksum of the rest.
std::string cached(const std::string& key, const std::function<std::string()>& build) {
  const std::string base = root(), folder = base + "/cuda", path = folder + "/" + md5(key);
  if (base.empty()) return build();
  std::ifstream file(path, std::ios::binary);
  std::string checksum;
  std::ostringstream rest;
  if (std::getline(file, checksum) && rest << file.rdbuf() && md5(rest.str()) == checksum) {
    return rest.str();
  }
  std::string image = build();
  try {
    std::error_code unused;
    std::filesystem::create_directories(base, unused);
    mkdir(folder.c_str(), S_IRWXU);
    write_whole(path, md5(image) + "\n", image);
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): the image is as good without its file.
  }
  return image;
}

}  // namespace mxm::gpu
