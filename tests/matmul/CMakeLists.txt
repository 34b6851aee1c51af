clprim_kernel_test(matmul product_test.cpp arguments_test.cpp)
clprim_test_mode(matmul avx2 CLPRIM_KERNELS=no_avx512 CLPRIM_TEST_SMALL=1)
clprim_test(matmul_plan plan_test.cpp)
