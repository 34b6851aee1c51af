# An outside project that builds clprim as a part of itself: fetched from CLPRIM_URL, or from the folder CLPRIM_FOLDER.
cmake_minimum_required(VERSION 3.21)
project(subproject_consumer LANGUAGES CXX)
include(../app.cmake)
add_app(app 17 1 default)

if(CLPRIM_FOLDER)
  add_subdirectory(${CLPRIM_FOLDER} clprim-build)
  target_link_libraries(app PRIVATE clprim::clprim)
else()
  include(FetchContent)
  FetchContent_Declare(clprim GIT_REPOSITORY ${CLPRIM_URL} GIT_TAG main)
  FetchContent_MakeAvailable(clprim)
  target_link_libraries(app PRIVATE clprim::clprim)
endif()

if(CMAKE_BUILD_TYPE OR CLPRIM_BUILD_TESTS OR CLPRIM_BUILD_EXAMPLES OR CLPRIM_BUILD_BENCHMARKS)
  message(FATAL_ERROR "As a subproject, clprim must leave the build type alone and build only the library")
endif()
