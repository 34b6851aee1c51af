# The host's model of every operation, which the fault and endurance tests run against.
add_library(clprim_test_model STATIC script.cpp sums.cpp records.cpp ranking.cpp neighbours.cpp products.cpp)
clprim_strict(clprim_test_model)
target_link_libraries(clprim_test_model PUBLIC clprim_test_support)
