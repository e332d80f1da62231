// The functions of libnvrtc that the core calls. Their machine code is the source itself.
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <map>
#include <mutex>

#include "scheduler.h"

// The command in EMULATOR_COMPILER takes the source's file and prints the library's path.
const Kernel* build_kernel(std::string source) {
  if (const char* old = std::getenv("EMULATOR_REPLACE")) {
    const size_t at = source.find(old);
    const char* replacement = std::getenv("EMULATOR_WITH");
    if (at != source.npos && replacement) source.replace(at, std::strlen(old), replacement);
  }
  static std::mutex mutex;
  static std::map<std::string, const Kernel*> built;
  const std::lock_guard<std::mutex> lock(mutex);
  const auto [entry, is_new] = built.emplace(source, nullptr);
  const char* command = std::getenv("EMULATOR_COMPILER");
  if (!is_new || !command) return entry->second;
  char file[] = "/tmp/emulatorXXXXXX", path[4096] = "";
  FILE* out = fdopen(mkstemp(file), "w");
  std::fputs(source.c_str(), out), std::fclose(out);
  // NOLINTNEXTLINE(bugprone-command-processor)
  FILE* compiler = popen((command + (" " + std::string(file))).c_str(), "r");
  if (std::fgets(path, sizeof path, compiler)) path[std::strcspn(path, "\n")] = 0;
  if (pclose(compiler) == 0) entry->second = load_kernel(path);
  unlink(file);
  return entry->second;
}

extern "C" {

int emulator_builds;

// A compiler that spoils its source is another release.
int nvrtcVersion(int* major, int* minor) {
  const char* replacement = std::getenv("EMULATOR_WITH");
  return *major = 0, *minor = replacement ? int(std::hash<std::string>()(replacement)) : 0, 0;
}
int nvrtcGetNumSupportedArchs(int* count) { return *count = 1, 0; }
int nvrtcGetSupportedArchs(int* known) { return *known = 86, 0; }

int nvrtcCreateProgram(std::string** program, const char* source, const char*, int, void*, void*) {
  return *program = new std::string(source), 0;
}
int nvrtcDestroyProgram(std::string** program) { return delete *program, 0; }
int nvrtcCompileProgram(std::string* program, int, const char**) {
  return ++emulator_builds, !build_kernel(*program);
}

int nvrtcGetProgramLogSize(void*, size_t* size) { return *size = 1, 0; }
int nvrtcGetProgramLog(void*, char* log) { return *log = 0, 0; }
int nvrtcGetCUBINSize(std::string* program, size_t* size) { return *size = program->size(), 0; }
int nvrtcGetCUBIN(std::string* program, char* image) {
  return program->copy(image, program->size()), 0;
}
}
