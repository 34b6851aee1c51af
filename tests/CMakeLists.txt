find_package(doctest QUIET)
if(NOT doctest_FOUND)
  message(FATAL_ERROR "The tests need doctest (Debian and Ubuntu: apt install doctest-dev). "
                      "-DCLPRIM_BUILD_TESTS=OFF leaves them out.")
endif()

if(WIN32)
  add_compile_options($<IF:$<BOOL:${MSVC}>,/FI,-include>${PROJECT_SOURCE_DIR}/examples/common/posix.h)
endif()

add_library(clprim_test_support STATIC support/main.cpp support/support.cpp)
clprim_strict(clprim_test_support)
target_include_directories(clprim_test_support PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_compile_definitions(clprim_test_support PUBLIC CL_HPP_ENABLE_EXCEPTIONS DOCTEST_CONFIG_SUPER_FAST_ASSERTS)
target_link_libraries(clprim_test_support PUBLIC clprim_internal clprim_pick_device doctest::doctest)

# The tests link the library's objects, to reach its plans. clprim_test_support holds those too. So with a DLL of
# MinGW's in front of it, the operations run in the DLL, and the objects supply only what that does not export.
set(test_libraries clprim_test_support clprim_internal)
if(MINGW AND BUILD_SHARED_LIBS)
  set(test_libraries clprim clprim_test_support -Wl,--allow-multiple-definition)
endif()

add_library(clprim_test_headers OBJECT EXCLUDE_FROM_ALL support/headers.cpp)
clprim_strict(clprim_test_headers)
target_link_libraries(clprim_test_headers PRIVATE clprim_test_support)
clprim_precompile(clprim_test_headers <doctest/doctest.h> <clprim/clprim.hpp>)

# clprim_test_program(<area> <sources>...) builds bin/test_<area>.
function(clprim_test_program area)
  add_executable(test_${area} ${ARGN})
  clprim_strict(test_${area})
  target_link_libraries(test_${area} PRIVATE ${test_libraries})
  if(CLPRIM_PRECOMPILE)
    target_precompile_headers(test_${area} REUSE_FROM clprim_test_headers)
  endif()
endfunction()

# One process runs all the cases of a test, so that they share their programs, and its result is theirs. Those that
# skip themselves are shown by <test>.skipped_cases, which CTest runs after it: it is skipped if any case was, and its
# output names each with its reason.
function(clprim_show_skips test)
  set(list ${CMAKE_CURRENT_BINARY_DIR}/${test}.skips)
  set_property(TEST ${test} APPEND PROPERTY ENVIRONMENT CLPRIM_TEST_SKIPS=${list})
  set_property(TEST ${test} APPEND PROPERTY FIXTURES_REQUIRED ${test})
  add_test(NAME ${test}.skipped_cases
           COMMAND ${CMAKE_COMMAND} -DLIST=${list} -P ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/support/show_skips.cmake)
  set_tests_properties(${test}.skipped_cases PROPERTIES FIXTURES_CLEANUP ${test} SKIP_REGULAR_EXPRESSION "Skipped: ")
endfunction()

# clprim_test_mode(<area> <mode> <environment>...) runs that program as the test <area>.<mode>, labelled <mode>.
function(clprim_test_mode area mode)
  add_test(NAME ${area}.${mode} COMMAND test_${area})
  set_tests_properties(${area}.${mode} PROPERTIES ENVIRONMENT "${ARGN}" LABELS ${mode} TIMEOUT 900)
  clprim_show_skips(${area}.${mode})
endfunction()

# Tests that run once, with the device's best kernels.
function(clprim_test area)
  clprim_test_program(${area} ${ARGN})
  clprim_test_mode(${area} best CLPRIM_KERNELS=best)
endfunction()

# PoCL 3 then builds a GPU's kernels without its slow optimiser.
set(unoptimised CLPRIM_TEST_QUICK_BUILDS=1)

# Tests of kernels, which run on every shape of them and with both widths of index, whatever the device.
function(clprim_kernel_test area)
  set_property(GLOBAL APPEND PROPERTY CLPRIM_KERNEL_AREAS ${area})
  clprim_test(${area} ${ARGN})
  clprim_test_mode(${area} portable_gpu CLPRIM_KERNELS=portable,gpu ${unoptimised})
  clprim_test_mode(${area} gpu_index64 CLPRIM_KERNELS=gpu,index64,local16k CLPRIM_TEST_SMALL=1 ${unoptimised})
  clprim_test_mode(${area} portable_cpu_index64 CLPRIM_KERNELS=portable,cpu,index64 CLPRIM_TEST_SMALL=1)
endfunction()

include(support/scripts.cmake)

file(GLOB areas CONFIGURE_DEPENDS */CMakeLists.txt)
list(FILTER areas EXCLUDE REGEX "/drivers/CMakeLists.txt$")
foreach(area IN LISTS areas)
  cmake_path(GET area PARENT_PATH folder)
  add_subdirectory(${folder})
endforeach()
add_subdirectory(drivers)  # Last: it runs the other areas' programs.
