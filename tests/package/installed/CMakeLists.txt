# An outside project that finds an installed clprim, whose LINKAGE is static or shared.
cmake_minimum_required(VERSION 3.21)
project(installed_consumer LANGUAGES CXX)
include(../app.cmake)

find_package(clprim 99 QUIET)
if(clprim_FOUND)
  message(FATAL_ERROR "The version file accepts a request for version 99")
endif()

add_app(app 17 0 default)
find_package(clprim 0.1 REQUIRED)
target_link_libraries(app PRIVATE clprim::clprim)

find_package(clprim ${VERSION} EXACT REQUIRED)  # Finding it twice is harmless.
get_target_property(type clprim::clprim TYPE)
string(TOUPPER ${LINKAGE}_LIBRARY expected)
cmake_path(IS_PREFIX CMAKE_PREFIX_PATH ${clprim_DIR} in_prefix)
if(NOT type STREQUAL expected OR NOT in_prefix)
  message(FATAL_ERROR "Found a ${type} in ${clprim_DIR}")
endif()
if(TARGET doctest::doctest OR TARGET CLI11::CLI11)
  message(FATAL_ERROR "The package brings the dependencies of clprim's own programs")
endif()

link_libraries(clprim::clprim)
add_app(exceptions_300 20 1 300)

# Inline functions of the bindings could be mixed up only when linking statically, so that gets every setting.
if(LINKAGE STREQUAL "static")
  add_app(exceptions_120 17 1 120)
  add_app(status_codes_300 17 0 300)
  add_app(status_codes_120 20 0 120)

  # Each header stands alone. The apps have covered those that include the bindings, which are slow to compile.
  file(GLOB headers ${CMAKE_PREFIX_PATH}/include/clprim/*.h*)
  list(FILTER headers EXCLUDE REGEX "/(clprim|workspace).hpp$")
  foreach(header IN LISTS headers)
    cmake_path(GET header FILENAME name)
    file(CONFIGURE OUTPUT ${name}.cpp CONTENT "#include <clprim/${name}>\n")
    list(APPEND sources ${CMAKE_CURRENT_BINARY_DIR}/${name}.cpp)
  endforeach()
  foreach(standard 17 20)
    add_library(headers_${standard} OBJECT ${sources})
    set_target_properties(headers_${standard} PROPERTIES CXX_STANDARD ${standard} CXX_EXTENSIONS OFF)
  endforeach()
endif()
