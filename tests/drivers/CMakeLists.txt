# The kernels' tests on other drivers and devices than the one at hand. Each is skipped, aloud, without its tools.
if(NOT CMAKE_SYSTEM_NAME STREQUAL "Linux" OR CMAKE_CROSSCOMPILING)
  return()
endif()

function(clprim_driver_test area mode driver)
  add_test(NAME ${area}.${mode} COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/with_driver.sh ${driver} $<TARGET_FILE:test_${area}>)
  set_tests_properties(${area}.${mode} PROPERTIES
    ENVIRONMENT "CLPRIM_TEST_SMALL=1;${ARGN}" LABELS "${mode};drivers" SKIP_RETURN_CODE 77 TIMEOUT 900)
  clprim_show_skips(${area}.${mode})
endfunction()

get_property(kernel_areas GLOBAL PROPERTY CLPRIM_KERNEL_AREAS)
foreach(area IN LISTS kernel_areas)
  clprim_driver_test(${area} oclgrind oclgrind CLPRIM_KERNELS=best)
  clprim_driver_test(${area} groups_of_64 pocl CLPRIM_KERNELS=portable,gpu,local16k POCL_MAX_WORK_GROUP_SIZE=64
                     ${unoptimised})
  clprim_driver_test(${area} groups_of_1 pocl CLPRIM_KERNELS=gpu POCL_MAX_WORK_GROUP_SIZE=1)
endforeach()

add_executable(kernel_variants kernel_variants.cpp)
clprim_strict(kernel_variants)
target_link_libraries(kernel_variants PRIVATE clprim_test_mock clprim_internal)
clprim_script_test(nvidia.assembly cross_compile.py $<TARGET_FILE:kernel_variants> --cover sm_75 sm_86 sm_90)
set_tests_properties(nvidia.assembly PROPERTIES LABELS "assembly;drivers")

# For matrix.sh alone: the machine's own driver is seldom one that it is about.
clprim_test_program(long_loops EXCLUDE_FROM_ALL long_loops_test.cpp)
target_link_libraries(test_long_loops PRIVATE clprim_test_model)

# What matrix.sh builds and runs.
set(device_areas ${kernel_areas} runtime faults endurance long_loops)
list(JOIN device_areas " " names)
file(WRITE ${CMAKE_CURRENT_BINARY_DIR}/areas.txt "${names}\n")
list(TRANSFORM device_areas PREPEND test_)
add_custom_target(device_tests)
add_dependencies(device_tests ${device_areas} kernel_variants)
if(TARGET compaction)
  add_dependencies(device_tests compaction group_by particles pipeline)
endif()
