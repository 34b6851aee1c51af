clprim_kernel_test(knn plan_test.cpp search_test.cpp corpus_test.cpp)

# With 1 GiB of memory PoCL's largest buffer is 256 MiB, which a test can outgrow.
add_test(NAME knn.small_buffers COMMAND test_knn "--test-case=*largest buffer*")
set_tests_properties(knn.small_buffers PROPERTIES ENVIRONMENT POCL_MEMORY_LIMIT=1 LABELS best TIMEOUT 900)
