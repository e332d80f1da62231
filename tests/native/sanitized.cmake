# The build under AddressSanitizer and UBSan, with the options that make it quick to compile.

# -Og takes a third of the time of -O1. With -g1, a report still names lines.
set(CMAKE_CXX_FLAGS
  "-Og -g1 -fsanitize=address,undefined,float-cast-overflow -fno-sanitize-recover=all")
# Debian's R compiles with this, and the tests' R package takes its objects from `make native`.
add_compile_options(-Wformat -Werror=format-security)

# The files for an instruction set inline everything, and take longer unless that is tidied up.
file(GLOB_RECURSE vectorised ${MXMETRICS_CORE}/*_portable.cc ${MXMETRICS_CORE}/*_avx*.cc)
set_source_files_properties(${vectorised} PROPERTIES COMPILE_OPTIONS -O1 SKIP_PRECOMPILE_HEADERS ON)

# Formulas are made of small temporaries whose addresses go nowhere. Tracking their scopes, and
# inlining each check, would triple the time.
file(GLOB kernels ${MXMETRICS_CORE}/kernel/mxm_kernels_*.cc)
set_property(SOURCE ${kernels} APPEND PROPERTY COMPILE_OPTIONS
  -fno-sanitize-address-use-after-scope --param=asan-instrumentation-with-call-threshold=0)

# Checking every reference to them doubles it again, so only the portable copy of the formulas has
# that. AddressSanitizer checks every access in all copies.
list(FILTER kernels EXCLUDE REGEX "_portable.cc$")
set_property(SOURCE ${kernels} APPEND PROPERTY COMPILE_OPTIONS
  -fno-sanitize=null,alignment,object-size,pointer-overflow,vptr)

cmake_language(DEFER CALL target_precompile_headers mxmetrics PRIVATE
  <algorithm> <array> <atomic> <cmath> <functional> <map> <memory> <mutex> <optional> <set> <string>
  <vector>)
