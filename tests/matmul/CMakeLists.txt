clprim_kernel_test(matmul product_test.cpp arguments_test.cpp)
clprim_test(matmul_plan plan_test.cpp)
