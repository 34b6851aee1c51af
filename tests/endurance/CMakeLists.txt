if(NOT CMAKE_SYSTEM_NAME STREQUAL "Linux")
  return()
endif()

find_package(Threads REQUIRED)
clprim_test(endurance endurance_test.cpp)
clprim_test_mode(endurance portable_gpu CLPRIM_KERNELS=portable,gpu CLPRIM_TEST_SMALL=1)
target_link_libraries(test_endurance PRIVATE clprim_test_model clprim_test_interposer Threads::Threads)
