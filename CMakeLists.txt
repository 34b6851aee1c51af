cmake_minimum_required(VERSION 3.21)
project(clprim VERSION 0.1.0 LANGUAGES CXX
        DESCRIPTION "Scan, sort, compaction, top-k, nearest neighbours and quantized matmul for OpenCL")

option(CLPRIM_BUILD_TESTS "Build the tests" ${PROJECT_IS_TOP_LEVEL})
option(CLPRIM_BUILD_EXAMPLES "Build the examples" ${PROJECT_IS_TOP_LEVEL})
option(CLPRIM_BUILD_BENCHMARKS "Build the benchmarks" ${PROJECT_IS_TOP_LEVEL})
option(CLPRIM_BUILD_PYTHON "Build the Python package, in the build folder's python/" OFF)
option(CLPRIM_INSTALL "Add install rules" ${PROJECT_IS_TOP_LEVEL})
option(CLPRIM_PRECOMPILE "Precompile the headers that most files include" OFF)
option(CLPRIM_WERROR "Treat compiler warnings as errors" OFF)

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "The type of build" FORCE)
endif()

include(GNUInstallDirs)
include(src/cmake/find_opencl.cmake)
include(src/cmake/warnings.cmake)

if(CLPRIM_BUILD_EXAMPLES OR CLPRIM_BUILD_BENCHMARKS OR CLPRIM_BUILD_TESTS)
  set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)  # Windows finds the DLL beside the programs.
endif()

add_subdirectory(src)
if(CLPRIM_BUILD_PYTHON)
  add_subdirectory(src/bindings/python)
endif()

if(CLPRIM_BUILD_TESTS)
  enable_testing()
endif()
if(CLPRIM_BUILD_EXAMPLES OR CLPRIM_BUILD_BENCHMARKS OR CLPRIM_BUILD_TESTS)
  add_subdirectory(examples/common)
endif()
if(CLPRIM_BUILD_EXAMPLES)
  add_subdirectory(examples)
endif()
if(CLPRIM_BUILD_BENCHMARKS)
  add_subdirectory(benchmarks)
endif()
if(CLPRIM_BUILD_TESTS)
  add_subdirectory(tests)
endif()
