clprim_kernel_test(top_k contract_test.cpp routes_test.cpp plan_test.cpp)
