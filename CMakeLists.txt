# What a wheel holds beside the two Python packages: the kernels, and the built-in specs.
cmake_minimum_required(VERSION 3.18)
project(metricgen LANGUAGES NONE)

install(DIRECTORY spec DESTINATION metricgen)
install(DIRECTORY runtime/core runtime/cuda runtime/r DESTINATION metricgen/runtime)
install(DIRECTORY runtime/python/mxmetrics DESTINATION . PATTERN __pycache__ EXCLUDE)

include(CheckLanguage)
check_language(CXX)
if(CMAKE_CXX_COMPILER)
  enable_language(CXX)
  set(MXMETRICS_CORE ${CMAKE_CURRENT_SOURCE_DIR}/runtime/core)
  add_subdirectory(generated/native)
else()
  message(WARNING "There is no C++ compiler, so mxmetrics will use its slower ndarray back end.")
endif()
