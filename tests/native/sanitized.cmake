# The build under AddressSanitizer and UBSan, with the options that make it quick to compile.

# -Og takes a third of the time of -O1. With -g1, a report still names lines.
set(CMAKE_CXX_FLAGS
  "-Og -g1 -fsanitize=address,undefined,float-cast-overflow -fno-sanitize-recover=all")
# Debian's R compiles with this, and the tests' R package takes its objects from `make native`.
add_compile_options(-Wformat -Werror=format-security)

# The files for an instruction set inline everything, and take longer unless that is tidied up.
file(GLOB_RECURSE vectorised ${MXMETRICS_CORE}/*_portable.cc ${MXMETRICS_CORE}/*_avx*.cc)
set_source_files_properties(${vectorised} PROPERTIES COMPILE_OPTIONS -O1 SKIP_PRECOMPILE_HEADERS ON)

# Formulas are made of small temporaries whose addresses go nowhere. Tracking their scopes, checking
# every reference to them and inlining each check would take six times as long.
set(formulas ${MXMETRICS_CORE}/kernel/mxm_kernels_${WIDEST}.cc)
set_property(SOURCE ${formulas} APPEND PROPERTY COMPILE_OPTIONS
  -fno-sanitize-address-use-after-scope --param=asan-instrumentation-with-call-threshold=0
  -fno-sanitize=null,alignment,object-size,pointer-overflow,vptr)

# These come as they are from the usual build, in NATIVE: the formulas for narrower registers, and
# what the tests here never run.
file(GLOB plain ${MXMETRICS_CORE}/kernel/mxm_kernels_*.cc ${MXMETRICS_CORE}/gpu/*.cc
  ${MXMETRICS_CORE}/released/*.cc)
list(REMOVE_ITEM plain ${formulas})
set_source_files_properties(${plain} PROPERTIES HEADER_FILE_ONLY ON)
list(TRANSFORM plain REPLACE ".*/(.*)" "${NATIVE}/CMakeFiles/*/\\1.o")
file(GLOB_RECURSE objects ${plain})
link_libraries(${objects})

cmake_language(DEFER CALL target_precompile_headers mxmetrics PRIVATE
  <algorithm> <array> <atomic> <cmath> <functional> <map> <memory> <mutex> <optional> <set> <string>
  <vector>)
