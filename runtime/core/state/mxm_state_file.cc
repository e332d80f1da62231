// The file of saved state: a line with the format and a checksum, then JSON.
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <climits>
#include <cstdio>
#include <cstring>
#include <ctime>

#include "mxm_encoding.h"
#include "mxm_json.h"
#include "mxm_saved.h"
#include "mxm_words.h"

namespace mxm {
namespace {

constexpr int kMostLinks = 40;

// Only fsync's answer matters, so closing is not checked.
using File = std::unique_ptr<std::FILE, int (*)(std::FILE*)>;

void require(bool done, const char* verb, const std::string& path) {
  if (done) return;
  const int number = errno;
  throw Error{MXM_BAD_FILE,
              text("cannot ") + verb + " " + printable(path) + ": " + std::strerror(number),
              number};
}

void check_path(const std::string& path) {
  if (path.find('\0') != path.npos) refuse("the path ", show(path), " holds a null byte");
}

std::string folder_of(const std::string& path) { return path.substr(0, path.rfind('/') + 1); }

// A link is written through and not replaced, even one whose file is yet to be made.
std::string behind_links(std::string path) {
  char target[PATH_MAX];
  for (int i = 0; i < kMostLinks; ++i) {
    const ssize_t size = readlink(path.c_str(), target, sizeof target);
    if (size <= 0) break;
    path = (target[0] == '/' ? "" : folder_of(path)).append(target, size);
  }
  return path;
}

// JSON has no NaN or infinity, and not every reader of it keeps every bit.
void encode_numbers(Value& value) {
  if (const Value array = value.as_array(); array.kind) value = to_base64(array.cells);
}

// Any further keys, which a subclass may add, stay as they are.
void encode_state(Value& state) {
  for (size_t i = 0; i < state.keys.size(); ++i) {
    const std::string& key = state.keys[i];
    if (key == "local" || key == "earlier") encode_numbers(state.items[i]);
    for (Value& item : state.items[i].items) {
      if (key == "arguments") encode_numbers(item);
      if (key == "members") encode_state(item);
    }
  }
}

Value read_file(const std::string& path) {
  const File file(std::fopen(path.c_str(), "rb"), std::fclose);
  require(file != nullptr, "load", path);
  char line[64] = "", format[10] = "", checksum[33] = "";
  require(std::fgets(line, sizeof line, file.get()) || !std::ferror(file.get()), "load", path);
  std::sscanf(line, "mxmetrics-state %9[0-9] %32[0-9a-f]", format, checksum);
  const std::string head = text("mxmetrics-state ") + format + " " + checksum;
  if (!*checksum || (line != head + "\n" && line != head + "\r\n")) {
    fail(MXM_BAD_STATE, "it is not a file of saved state, or its first line is damaged");
  }
  if (format != text(kStateFormat)) {
    fail(MXM_BAD_STATE, "it has format ", format, ", but this release reads format ", kStateFormat);
  }
  std::string body;
  for (int byte; (byte = getc_unlocked(file.get())) != EOF;) {
    // As git and editors leave it on Windows.
    if (byte == '\n' && !body.empty() && body.back() == '\r') body.pop_back();
    body += char(byte);
  }
  require(!std::ferror(file.get()), "load", path);
  if (md5(body) != checksum) fail(MXM_BAD_STATE, "it is damaged: its checksum does not match");
  std::optional<Value> state = parse_json(body);
  if (!state) fail(MXM_BAD_STATE, "it is damaged: it does not hold JSON");
  return std::move(*state);
}

}  // namespace

void write_whole(const std::string& path, const std::string& head, const std::string& body) {
  static std::atomic<int64_t> saves{std::time(nullptr)};
  const std::string target = behind_links(path);
  const std::string partial =
      folder_of(target) + ".mxmetrics-" + text(getpid()) + "-" + text(saves++) + "-" + md5(head);
  const File file(std::fopen(partial.c_str(), "wbx"), std::fclose);
  require(file != nullptr, "save to", path);
  const int descriptor = fileno(file.get());
  bool done = true;
  if (struct stat old{}; stat(target.c_str(), &old) == 0) {
    // Only some may give a file away, and the group is worth having without the owner.
    [[maybe_unused]] const bool owned = fchown(descriptor, old.st_uid, old.st_gid) == 0 ||
                                        fchown(descriptor, uid_t(-1), old.st_gid) == 0;
    // Some file systems have no permissions to keep.
    done = fchmod(descriptor, old.st_mode & 07777) == 0 || errno == EPERM || errno == ENOTSUP;
  }
  done = done && std::fputs(head.c_str(), file.get()) >= 0 &&
         std::fwrite(body.data(), 1, body.size(), file.get()) == body.size() &&
         std::fflush(file.get()) == 0 && fsync(descriptor) == 0 &&
         std::rename(partial.c_str(), target.c_str()) == 0;
  const int cause = errno;
  if (!done) unlink(partial.c_str());
  errno = cause;
  require(done, "save to", path);
}

void save(Value state, const std::string& path) {
  check_path(path);
  encode_state(state);
  std::string body;
  write_json(state, body);
  body += '\n';
  write_whole(path, "mxmetrics-state " + text(kStateFormat) + " " + md5(body) + "\n", body);
}

void load(const std::string& path, const std::function<void(Value)>& take) {
  check_path(path);
  try {
    take(read_file(path));
  } catch (const Error& error) {
    if (error.status != MXM_BAD_STATE) throw;
    fail(MXM_BAD_STATE, "cannot load ", printable(path), ": ", error.message);
  }
}

}  // namespace mxm
