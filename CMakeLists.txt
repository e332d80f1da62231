# What a wheel holds beside the two Python packages: the kernels, and what the generator reads.
cmake_minimum_required(VERSION 3.18)
project(metricgen LANGUAGES CXX)

install(DIRECTORY spec runtime DESTINATION metricgen
  REGEX "/runtime/python$" EXCLUDE PATTERN __pycache__ EXCLUDE)

set(MXMETRICS_CORE ${CMAKE_CURRENT_SOURCE_DIR}/runtime/core CACHE PATH "The sources of the core")
add_subdirectory(generated/native)
