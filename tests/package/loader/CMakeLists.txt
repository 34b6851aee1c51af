# Which OpenCL the installed package takes: the parent project's own target, or else that of a loader's CMake package.
# A stand-in plays Khronos's package. Configuring is the whole test.
cmake_minimum_required(VERSION 3.21)
project(loader_choice LANGUAGES CXX)

foreach(package OpenCLHeaders OpenCLICDLoader)
  set(${package}_DIR ${CMAKE_CURRENT_BINARY_DIR}/stand_in)
endforeach()
file(WRITE ${OpenCLHeaders_DIR}/OpenCLHeadersConfig.cmake "")
file(WRITE ${OpenCLICDLoader_DIR}/OpenCLICDLoaderConfig.cmake "define_opencl(package)")

macro(define_opencl origin)
  add_library(OpenCL::OpenCL INTERFACE IMPORTED)
  set_target_properties(OpenCL::OpenCL PROPERTIES ORIGIN ${origin})
endmacro()

if(EXPECTED STREQUAL "parent")
  define_opencl(parent)
endif()
find_package(clprim REQUIRED)

get_target_property(origin OpenCL::OpenCL ORIGIN)
if(NOT origin STREQUAL EXPECTED)
  message(FATAL_ERROR "OpenCL::OpenCL comes from ${origin}, not from the ${EXPECTED}")
endif()
