# What a wheel holds beside the two Python packages: the kernels, and the built-in specs.
cmake_minimum_required(VERSION 3.18)
project(metricgen LANGUAGES NONE)

install(DIRECTORY spec/ DESTINATION metricgen/catalogue)

include(CheckLanguage)
check_language(CXX)
if(CMAKE_CXX_COMPILER)
  enable_language(CXX)
  add_subdirectory(generated/native)
else()
  message(WARNING "There is no C++ compiler, so mxmetrics will use its slower ndarray back end.")
endif()
